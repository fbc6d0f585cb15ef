package arrow

import (
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats/internal/columnar"
	"github.com/mapmm/mapmm/internal/storage"
)

// batch is a record batch. Its lists of nodes and buffers stay in the file, so that many batches take little memory.
type batch struct {
	in             *storage.Input
	rows           int64
	body           blocks.Range
	nodes, buffers pairs
	// variadic counts the further buffers of each column of views.
	variadic []int32
	// decompress is nil for a batch that is not compressed.
	decompress func(io.Reader) (io.ReadCloser, error)
	// frames is set for LZ4. It has the file's long storedFrames, by their place.
	frames *sync.Map
}

// pairs is where a list of pairs of int64 lies in the file.
type pairs struct {
	offset int64
	count  int
}

const pairSize = 16

func (f *file) newBatch(m message, stored table) batch {
	b := batch{in: f.in, rows: stored.int64(batchLength), body: blocks.Range{From: m.body, To: m.end}}
	list := func(field int) pairs {
		start, count := stored.vector(field, pairSize)
		return pairs{m.metadata + int64(start), count}
	}
	b.nodes, b.buffers = list(batchNodes), list(batchBuffers)
	start, count := stored.vector(batchVariadicCounts, 8)
	for i := range count {
		b.variadic = append(b.variadic, stored.GetInt32(flatbuffers.UOffsetT(start+8*i)))
	}
	if stored.has(batchCompression) {
		codec := stored.table(batchCompression).byte(compressionCodec)
		if b.decompress = []func(io.Reader) (io.ReadCloser, error){unlz4, columnar.Unzstd}[codec]; codec == 0 {
			b.frames = &f.frames
		}
	}
	return b
}

func (b *batch) pair(list pairs, i int) (first, second int64, err error) {
	if i < 0 || i >= list.count {
		return 0, 0, errMetadata
	}
	var data [pairSize]byte
	_, err = b.in.ReadAt(data[:], list.offset+int64(i)*pairSize)
	first, second = int64(binary.LittleEndian.Uint64(data[:])), int64(binary.LittleEndian.Uint64(data[8:]))
	if err == nil && min(first, second) < 0 {
		err = errMetadata
	}
	return first, second, err
}

// array is one node of a batch: a column, or the values of its lists.
type array struct {
	*batch
	length, nulls int64
	// node is its number, and validity that of its first buffer.
	node, validity int
}

func (b *batch) array(node, validity int) (a array, err error) {
	a = array{batch: b, node: node, validity: validity}
	a.length, a.nulls, err = b.pair(b.nodes, node)
	return a, err
}

// column returns a top-level array.
func (b *batch) column(at position) (array, error) {
	for _, count := range b.variadic[:at.views] {
		at.buffers += int(count)
	}
	a, err := b.array(at.nodes, at.buffers)
	if err == nil && a.length != b.rows {
		err = fmt.Errorf("it has %d values for %d rows", a.length, b.rows)
	}
	return a, err
}

// buffer is some bytes of the file that stand for size bytes.
type buffer struct {
	stored blocks.Range
	size   int64
	// plain reads those at any offset. Its File is nil if they have to be decompressed.
	plain columnar.Place
}

func (b buffer) compressed() bool { return b.plain.File == nil }

// buffer returns the array's n-th, where the validity bitmap is the 0th.
func (a array) buffer(n int) (buffer, error) {
	offset, size, err := a.pair(a.buffers, a.validity+n)
	if err != nil || size == 0 {
		return buffer{plain: columnar.Place{File: a.in}}, err
	}
	if offset > a.body.Len() || size > a.body.Len()-offset || a.decompress != nil && size < 8 {
		return buffer{}, errMetadata
	}
	b := buffer{stored: blocks.Range{From: a.body.From + offset, To: a.body.From + offset + size}, size: size}
	if a.decompress == nil {
		b.plain = columnar.Place{File: a.in, Offset: b.stored.From}
		return b, nil
	}
	// The size comes first, or -1 where compression gained nothing.
	var prefix [8]byte
	_, err = a.in.ReadAt(prefix[:], b.stored.From)
	b.stored.From, b.size = b.stored.From+8, int64(binary.LittleEndian.Uint64(prefix[:]))
	if b.size < 0 {
		b.size, b.plain = b.stored.Len(), columnar.Place{File: a.in, Offset: b.stored.From}
	} else if frame := a.storedFrame(b); frame != nil {
		b.plain.File = frame
	}
	return b, err
}

// storedFrame returns nil unless the buffer is one. A long one is kept, so that its blocks are checked once.
func (b *batch) storedFrame(of buffer) *storedFrame {
	const long = 1 << 20
	if b.frames == nil {
		return nil
	}
	if kept, ok := b.frames.Load(of.stored); ok {
		return kept.(*storedFrame)
	}
	frame := asStoredFrame(b.in, of.stored, of.size)
	if frame != nil && frame.size >= long {
		b.frames.Store(of.stored, frame)
	}
	return frame
}

// stream sets s to the array's n-th buffer, from a byte on.
func (a array) stream(s *columnar.Stream, n int, from int64) error {
	b, err := a.buffer(n)
	if err != nil {
		return err
	}
	if from < 0 || from > b.size {
		return columnar.ErrShort
	}
	if !b.compressed() {
		s.SetReader(io.NopCloser(io.NewSectionReader(b.plain.File, b.plain.Offset+from, b.size-from)), b.size-from)
		return nil
	}
	source, err := a.decompress(io.NewSectionReader(a.in, b.stored.From, b.stored.Len()))
	if err != nil {
		return fmt.Errorf("its data is damaged: %w", err)
	}
	s.SetReader(source, b.size)
	return s.Skip(from)
}
