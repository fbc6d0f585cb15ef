// Package ndtest owns what the tests of NumPy's formats share: array files
// built by hand, and a plain reader of any source.
package ndtest

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/testenv"
)

// File returns a version 1 array file with the given header and content.
func File(header string, content []byte) []byte {
	file := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)))
	return append(append(file, header...), content...)
}

// Array returns an array file in C order, with little-endian values.
func Array[T any](descr, shape string, values ...T) []byte {
	content, _ := binary.Append(nil, binary.LittleEndian, values)
	return File(fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': %s, }\n", descr, shape), content)
}

// Matrix is all that was read from a source.
type Matrix struct {
	formats.Info
	// Cells holds those that are not zero, by row and column.
	Cells map[[2]int64]float64
}

func (m Matrix) add(row, col int64, v float64) error {
	if row < 0 || row >= m.Rows || col < 0 || col >= m.Cols {
		return fmt.Errorf("%w: (%d, %d)", ErrOutside, row, col)
	}
	at := [2]int64{row, col}
	if m.Cells[at] += v; m.Cells[at] == 0 {
		delete(m.Cells, at)
	}
	return nil
}

// ErrOutside means that a source broke its contract with a cell outside its shape.
var ErrOutside = errors.New("a cell lies outside the shape")

// Values returns every cell, row after row.
func (m Matrix) Values() []float64 {
	values := make([]float64, m.Rows*m.Cols)
	for at, v := range m.Cells {
		values[at[0]*m.Cols+at[1]] = v
	}
	return values
}

// Format is the Open function of a format.
type Format func(*storage.Input, formats.Options) (formats.Source, error)

// Open opens a file until the test ends.
func (open Format) Open(t testing.TB, path string, opts formats.Options) (formats.Source, error) {
	t.Helper()
	in, err := storage.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = in.Close() })
	return open(in, opts)
}

// Load reads a whole file.
func (open Format) Load(t testing.TB, path string, opts formats.Options) (Matrix, error) {
	t.Helper()
	source, err := open.Open(t, path, opts)
	if err != nil {
		return Matrix{}, err
	}
	m, err := Read(t.Context(), source, 1<<20)
	require.NoError(t, source.Close())
	return m, err
}

// Save writes content to a new file and returns its path.
func Save(t testing.TB, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

// Read reads any kind of source; a scanner in splits of the given size.
func Read(ctx context.Context, source formats.Source, splitSize int64) (Matrix, error) {
	m := Matrix{source.Info(), map[[2]int64]float64{}}
	switch s := source.(type) {
	case formats.DenseSource:
		return m, m.readDense(s)
	case formats.CompressedSource:
		return m, m.readCompressed(s.Compressed())
	}
	err := m.scan(ctx, source.(formats.Scanner), splitSize)
	return m, err
}

func (m Matrix) readDense(s formats.DenseSource) error {
	array, stride := s.Dense()
	values := make([]float64, array.Len())
	err := array.ReadFloat64(0, values)
	for at := int64(0); at < array.Len() && err == nil; at++ {
		row, col := at/stride, at%stride
		if m.ColMajor {
			row, col = col, row
		}
		err = m.add(row, col, values[at])
	}
	return err
}

func (m Matrix) readCompressed(c formats.Compressed) error {
	pointers, indices, values := make([]int64, c.Pointers.Len()), make([]int64, c.Indices.Len()), make([]float64, c.Values.Len())
	if err := errors.Join(c.Pointers.ReadInt64(0, pointers), c.Indices.ReadInt64(0, indices), c.Values.ReadFloat64(0, values)); err != nil {
		return err
	}
	for line, to := range pointers[1:] {
		from := pointers[line]
		if from < 0 || from > to || to > int64(len(values)) {
			return errors.New("the pointers do not ascend")
		}
		for e := from; e < to; e++ {
			row, col := int64(line), indices[e]
			if c.ByColumn {
				row, col = col, row
			}
			// It is the reader of a compressed source that checks its indices.
			if m.add(row, col, values[e]) != nil {
				return errors.New("an index is out of range")
			}
		}
	}
	return nil
}

func (m *Matrix) scan(ctx context.Context, s formats.Scanner, splitSize int64) error {
	splits, err := s.Splits(ctx, splitSize)
	if err != nil {
		return err
	}
	var total formats.Tally
	for _, split := range splits {
		tally, err := s.Scan(ctx, split, 0, m.addBatch)
		if err != nil {
			return err
		}
		total = total.Add(tally)
	}
	if total.Rows > m.Rows || total.Cols > m.Cols {
		return ErrOutside
	}
	m.Info, err = s.Finish(total)
	return err
}

func (m Matrix) addBatch(batch formats.Batch) error {
	cells, _ := batch.(formats.Cells)
	if tile, ok := batch.(formats.Tile); ok {
		var entries blocks.Sparse[float64]
		entries.AppendDense(tile.Row, tile.Col, tile.Values)
		for c := range entries.Cells() {
			cells = append(cells, c)
		}
	}
	for _, c := range cells {
		if err := m.add(c.Row, c.Col, c.Val); err != nil {
			return err
		}
	}
	return nil
}

// CheckPublicFiles holds each public file of the named format to its manifest.
func (open Format) CheckPublicFiles(t *testing.T, format string) {
	manifest, err := os.ReadFile(testenv.Shared(t, "data", "MANIFEST.tsv"))
	require.NoError(t, err)
	table := csv.NewReader(bytes.NewReader(manifest))
	table.Comma, table.LazyQuotes = '\t', true
	lines, err := table.ReadAll()
	require.NoError(t, err)
	checked := 0
	for _, line := range lines {
		if line[3] != format {
			continue
		}
		checked++
		m, err := open.Load(t, testenv.Shared(t, "data", line[0]), nil)
		if line[6] == "" {
			require.Error(t, err, line[0])
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprint(line[4:7]), fmt.Sprint([]int64{m.Rows, m.Cols, int64(len(m.Cells))}), line[0])
		var squares float64
		for _, v := range m.Cells {
			squares += v * v
		}
		norm, err := strconv.ParseFloat(line[8], 64)
		require.NoError(t, err)
		assert.InEpsilon(t, norm, math.Sqrt(squares), 1e-12, line[0])
	}
	assert.Positive(t, checked)
}
