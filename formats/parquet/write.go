package parquet

import (
	"encoding/binary"
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
)

// pageBytes is the size of a full page, as other writers have it.
const pageBytes = 1 << 20

// Create starts an output of plain pages, which are not compressed: products
// seldom would be smaller. The option layout= may be columns, list or cells.
func Create(path string, h formats.Header, opts formats.Options, scratch formats.Scratch) (formats.Sink, error) {
	carries := h.Labels.Rows != nil || h.Labels.Carry && h.Labels.Cols != nil
	layout, given := opts["layout"]
	switch {
	case given:
	case h.Pairs && h.Type == blocks.Float32:
		return createPairs[float32](path, h, scratch)
	case h.Pairs:
		return createPairs[float64](path, h, scratch)
	case h.Sparse && !carries:
		layout = "cells"
	case h.Cols > usualColumns && h.Rows > 0 && !h.Labels.Carry:
		layout = "list"
	default:
		layout = "columns"
	}
	switch {
	case layout != "columns" && layout != "list" && layout != "cells":
		return nil, fmt.Errorf("%s: option layout=%s must be columns, list or cells", path, layout)
	case layout == "cells" && carries, layout == "list" && carries && h.Labels.Rows == nil:
		return nil, fmt.Errorf("cannot write %s: layout=%s has no place for those ids; use layout=columns, or leave out id=", path, layout)
	case layout == "cells" && h.Type == blocks.Float32:
		return createCells[float32](path, h)
	case layout == "cells":
		return createCells[float64](path, h)
	case h.Type == blocks.Float32:
		return createGrid[float32](path, h, layout == "list")
	}
	return createGrid[float64](path, h, layout == "list")
}

// marshal encodes one of the format's structs, which cannot fail.
func marshal[T any](v *T) []byte {
	data, _ := thrift.Marshal(&compact, v)
	return data
}

// plainHeader describes a page in brief. format.PageHeader would add statistics.
type plainHeader struct {
	Type         format.PageType `thrift:"1,required"`
	Uncompressed int32           `thrift:"2,required"`
	Compressed   int32           `thrift:"3,required"`
	Data         struct {
		Levels      int32           `thrift:"1,required"`
		Values      format.Encoding `thrift:"2,required"`
		Definitions format.Encoding `thrift:"3,required"`
		Repetitions format.Encoding `thrift:"4,required"`
	} `thrift:"5,required"`
}

func pageHeader(levels, size int64) []byte {
	h := plainHeader{Type: format.DataPage, Uncompressed: int32(size), Compressed: int32(size)}
	h.Data.Levels, h.Data.Values, h.Data.Definitions, h.Data.Repetitions = int32(levels), format.Plain, format.RLE, format.RLE
	return marshal(&h)
}

func floatType(t blocks.Type) format.Type {
	if t == blocks.Float32 {
		return format.Float
	}
	return format.Double
}

// outColumn is a column that is written. None has nulls.
type outColumn struct {
	name           string
	physical       format.Type
	isList, isText bool
}

// elements returns the column's part of the schema.
func (c outColumn) elements() []format.SchemaElement {
	value := format.SchemaElement{Name: c.name, Type: thrift.New(c.physical), RepetitionType: thrift.New(format.Required)}
	if c.isText {
		value.ConvertedType, value.LogicalType = thrift.New(deprecated.UTF8), format.LogicalType{Value: &format.StringType{}}
	}
	if !c.isList {
		return []format.SchemaElement{value}
	}
	value.Name = "element"
	one := thrift.New[int32](1)
	return []format.SchemaElement{
		{Name: c.name, RepetitionType: thrift.New(format.Required), NumChildren: one, ConvertedType: thrift.New(deprecated.List), LogicalType: format.LogicalType{Value: &format.ListType{}}},
		{Name: "list", RepetitionType: thrift.New(format.Repeated), NumChildren: one},
		value,
	}
}

// The footer that is written. It has no statistics, and takes a fraction of format.FileMetaData's memory.
type (
	outFooter struct {
		Version   int32                  `thrift:"1,required"`
		Schema    []format.SchemaElement `thrift:"2,required"`
		Rows      int64                  `thrift:"3,required"`
		Groups    []outGroup             `thrift:"4,required"`
		KeyValues []format.KeyValue      `thrift:"5,optional"`
		CreatedBy string                 `thrift:"6,optional"`
	}
	outGroup struct {
		Chunks []outChunk `thrift:"1,required"`
		Bytes  int64      `thrift:"2,required"`
		Rows   int64      `thrift:"3,required"`
	}
	outChunk struct {
		Unused int64 `thrift:"2,required"`
		Stored struct {
			Type         format.Type             `thrift:"1,required"`
			Encodings    []format.Encoding       `thrift:"2,required"`
			Path         []string                `thrift:"3,required"`
			Codec        format.CompressionCodec `thrift:"4,required"`
			Levels       int64                   `thrift:"5,required"`
			Uncompressed int64                   `thrift:"6,required"`
			Compressed   int64                   `thrift:"7,required"`
			Offset       int64                   `thrift:"9,required"`
		} `thrift:"3,required"`
	}
)

// contents collects the footer of a file whose chunks follow each other.
type contents struct {
	outFooter
	// chunks has what those of a column have in common.
	chunks []outChunk
	// end is the offset after the last chunk.
	end int64
}

func newContents(columns []outColumn, metadata ...format.KeyValue) *contents {
	c := &contents{end: int64(len(magic)), chunks: make([]outChunk, len(columns)), outFooter: outFooter{
		Version: 1, KeyValues: metadata, CreatedBy: "mapmm",
		Schema: []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(columns)))}},
	}}
	encodings := []format.Encoding{format.Plain, format.RLE}
	for i, column := range columns {
		stored := &c.chunks[i].Stored
		stored.Type, stored.Encodings = column.physical, encodings
		for _, element := range column.elements() {
			c.Schema, stored.Path = append(c.Schema, element), append(stored.Path, element.Name)
		}
	}
	return c
}

// addGroup adds a row group. chunk gives the levels and the bytes of each column in it.
func (c *contents) addGroup(rows int64, chunk func(column int) (levels, size int64)) {
	group := outGroup{Rows: rows, Chunks: append([]outChunk(nil), c.chunks...)}
	for i := range group.Chunks {
		stored := &group.Chunks[i].Stored
		stored.Levels, stored.Compressed = chunk(i)
		stored.Uncompressed, stored.Offset = stored.Compressed, c.end
		c.end, group.Bytes = c.end+stored.Compressed, group.Bytes+stored.Compressed
	}
	c.Groups, c.Rows = append(c.Groups, group), c.Rows+rows
}

// tail returns all that follows the last chunk.
func (c *contents) tail() []byte {
	footer := marshal(&c.outFooter)
	return append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...)
}
