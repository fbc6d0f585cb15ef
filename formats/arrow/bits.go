package arrow

import (
	"encoding/binary"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats/internal/columnar"
	"github.com/mapmm/mapmm/internal/memory"
)

// bitmap reads a buffer of bits as bytes of 0 and 1.
type bitmap struct {
	stored columnar.Stream
	// left is the unused bits of the last byte taken.
	last, left byte
	expanded   columnar.Buffer
}

func newBitmap(m *columnar.Memory) bitmap {
	return bitmap{stored: m.NewStream(), expanded: m.NewBuffer()}
}

func (b *bitmap) start(a array, buffer int, from int64) error {
	b.left = 0
	if err := a.stream(&b.stored, buffer, from/8); err != nil {
		return err
	}
	_, err := b.next(int(from % 8))
	return err
}

func (b *bitmap) next(n int) ([]byte, error) {
	bits, err := b.expanded.Take(int64(n))
	if err != nil {
		return nil, err
	}
	packed, err := b.stored.Take(int64(n-int(b.left)+7) / 8)
	if err != nil {
		return nil, err
	}
	last, left := b.last, b.left
	for i := range bits {
		if left == 0 {
			last, left, packed = packed[0], 8, packed[1:]
		}
		bits[i], last, left = last&1, last>>1, left-1
	}
	b.last, b.left = last, left
	return bits, nil
}

func (b *bitmap) close() {
	b.stored.Close()
	b.expanded.Free()
}

// offsets reads where each value of varying length starts.
type offsets struct {
	stored columnar.Stream
	size   int
	// at is where the next value starts.
	at int64
}

func (o *offsets) start(a array, size int, from int64) (err error) {
	if o.size, o.at = size, 0; a.length == 0 {
		return nil
	}
	if err = a.stream(&o.stored, 1, from*int64(size)); err == nil {
		_, err = o.nextLength()
	}
	return err
}

func (o *offsets) nextLength() (int64, error) {
	stored, err := o.stored.Take(int64(o.size))
	if err != nil {
		return 0, err
	}
	start := o.at
	if o.at = int64(int32(binary.LittleEndian.Uint32(stored))); o.size == 8 {
		o.at = int64(binary.LittleEndian.Uint64(stored))
	}
	if o.at < start {
		return 0, errOffsets
	}
	return o.at - start, nil
}

// allOfLength reports whether the next values, so many of them, all have the given length.
func (o *offsets) allOfLength(count, length int64) bool {
	for step := range (blocks.Range{To: count}).Steps(columnar.RunCells) {
		stored, err := o.stored.Take(step.Len() * int64(o.size))
		if err != nil || o.size == 4 && !steps(memory.View[int32](stored), o.at, length) || o.size == 8 && !steps(memory.View[int64](stored), o.at, length) {
			return false
		}
		o.at += step.Len() * length
	}
	return o.at >= 0
}

func steps[I int32 | int64](ends []I, start, length int64) bool {
	for _, end := range ends {
		if start += length; int64(end) != start {
			return false
		}
	}
	return true
}
