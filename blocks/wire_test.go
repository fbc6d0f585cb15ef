package blocks_test

import (
	"bytes"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
)

func wireOf(cells ...blocks.Cell[float64]) []byte {
	var s blocks.Sparse[float64]
	for _, cell := range cells {
		s.Append(cell.Row, cell.Col, cell.Val)
	}
	return s.AppendWire(nil)
}

func TestWireFormLosesNothing(t *testing.T) {
	for _, last := range []blocks.Cell[float64]{{Row: 3, Col: 2, Val: 0.5}, {Row: 1 << 40, Val: 0.1}, {Row: 3, Col: 1 << 32, Val: math.Inf(1)}} {
		want := []blocks.Cell[float64]{{Col: 1, Val: 1}, {Col: 7, Val: -2}, last}
		r := bytes.NewReader(wireOf(want...))
		var got blocks.Sparse[float64]
		require.NoError(t, got.ReadWire(r, blocks.Whole(1<<62, 1<<62)))
		assert.Equal(t, want, slices.Collect(got.Cells()))
		assert.Equal(t, io.EOF, got.ReadWire(r, blocks.Whole(1, 1)))
	}
}

func FuzzReadWire(f *testing.F) {
	valid := wireOf(blocks.Cell[float64]{Col: 1, Val: 1}, blocks.Cell[float64]{Row: 2, Col: 9, Val: 0.1})
	f.Add(valid)
	f.Add(valid[:len(valid)-8])
	f.Add(wireOf(blocks.Cell[float64]{Col: 10, Val: 1}))
	f.Fuzz(func(t *testing.T, data []byte) {
		box := blocks.Whole(3, 10)
		var s blocks.Sparse[float32]
		if err := s.ReadWire(bytes.NewReader(data), box); err != nil {
			assert.Equal(t, len(data) == 0, err == io.EOF) //nolint:errorlint // It must come bare.
			return
		}
		for cell := range s.Cells() {
			require.True(t, box.Rows.Contains(cell.Row) && box.Cols.Contains(cell.Col))
		}
	})
}
