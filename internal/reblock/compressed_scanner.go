package reblock

import (
	"context"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/partition"
)

// compressedScanner scans a surveyed source as cells, so that it can be reblocked.
type compressedScanner struct {
	formats.Source
	arrays *compressed
}

func (s compressedScanner) Splits(_ context.Context, size int64) ([]partition.Split, error) {
	const entryBytes = 16
	return partition.Splits(blocks.Range{To: s.arrays.entries}, max(1, size/entryBytes)), nil
}

func (s compressedScanner) Scan(ctx context.Context, split partition.Split, _ int64, yield func(formats.Batch) error) (formats.Tally, error) {
	const batch = 1 << 11
	c := s.arrays
	// The next line is the first that starts after the current entry.
	next, err := search(c.Pointers, blocks.Range{From: 1, To: c.lines}, split.Span.From+1)
	if err != nil {
		return formats.Tally{}, err
	}
	size := min(split.Span.Len(), batch)
	indices, values, cells := make([]int64, size), make([]float64, size), make(formats.Cells, size)
	storage := make([]int64, min(c.lines, batch)+1)
	line, ends := next-1, []int64(nil) // ends[0] is where the line ends.
	for part := range split.Span.Steps(batch) {
		n := part.Len()
		if err := c.Indices.ReadInt64(part.From, indices[:n]); err != nil {
			return formats.Tally{}, err
		}
		if err := c.Values.ReadFloat64(part.From, values[:n]); err != nil {
			return formats.Tally{}, err
		}
		for i, index := range indices[:n] {
			for len(ends) == 0 || ends[0] <= part.From+int64(i) {
				if len(ends) > 0 {
					line, ends = line+1, ends[1:]
				} else if ends, err = s.lineEnds(ctx, line, storage); err != nil {
					return formats.Tally{}, err
				}
			}
			if index < 0 || index >= c.length {
				return formats.Tally{}, c.badIndex(line, index)
			}
			if cells[i] = (blocks.Cell[float64]{Row: line, Col: index, Val: values[i]}); c.ByColumn {
				cells[i].Row, cells[i].Col = index, line
			}
		}
		if err := yield(cells[:n]); err != nil {
			return formats.Tally{}, err
		}
	}
	return formats.Tally{Records: split.Span.Len()}, nil
}

// lineEnds returns where a line and some of those after it end.
func (s compressedScanner) lineEnds(ctx context.Context, line int64, storage []int64) ([]int64, error) {
	c := s.arrays
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if line == c.lines {
		return nil, c.malformed("the %s pointers changed while they were read", c.lineWord)
	}
	pointers := storage[:min(int64(len(storage)), c.lines-line+1)]
	return pointers[1:], c.readPointers(line, pointers)
}

func (s compressedScanner) Finish(formats.Tally) (formats.Info, error) { return s.Info(), nil }
