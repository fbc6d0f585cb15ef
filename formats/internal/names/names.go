// Package names owns the look-up of a row's or a column's name by its index.
package names

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/mapmm/mapmm/formats"
)

// Index holds names in scratch, so that any number of them fits the memory cap.
// It is safe for concurrent use, and must be closed.
type Index struct {
	// offsets has where each name starts in text, and where the last ends.
	offsets, text formats.ScratchFile
}

// NewIndex returns nil if there are no names.
func NewIndex(names *formats.Names, scratch formats.Scratch) (*Index, error) {
	if names == nil {
		return nil, nil
	}
	x := &Index{scratch.NewFile(), scratch.NewFile()}
	offsets, text := bufio.NewWriter(io.NewOffsetWriter(x.offsets, 8)), bufio.NewWriter(io.NewOffsetWriter(x.text, 0))
	var end uint64
	for name, err := range names.All {
		if err != nil {
			x.Close()
			return nil, err
		}
		end += uint64(len(name))
		// Flush tells of any failure.
		_, _ = text.Write(name)
		_, _ = offsets.Write(binary.LittleEndian.AppendUint64(offsets.AvailableBuffer(), end))
	}
	if err := errors.Join(offsets.Flush(), text.Flush()); err != nil {
		x.Close()
		return nil, err
	}
	return x, nil
}

// Read returns name i, in buf if that has room.
func (x *Index) Read(buf []byte, i int64) ([]byte, error) {
	buf = slices.Grow(buf[:0], 16)[:16]
	if _, err := x.offsets.ReadAt(buf, 8*i); err != nil {
		return nil, err
	}
	from, to := binary.LittleEndian.Uint64(buf), binary.LittleEndian.Uint64(buf[8:])
	buf = slices.Grow(buf[:0], int(to-from))[:to-from]
	_, err := x.text.ReadAt(buf, int64(from))
	return buf, err
}

// Close frees the index, which may be nil.
func (x *Index) Close() {
	if x != nil {
		_, _ = x.offsets.Close(), x.text.Close() // Nothing in them is needed any more.
	}
}

// Pair is the ids of a result's rows and of its columns. Each is nil unless it was asked for.
type Pair [2]*Index

// NewPair indexes the ids that a result carries.
func NewPair(labels formats.Labels, scratch formats.Scratch) (p Pair, err error) {
	if p[0], err = NewIndex(labels.Rows, scratch); err == nil && labels.Carry {
		if p[1], err = NewIndex(labels.Cols, scratch); err != nil {
			p.Close()
		}
	}
	return p, err
}

// Close frees both.
func (p Pair) Close() {
	p[0].Close()
	p[1].Close()
}
