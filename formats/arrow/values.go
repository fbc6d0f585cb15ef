package arrow

import (
	"bytes"
	"errors"

	"github.com/mapmm/mapmm/formats/internal/columnar"
	"github.com/mapmm/mapmm/internal/saturate"
)

var errOffsets = errors.New("its offsets are damaged")

// values implements columnar.Reader for an array that is not nested.
type values struct {
	array
	layout
	// left counts the values to come.
	left int64

	valid, booleans bitmap
	offsets         offsets
	data            columnar.Stream
	views           views
}

func (a array) open(l layout, from int64, m *columnar.Memory) (*values, error) {
	v := &values{
		array: a, layout: l, views: views{array: a, memory: m, text: m.NewBuffer()}, left: a.length - from,
		valid: newBitmap(m), booleans: newBitmap(m), offsets: offsets{stored: m.NewStream()}, data: m.NewStream(),
	}
	if err := v.start(from); err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

func (v *values) start(from int64) error {
	if v.left < 0 {
		return columnar.ErrShort
	}
	if v.nulls > 0 {
		if err := v.valid.start(v.array, 0, from); err != nil {
			return err
		}
	}
	switch {
	case v.Kind == columnar.Bool:
		return v.booleans.start(v.array, 1, from)
	case v.Size > 0:
		return v.stream(&v.data, 1, saturate.Mul(from, int64(v.Size)))
	case v.offsetSize == 0:
		return v.stream(&v.data, 1, saturate.Mul(from, viewSize))
	}
	if err := v.offsets.start(v.array, v.offsetSize, from); err != nil {
		return err
	}
	return v.stream(&v.data, 2, v.offsets.at)
}

func (v *values) Close() {
	v.valid.close()
	v.booleans.close()
	v.offsets.stored.Close()
	v.data.Close()
	v.views.close()
}

func (v *values) Next(most int) (run columnar.Run, err error) {
	if run.Len = most; v.Size == 0 {
		run.Len = 1
	}
	if v.left -= int64(run.Len); v.left < 0 {
		return run, columnar.ErrShort
	}
	if v.nulls > 0 {
		if run.Present, err = v.valid.next(run.Len); err != nil {
			return run, err
		}
	}
	nulls := bytes.Count(run.Present, []byte{0})
	switch {
	case v.Kind == columnar.Bool:
		run.Values, err = v.booleans.next(run.Len)
	case v.Size > 0:
		run.Values, err = v.data.Take(int64(run.Len * v.Size))
	case v.offsetSize > 0:
		var length int64
		if length, err = v.offsets.nextLength(); err == nil {
			run.Values, err = v.data.Take(length)
		}
	default:
		// A null's view may hold anything.
		if run.Values, err = v.data.Take(viewSize); err == nil && nulls == 0 {
			run.Values, err = v.views.follow(run.Values)
		}
	}
	if err == nil && nulls > 0 {
		run.Values = dropNulls(run, v.Size)
	}
	return run, err
}

// dropNulls closes up values among which each null has a place.
func dropNulls(run columnar.Run, size int) []byte {
	kept := run.Values[:0]
	for at := 0; at < run.Len; {
		end := run.Len
		if null := bytes.IndexByte(run.Present[at:], 0); null >= 0 {
			end = at + null
		}
		kept, at = append(kept, run.Values[at*size:end*size]...), end+1
	}
	return kept
}
