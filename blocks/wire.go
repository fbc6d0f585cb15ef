package blocks

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/mapmm/mapmm/internal/memory"
)

// MaxWireEntries is the most entries of a sparse block that is sent.
const MaxWireEntries = 1 << 15

// A sparse block is sent as a wireHeader, and then as four little-endian arrays:
// the rows, their lengths, the columns and the values. Indices and values take
// four bytes each where that loses nothing.
type wireHeader struct {
	Rows, Entries           uint32
	WideIndices, WideValues bool
}

var errMalformed = errors.New("a sparse block is malformed")

// AppendWire appends the wire form of a block of 1 to MaxWireEntries entries.
func (s *Sparse[T]) AppendWire(dst []byte) []byte {
	from, to := s.Ptr[0], s.Ptr[len(s.Row)]
	col, val := s.Col[from:to], s.Val[from:to]
	h := wireHeader{
		Rows: uint32(len(s.Row)), Entries: uint32(len(col)),
		WideIndices: max(s.Row[len(s.Row)-1], slices.Max(col)) > math.MaxUint32,
		WideValues:  slices.ContainsFunc(val, func(v T) bool { return T(float32(v)) != v }),
	}
	dst, _ = binary.Append(dst, binary.LittleEndian, h) // It has a fixed size.
	dst = appendNumbers[uint32, int64](dst, s.Row, h.WideIndices)
	for r := range s.Row {
		dst = binary.LittleEndian.AppendUint16(dst, uint16(s.Ptr[r+1]-s.Ptr[r]))
	}
	dst = appendNumbers[uint32, int64](dst, col, h.WideIndices)
	return appendNumbers[float32, float64](dst, val, h.WideValues)
}

type number interface {
	uint16 | uint32 | int64 | Float
}

func appendNumbers[Narrow, Wide, N number](dst []byte, numbers []N, wide bool) []byte {
	if wide {
		return appendAs[Wide](dst, numbers)
	}
	return appendAs[Narrow](dst, numbers)
}

// wireStep is how many numbers are converted at a time.
const wireStep = 512

func appendAs[To, From number](dst []byte, numbers []From) []byte {
	var converted [wireStep]To
	for step := range slices.Chunk(numbers, wireStep) {
		for i, n := range step {
			converted[i] = To(n)
		}
		dst = append(dst, memory.Bytes(converted[:len(step)])...)
	}
	return dst
}

func readNumbers[Narrow, Wide, N number](r io.Reader, dst *[]N, count uint32, wide bool) error {
	*dst = slices.Grow((*dst)[:0], int(count))[:count]
	if wide {
		return readAs[Wide](r, *dst)
	}
	return readAs[Narrow](r, *dst)
}

func readAs[From, To number](r io.Reader, dst []To) error {
	var stored [wireStep]From
	for step := range slices.Chunk(dst, wireStep) {
		if _, err := io.ReadFull(r, memory.Bytes(stored[:len(step)])); err != nil {
			return cutShort(err)
		}
		for i := range step {
			step[i] = To(stored[i])
		}
	}
	return nil
}

func cutShort(err error) error {
	if err == io.EOF { //nolint:errorlint // Readers return it as it is.
		return io.ErrUnexpectedEOF
	}
	return err
}

// ReadWire replaces the block by the next one from r, which must lie in box. It
// returns io.EOF if there is none. A column may be repeated within a row.
func (s *Sparse[T]) ReadWire(r io.Reader, box Box) error {
	if err := s.ReadRankedWire(r, box); err != nil {
		return err
	}
	for i := range s.Row {
		if col, _ := s.Entries(i); !slices.IsSorted(col) {
			return errMalformed
		}
	}
	return nil
}

// ReadWires calls take on each block that is left in r, as ReadWire reads it.
func ReadWires[T Float](r io.Reader, box Box, take func(*Sparse[T]) error) error {
	var entries Sparse[T]
	for r := bufio.NewReaderSize(r, 64<<10); ; {
		err := entries.ReadWire(r, box)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = take(&entries)
		}
		if err != nil {
			return err
		}
	}
}

// ReadRankedWire is ReadWire for rows whose columns are in any order.
func (s *Sparse[T]) ReadRankedWire(r io.Reader, box Box) error {
	var h wireHeader
	if err := binary.Read(r, binary.LittleEndian, &h); err != nil {
		return err
	}
	if h.Rows == 0 || h.Rows > h.Entries || h.Entries > MaxWireEntries {
		return errMalformed
	}
	if err := readNumbers[uint32, int64](r, &s.Row, h.Rows, h.WideIndices); err != nil {
		return err
	}
	s.Ptr = append(s.Ptr[:0], make([]int64, h.Rows+1)...)
	if err := readAs[uint16](r, s.Ptr[1:]); err != nil {
		return err
	}
	if err := readNumbers[uint32, int64](r, &s.Col, h.Entries, h.WideIndices); err != nil {
		return err
	}
	if err := readNumbers[float32, float64](r, &s.Val, h.Entries, h.WideValues); err != nil {
		return err
	}
	for i, row := range s.Row {
		s.Ptr[i+1] += s.Ptr[i]
		if s.Ptr[i+1] == s.Ptr[i] || s.Ptr[i+1] > int64(h.Entries) || !box.Rows.Contains(row) || i > 0 && row <= s.Row[i-1] {
			return errMalformed
		}
	}
	if s.Len() != int(h.Entries) || !box.Cols.Contains(slices.Min(s.Col)) || !box.Cols.Contains(slices.Max(s.Col)) {
		return errMalformed
	}
	return nil
}
