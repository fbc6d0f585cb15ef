package columnar

import (
	"errors"

	"github.com/mapmm/mapmm/internal/memory"
)

// Dictionary is values that a column refers to by their index.
type Dictionary struct {
	Values []byte
	// Size is that of a value or, if they vary, 0. Ends then says where each ends.
	Size int
	Ends []int32
}

// ErrIndex says that an index is outside its dictionary.
var ErrIndex = errors.New("an index is outside its dictionary")

// LookUp returns the values at the indices, of which there is one if sizes vary.
func (d *Dictionary) LookUp(indices []int32, room *Buffer) ([]byte, error) {
	if d.Size == 0 {
		switch i := uint32(indices[0]); {
		case i >= uint32(len(d.Ends)):
			return nil, ErrIndex
		case i == 0:
			return d.Values[:d.Ends[0]], nil
		default:
			return d.Values[d.Ends[i-1]:d.Ends[i]], nil
		}
	}
	values, err := room.Take(int64(len(indices) * d.Size))
	if err != nil {
		return nil, err
	}
	switch d.Size {
	case 4:
		return values, gather(memory.View[uint32](values), memory.View[uint32](d.Values), indices)
	case 8:
		return values, gather(memory.View[uint64](values), memory.View[uint64](d.Values), indices)
	}
	for n, i := range indices {
		if i < 0 || int(i) >= len(d.Values)/d.Size {
			return nil, ErrIndex
		}
		copy(values[n*d.Size:][:d.Size], d.Values[int(i)*d.Size:])
	}
	return values, nil
}

// gather is kept apart, and takes four at a time, so that its loop runs in registers.
//
//go:noinline
func gather[T uint32 | uint64](dst, values []T, indices []int32) error {
	count := uint(len(values))
	for ; len(indices) >= 4 && len(dst) >= 4; indices, dst = indices[4:], dst[4:] {
		a, b, c, d := uint(indices[0]), uint(indices[1]), uint(indices[2]), uint(indices[3])
		if a >= count || b >= count || c >= count || d >= count {
			return ErrIndex
		}
		dst[0], dst[1], dst[2], dst[3] = values[a], values[b], values[c], values[d]
	}
	for n, i := range indices {
		if uint(i) >= count {
			return ErrIndex
		}
		dst[n] = values[i]
	}
	return nil
}
