package npz

import (
	"fmt"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
)

// compressedLayout is CSR, CSC or BSR: lines of blocks, which but for BSR are
// single cells. A line is a row of blocks or, if byColumn, a column.
type compressedLayout struct {
	pointers, indices, data *member
	byColumn                bool
	lines, width            int64 // In blocks.
	blockRows, blockCols    int64
}

func (s *sparse) compressedLayout(byColumn bool, blockRows, blockCols int64) (*compressedLayout, error) {
	l := &compressedLayout{
		data: s.data, byColumn: byColumn, blockRows: blockRows, blockCols: blockCols,
		lines: s.source.About.Rows / blockRows, width: s.source.About.Cols / blockCols,
	}
	if byColumn {
		l.lines, l.width = l.width, l.lines
	}
	var err error
	if l.pointers, err = s.indices("indptr", 1); err != nil {
		return nil, err
	}
	if err := l.pointers.checkLen(l.lines+1, fmt.Sprintf("the shape is %v", s.shape)); err != nil {
		return nil, err
	}
	if l.indices, err = s.indices("indices", 1); err != nil {
		return nil, err
	}
	return l, l.indices.checkLen(s.data.Shape[0], "one for each entry of the data")
}

func (s *sparse) openCompressed(byColumn bool) (formats.Source, error) {
	if err := s.data.checkDimensions(1); err != nil {
		return nil, err
	}
	l, err := s.compressedLayout(byColumn, 1, 1)
	if err != nil {
		return nil, err
	}
	if !allStored(l.members()) {
		return newScanner(s.source, l), nil
	}
	// As in SciPy, entries beyond the last pointer are spare room.
	var used [1]int64
	if err := l.pointers.ReadInt64(l.lines, used[:]); err != nil {
		return nil, err
	}
	if err := l.checkPointer(l.lines, used[0], 0); err != nil {
		return nil, err
	}
	l.indices.Header.Len, l.data.Header.Len, s.source.About.Entries = used[0], used[0], used[0]
	return &compressedSource{s.source, formats.Compressed{
		ByColumn: byColumn, Pointers: &l.pointers.Array, Indices: &l.indices.Array, Values: &l.data.Array,
	}}, nil
}

type compressedSource struct {
	ndarray.Source
	arrays formats.Compressed
}

func (s *compressedSource) Compressed() formats.Compressed { return s.arrays }

func (s *sparse) openBlocks() (formats.Source, error) {
	if err := s.data.checkDimensions(3); err != nil {
		return nil, err
	}
	if s.data.Fortran {
		return nil, fmt.Errorf("%s has its blocks in Fortran order, which is not supported; save the matrix as csr", s.data.Name)
	}
	rows, cols := s.data.Shape[1], s.data.Shape[2]
	if rows == 0 || cols == 0 || s.shape[0]%rows != 0 || s.shape[1]%cols != 0 {
		return nil, fmt.Errorf("%s has blocks of %d x %d, which do not tile shape %v", s.data.Name, rows, cols, s.shape)
	}
	l, err := s.compressedLayout(false, rows, cols)
	if err != nil {
		return nil, err
	}
	return newScanner(s.source, l), nil
}

func (l *compressedLayout) units() int64 { return l.lines }

func (l *compressedLayout) members() []*member { return []*member{l.pointers, l.indices, l.data} }

func (l *compressedLayout) checkPointer(position, pointer, previous int64) error {
	if pointer < previous || pointer > l.indices.Len() || position == 0 && pointer != 0 {
		return fmt.Errorf("%s has %d at position %d, but must ascend from 0 to at most %d", l.pointers.Name, pointer, position, l.indices.Len())
	}
	return nil
}

func (l *compressedLayout) decode(s *scan, arrays []*ndarray.Array, span blocks.Range) error {
	size := min(batchCells, l.data.Len())
	d := lineDecoder{
		compressedLayout: l, scan: s, indexArray: arrays[1], dataArray: arrays[2],
		lineBuffer: make([]int64, size), indexBuffer: make([]int64, size),
		valueBuffer: make([]float64, size), cells: make(formats.Cells, size),
	}
	pointers := make([]int64, min(batchCells, span.Len())+1)
	if err := arrays[0].ReadInt64(span.From, pointers[:1]); err != nil {
		return err
	}
	if err := l.checkPointer(span.From, pointers[0], 0); err != nil {
		return err
	}
	for lines := range span.Steps(batchCells) {
		ends := pointers[1:][:lines.Len()]
		if err := arrays[0].ReadInt64(lines.From+1, ends); err != nil {
			return err
		}
		for i, end := range ends {
			if err := l.checkPointer(lines.From+1+int64(i), end, pointers[i]); err != nil {
				return err
			}
		}
		if err := d.decodeLines(lines.From, pointers[0], ends); err != nil {
			return err
		}
		pointers[0] = ends[len(ends)-1]
	}
	return nil
}

// lineDecoder holds the buffers of one scan.
type lineDecoder struct {
	*compressedLayout
	scan                    *scan
	indexArray, dataArray   *ndarray.Array
	lineBuffer, indexBuffer []int64
	valueBuffer             []float64
	cells                   formats.Cells
}

// decodeLines yields the lines from first on, which begin at start and have the given ends.
func (d *lineDecoder) decodeLines(first, start int64, ends []int64) error {
	line := 0
	for entries := range (blocks.Range{From: start, To: ends[len(ends)-1]}).Steps(batchCells) {
		rows, cols := d.lineBuffer[:entries.Len()], d.indexBuffer[:entries.Len()]
		for at := entries.From; at < entries.To; {
			for ends[line] <= at {
				line++
			}
			for end := min(ends[line], entries.To); at < end; at++ {
				rows[at-entries.From] = first + int64(line)
			}
		}
		if err := readIndices(d.indexArray, entries.From, cols, d.width); err != nil {
			return err
		}
		if d.byColumn {
			rows, cols = cols, rows
		}
		if err := d.decodeBlocks(entries, rows, cols); err != nil {
			return err
		}
	}
	return d.scan.ctx.Err()
}

// decodeBlocks yields the cells of some blocks, whose places on the grid are given.
func (d *lineDecoder) decodeBlocks(entries blocks.Range, rows, cols []int64) error {
	height, width := d.blockRows, d.blockCols
	var block, i, j int64
	for part := range (blocks.Range{From: entries.From * height * width, To: entries.To * height * width}).Steps(batchCells) {
		values, cells := d.valueBuffer[:part.Len()], d.cells[:part.Len()]
		if err := d.dataArray.ReadFloat64(part.From, values); err != nil {
			return err
		}
		for k, v := range values {
			cells[k] = blocks.Cell[float64]{Row: rows[block]*height + i, Col: cols[block]*width + j, Val: v}
			if j++; j == width {
				if j, i = 0, i+1; i == height {
					i, block = 0, block+1
				}
			}
		}
		if err := d.scan.emitCells(cells); err != nil {
			return err
		}
	}
	return nil
}
