// Package arrow owns the reading of Arrow IPC files and streams. arrow-go decodes
// the schema. It can load a record batch only whole, so buffers are read here,
// by offset, and a batch need not fit in memory.
package arrow

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/columnar"
	"github.com/mapmm/mapmm/internal/storage"
)

const (
	// Name is the format's name in format= and in messages.
	Name = "arrow"

	magic        = "ARROW1"
	featherMagic = "FEA1"
	// continuation starts each message, and so a stream.
	continuation = "\xff\xff\xff\xff"
	maxMetadata  = 16 << 20
	// blockSize is that of a footer's entry for a message, which starts with its offset.
	blockSize = 24
)

// Recognize reports whether a file starts as an Arrow file or stream does.
func Recognize(head []byte) bool {
	return bytes.HasPrefix(head, []byte(magic+"\x00\x00")) || bytes.HasPrefix(head, []byte(continuation))
}

// Open returns a formats.Scanner that owns in. It is also a formats.DenseSource
// if its columns have no nulls, and are not compressed or LZ4 only stores them.
func Open(in *storage.Input, opts formats.Options) (formats.Source, error) {
	return columnar.Open(in, opts, columnar.Format{Name: Name, Open: openFile})
}

// file implements columnar.File.
type file struct {
	in     *storage.Input
	schema columnar.Schema
	fields []field
	// end counts the nodes and buffers of all fields.
	end     position
	batches []batch
	// dictionaries has the pieces of each dictionary, by its id.
	dictionaries map[int64][]dictionaryPiece
	frames       sync.Map
}

func (f *file) Schema() columnar.Schema { return f.schema }

func openFile(in *storage.Input) (columnar.File, error) {
	f := &file{in: in, dictionaries: map[int64][]dictionaryPiece{}}
	head, err := f.read(0, min(in.Size(), int64(len(magic))))
	switch {
	case err != nil:
		return nil, err
	case string(head) == magic:
		return f, guarded(f.readFile)
	case bytes.HasPrefix(head, []byte(featherMagic)):
		return nil, errors.New("it is Feather version 1, which is not supported: save it again as version 2")
	}
	return f, guarded(f.readStream)
}

// read returns some metadata.
func (f *file) read(offset, size int64) ([]byte, error) {
	switch {
	case offset < 0 || size < 0 || size > f.in.Size()-offset:
		return nil, fmt.Errorf("it is cut off, or not Arrow: it has %d bytes, and needs %d from byte %d", f.in.Size(), size, offset)
	case size > maxMetadata:
		return nil, fmt.Errorf("its metadata at byte %d has %d bytes, above the limit of %d MiB", offset, size, maxMetadata>>20)
	}
	data := make([]byte, size)
	_, err := f.in.ReadAt(data, offset)
	return data, err
}

// readFile goes by the footer.
func (f *file) readFile() error {
	tailAt := max(0, f.in.Size()-4-int64(len(magic)))
	tail, err := f.read(tailAt, f.in.Size()-tailAt)
	if err != nil {
		return err
	}
	if string(tail[4:]) != magic {
		return errors.New("it does not end in " + magic + ", so it is cut off or still being written")
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	data, err := f.read(tailAt-size, size)
	if err != nil {
		return err
	}
	footer := root(data)
	// Not every writer gives the version here, and only old unions depend on it.
	if err := f.setSchema(footer.table(footerSchema), max(footer.GetInt16Slot(slot(footerVersion), 0), int16(ipc.MetadataV4))); err != nil {
		return err
	}
	room := f.in.Size()
	for _, blocks := range []int{footerDictionaries, footerBatches} {
		start, count := footer.vector(blocks, blockSize)
		for i := range count {
			m, err := f.messageAt(int64(binary.LittleEndian.Uint64(data[start+i*blockSize:])))
			if err != nil {
				return err
			}
			if room -= m.end - m.metadata; room < 0 {
				return errors.New("its footer lists more record batches than it holds")
			}
			if err := f.add(m); err != nil {
				return err
			}
		}
	}
	return nil
}

// readStream goes from message to message. The mark at the end is optional.
func (f *file) readStream() error {
	m, err := f.messageAt(0)
	if err != nil {
		return err
	}
	if m.kind != ipc.MessageSchema {
		return errors.New("it does not start with a schema, so it is not Arrow")
	}
	err = f.setSchema(m.table.table(messageHeader), m.GetInt16Slot(slot(messageVersion), 0))
	for err == nil && m.end < f.in.Size() {
		if m, err = f.messageAt(m.end); err == nil && m.kind != ipc.MessageNone {
			err = f.add(m)
		} else if err == nil && m.end < f.in.Size() {
			err = fmt.Errorf("its stream ends at byte %d, and more follows: streams cannot be joined end to end", m.end)
		}
	}
	return err
}

// message is metadata from one offset, and a body from the next.
type message struct {
	table
	kind                ipc.MessageType
	metadata, body, end int64
}

func (f *file) messageAt(offset int64) (m message, err error) {
	prefix, err := f.read(offset, 4)
	// Before Arrow 0.15 the length came first.
	if string(prefix) == continuation {
		offset += 4
		prefix, err = f.read(offset, 4)
	}
	if err != nil {
		return m, err
	}
	m.metadata = offset + 4
	m.body = m.metadata + int64(binary.LittleEndian.Uint32(prefix))
	data, err := f.read(m.metadata, m.body-m.metadata)
	if m.end = m.body; err != nil || len(data) == 0 {
		return m, err
	}
	m.table = root(data)
	size := m.int64(messageBodyLength)
	if size < 0 || size > f.in.Size()-m.body {
		return m, fmt.Errorf("it is cut off: it has %d bytes, and needs %d from byte %d", f.in.Size(), size, m.body)
	}
	if m.kind, m.end = ipc.MessageType(m.byte(messageKind)), m.body+size; m.kind == ipc.MessageNone {
		return m, errMetadata
	}
	return m, nil
}

func (f *file) add(m message) error {
	switch m.kind {
	case ipc.MessageRecordBatch:
		b := f.newBatch(m, m.table.table(messageHeader))
		if b.nodes.count != f.end.nodes || len(b.variadic) != f.end.views {
			return fmt.Errorf("the record batch at byte %d does not have the schema's columns", m.metadata)
		}
		f.batches, f.schema.Groups = append(f.batches, b), append(f.schema.Groups, b.rows)
	case ipc.MessageDictionaryBatch:
		header := m.table.table(messageHeader)
		id := header.int64(dictionaryID)
		f.dictionaries[id] = append(f.dictionaries[id], dictionaryPiece{
			batch: f.newBatch(m, header.table(dictionaryBatch)), from: len(f.batches), isDelta: header.byte(dictionaryIsDelta) != 0,
		})
	default:
		return fmt.Errorf("the message at byte %d is not a record batch", m.metadata)
	}
	return nil
}
