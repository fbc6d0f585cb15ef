package parquet

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/bitpack"

	"github.com/mapmm/mapmm/formats/internal/columnar"
)

// The decoders here yield a run at a time. Those of parquet-go expand a whole
// page, and a few bytes can stand for billions of values.

// bitsAt returns the i-th value of so many bits. Padding follows packed.
func bitsAt(packed []byte, width uint, i int) uint64 {
	bit := uint(i) * width
	word := packed[bit/8 : bit/8+9]
	v := binary.LittleEndian.Uint64(word)>>(bit%8) | uint64(word[8])<<(64-bit%8)
	return v & (1<<width - 1)
}

// unpack fills dst with the values from the first on.
func unpack[T int32 | int64](dst []T, packed []byte, width uint, first int) {
	for ; len(dst) > 0 && first%8 != 0; first++ {
		dst[0], dst = T(bitsAt(packed, width, first)), dst[1:]
	}
	if width == 0 {
		clear(dst)
	} else if len(dst) > 0 {
		bitpack.Unpack(dst, packed[first/8*int(width):], width)
	}
}

// cursor reads from bytes that Padding follows. After a failure it reads zeros.
type cursor struct {
	data []byte
	err  error
}

func (c *cursor) take(n uint64) (taken []byte) {
	if n > uint64(len(c.data)) {
		c.data, c.err = nil, columnar.ErrShort
		return nil
	}
	taken, c.data = c.data[:n], c.data[n:]
	return taken
}

func (c *cursor) uvarint() uint64 {
	if len(c.data) > 0 && c.data[0] < 0x80 {
		return uint64(c.take(1)[0])
	}
	v, n := binary.Uvarint(c.data)
	if n <= 0 {
		c.data, c.err = nil, columnar.ErrShort
		return 0
	}
	c.data = c.data[n:]
	return v
}

func (c *cursor) varint() int64 {
	v := c.uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// hybrid decodes runs that are each one value repeated, or values packed in bits.
type hybrid struct {
	cursor
	width uint
	// The current run has left values: those of packed from at on or, if that is nil, value.
	left, at int
	packed   []byte
	value    uint32
}

func newHybrid(data []byte, width uint) hybrid {
	return hybrid{cursor: cursor{data: data}, width: width}
}

// advance returns how many of n values the current run has, and starts one if need be.
func (h *hybrid) advance(n int) int {
	for h.left == 0 && h.err == nil {
		header := h.uvarint()
		count := min(header>>1, 1<<31-1)
		h.packed, h.at, h.value, h.left = nil, 0, 0, int(count)
		switch {
		case header&1 == 0:
			for i, b := range h.take(uint64(h.width+7) / 8) {
				h.value |= uint32(b) << (8 * i)
			}
		case h.width == 0:
			h.left *= 8
		default:
			// Some writers leave out the padding of the last group.
			h.packed = h.take(min(count*uint64(h.width), uint64(len(h.data))))
			h.left = 8 * len(h.packed) / int(h.width)
		}
	}
	if h.err != nil {
		return 0
	}
	n = min(n, h.left)
	h.left, h.at = h.left-n, h.at+n
	return n
}

func (h *hybrid) indices(dst []int32) error {
	for len(dst) > 0 && h.err == nil {
		n := h.advance(len(dst))
		if h.packed != nil {
			unpack(dst[:n], h.packed, h.width, h.at-n)
		} else {
			fill(dst[:n], int32(h.value))
		}
		dst = dst[n:]
	}
	return h.err
}

func (h *hybrid) levels(dst []byte) error {
	for len(dst) > 0 && h.err == nil {
		n := h.advance(len(dst))
		if h.packed != nil {
			unpackSmall(dst[:n], h.packed, h.width, h.at-n)
		} else {
			fill(dst[:n], byte(h.value))
		}
		dst = dst[n:]
	}
	return h.err
}

// unpackSmall is unpack for widths of 1 and 2, whose values never span bytes.
func unpackSmall(dst, packed []byte, width uint, first int) {
	bit, mask := uint(first)*width, byte(1)<<width-1
	for i := range dst {
		dst[i] = packed[bit/8] >> (bit % 8) & mask
		bit += width
	}
}

// fill is as quick for the short runs of sorted indices as for the long ones of levels.
func fill[T byte | int32 | int64](dst []T, v T) {
	const group, short = 8, 64
	if len(dst) < group {
		for i := range dst {
			dst[i] = v
		}
		return
	}
	same, done := [group]T{v, v, v, v, v, v, v, v}, group
	*(*[group]T)(dst), *(*[group]T)(dst[len(dst)-group:]) = same, same
	for ; done < short && done+group < len(dst); done += group {
		*(*[group]T)(dst[done:]) = same
	}
	for done+group < len(dst) {
		done += copy(dst[done:], dst[:done])
	}
}

// deltas decodes DELTA_BINARY_PACKED: blocks of miniblocks of packed differences.
type deltas struct {
	cursor
	miniblocks, inMiniblock uint64
	// left counts the values to come. Before the first is read, that is last.
	left    uint64
	last    int64
	started bool

	least  int64
	widths []byte
	// The current miniblock has been read up to at.
	packed []byte
	width  uint
	at     uint64
}

var errDeltas = errors.New("its delta encoding is damaged")

func newDeltas(data []byte) *deltas {
	d := &deltas{cursor: cursor{data: data}}
	block := d.uvarint()
	d.miniblocks, d.left, d.last = d.uvarint(), d.uvarint(), d.varint()
	if d.miniblocks == 0 || block == 0 || block > 1<<31 || d.left > 1<<31 || block%d.miniblocks != 0 || block/d.miniblocks%8 != 0 {
		d.err = errDeltas
		return d
	}
	d.inMiniblock = block / d.miniblocks
	d.at = d.inMiniblock
	return d
}

func (d *deltas) nextMiniblock() {
	if len(d.widths) == 0 {
		if d.least, d.widths = d.varint(), d.take(d.miniblocks); d.err != nil {
			return
		}
	}
	if d.width, d.widths, d.at = uint(d.widths[0]), d.widths[1:], 0; d.width > 64 {
		d.err = errDeltas
		return
	}
	d.packed = d.take(d.inMiniblock / 8 * uint64(d.width))
}

// read fills dst. Sums wrap, so the low half is right for a column of 32 bits.
func (d *deltas) read(dst []int64) error {
	if d.err == nil && uint64(len(dst)) > d.left {
		d.err = columnar.ErrShort
	}
	d.left -= uint64(len(dst))
	if !d.started && len(dst) > 0 {
		dst[0], dst, d.started = d.last, dst[1:], true
	}
	for len(dst) > 0 && d.err == nil {
		if d.at == d.inMiniblock {
			d.nextMiniblock()
			continue
		}
		run := dst[:min(uint64(len(dst)), d.inMiniblock-d.at)]
		unpack(run, d.packed, d.width, int(d.at))
		last, least := d.last, d.least
		for i, delta := range run {
			last += least + delta
			run[i] = last
		}
		d.last, d.at, dst = last, d.at+uint64(len(run)), dst[len(run):]
	}
	return d.err
}

// after returns what follows all values of a decoder that has read none.
func (d deltas) after() cursor {
	for covered := uint64(1); covered < d.left && d.err == nil; covered += d.inMiniblock {
		d.nextMiniblock()
	}
	return d.cursor
}
