// Package parquet owns Apache Parquet. It reads page by page, so neither a row
// group nor a column has to fit in memory, and it writes plain pages.
package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/columnar"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/internal/storage"
)

const (
	// Name is the format's name in format= and in messages.
	Name = "parquet"

	magic          = "PAR1"
	encryptedMagic = "PARE"
	// tailSize is that of the footer's length and the magic.
	tailSize  = 8
	maxFooter = 64 << 20
)

// Open returns a formats.Scanner that owns in. It is also a formats.DenseSource
// if its columns have no nulls, and their values lie in the file as they are.
func Open(in *storage.Input, opts formats.Options) (formats.Source, error) {
	return columnar.Open(in, opts, columnar.Format{Name: Name, Open: openFile})
}

// footer is the part of format.FileMetaData that reading needs, at a tenth of its memory.
type footer struct {
	Schema    []format.SchemaElement `thrift:"2,required"`
	Groups    []rowGroup             `thrift:"4,required"`
	KeyValues []format.KeyValue      `thrift:"5,optional"`
}

type rowGroup struct {
	Chunks []columnChunk `thrift:"1,required"`
	Rows   int64         `thrift:"3,required"`
}

type columnChunk struct {
	Elsewhere string        `thrift:"1,optional"`
	Stored    chunkMetadata `thrift:"3,required"`
	// Key is set if the chunk is encrypted.
	Key *struct{} `thrift:"8,optional"`
}

type chunkMetadata struct {
	Codec format.CompressionCodec `thrift:"4,required"`
	// Levels counts the values, the nulls and the lists that are empty or null.
	Levels           int64 `thrift:"5,required"`
	DataOffset       int64 `thrift:"9,required"`
	DictionaryOffset int64 `thrift:"11,optional"`
	// Statistics points into the footer, so only what it claims is kept of it.
	Statistics *struct {
		Nulls *int64 `thrift:"3,optional"`
		Least []byte `thrift:"6,optional"`
	} `thrift:"12,optional"`
	isPositive, hasNoNulls bool
}

// digest drops the statistics. The least value's last byte has its sign, for integers and floats alike.
func (c *chunkMetadata) digest() {
	if c.Statistics != nil && len(c.Statistics.Least) > 0 {
		least := c.Statistics.Least
		c.isPositive = int8(least[len(least)-1]) >= 0 && bytes.Count(least, []byte{0}) < len(least)
	}
	c.hasNoNulls = c.Statistics != nil && c.Statistics.Nulls != nil && *c.Statistics.Nulls == 0
	c.Statistics = nil
}

// start returns the offset of the first page. Some writers give 0 for an absent dictionary.
func (c chunkMetadata) start() int64 {
	if c.DictionaryOffset > 0 && c.DictionaryOffset < c.DataOffset {
		return c.DictionaryOffset
	}
	return c.DataOffset
}

// file implements columnar.File.
type file struct {
	in     *storage.Input
	schema columnar.Schema
	// leaves has an entry for each of the schema's columns.
	leaves []leaf
	groups []rowGroup
	// pagesEnd is where the footer starts.
	pagesEnd int64
	// levels is what all chunks together claim, and indexes holds those of theirs that were needed.
	levels  int64
	indexes sync.Map
}

func (f *file) Schema() columnar.Schema { return f.schema }

// IsPositive implements columnar.Bounder.
func (f *file) IsPositive(c columnar.Chunk) bool {
	return !f.schema.Columns[c.Column].Element.BigEndian && f.groups[c.Group].Chunks[f.leaves[c.Column].index].Stored.isPositive
}

func openFile(in *storage.Input) (columnar.File, error) {
	var buffer memory.Buffer[byte]
	defer buffer.Free()
	data, err := readFooter(in, &buffer)
	if err != nil {
		return nil, err
	}
	var parsed footer
	if _, err := unmarshal(data, &parsed); err != nil {
		return nil, fmt.Errorf("its footer is damaged: %w", err)
	}
	f := &file{in: in, groups: parsed.Groups, pagesEnd: in.Size() - tailSize - int64(len(data))}
	leafCount, err := f.setColumns(parsed.Schema)
	if err != nil {
		return nil, err
	}
	for g, group := range f.groups {
		if len(group.Chunks) != leafCount {
			return nil, fmt.Errorf("row group %d has %d columns, and the schema has %d", g+1, len(group.Chunks), leafCount)
		}
		for i := range group.Chunks {
			f.levels = saturate.Add(f.levels, max(0, group.Chunks[i].Stored.Levels))
			if group.Chunks[i].Stored.digest(); group.Chunks[i].Elsewhere != "" {
				return nil, errors.New("it is a summary of other files, and holds no data: name their folder instead")
			}
		}
		f.schema.Groups = append(f.schema.Groups, group.Rows)
	}
	f.schema.Metadata = map[string]string{}
	for _, pair := range parsed.KeyValues {
		if columnar.Heeds(pair.Key) {
			f.schema.Metadata[strings.Clone(pair.Key)] = strings.Clone(pair.Value)
		}
	}
	return f, nil
}

func readFooter(in *storage.Input, buffer *memory.Buffer[byte]) ([]byte, error) {
	var tail [tailSize]byte
	room := in.Size() - tailSize - int64(len(magic))
	if room >= 0 {
		if _, err := in.ReadAt(tail[:], in.Size()-tailSize); err != nil {
			return nil, err
		}
	}
	switch size := int64(binary.LittleEndian.Uint32(tail[:])); {
	case string(tail[4:]) == encryptedMagic:
		return nil, errors.New("it is encrypted, which is not supported")
	case string(tail[4:]) != magic:
		return nil, errors.New("it does not end in " + magic + ", so it is cut off, still being written, or not Parquet")
	case size > room:
		return nil, fmt.Errorf("its footer claims %d bytes of a file of %d", size, in.Size())
	case size > maxFooter:
		return nil, fmt.Errorf("its footer has %d bytes, above the limit of %d MiB: write it with larger row groups", size, maxFooter>>20)
	default:
		data := buffer.Take(int(size))
		_, err := in.ReadAt(data, in.Size()-tailSize-size)
		return data, err
	}
}
