package generate

import (
	"context"
	"math/big"
	"math/bits"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/partition"
)

// places is a random permutation of a matrix's cells, of which there may be
// 2^124. Its first n cells are a sample without repeats, at no cost in memory.
//
// It is a Feistel network on a square that just holds the cells. A point
// that lands past the last cell is permuted again, until it does not.
type places struct {
	rounds           [4]stream
	rows, cols, side uint64
}

func newPlaces(keys stream, shape Shape) places {
	p := places{rows: uint64(shape.Rows), cols: uint64(shape.Cols)}
	cells := new(big.Int).Mul(big.NewInt(shape.Rows), big.NewInt(shape.Cols))
	p.side = cells.Sqrt(cells).Uint64() + 1
	for i := range p.rounds {
		p.rounds[i] = stream(keys.at(uint64(i)))
	}
	return p
}

func (p *places) at(i int64) (row, col int64) {
	x, y := uint64(i)/p.side, uint64(i)%p.side
	for {
		for _, round := range p.rounds {
			shift, _ := bits.Mul64(round.at(y), p.side)
			x, y = y, min(x+shift, x+shift-p.side)
		}
		high, low := bits.Mul64(x, p.side)
		low, carry := bits.Add64(low, y, 0)
		if row, col := bits.Div64(high+carry, low, p.cols); row < p.rows {
			return int64(row), int64(col)
		}
	}
}

// sparse is a formats.Scanner whose splits count entries.
type sparse struct {
	matrix
	values values
	places places
}

func (s *sparse) Splits(_ context.Context, size int64) ([]partition.Split, error) {
	const entryBytes, mostSplits = 16, 1 << 16
	return partition.Splits(blocks.Range{To: s.info.Entries}, max(1, size/entryBytes, s.info.Entries/mostSplits)), nil
}

func (s *sparse) Scan(ctx context.Context, split partition.Split, _ int64, yield func(formats.Batch) error) (formats.Tally, error) {
	const batchEntries = 1 << 11
	batch := make(formats.Cells, min(batchEntries, split.Span.Len()))
	tally := formats.Tally{Records: split.Span.Len()}
	for span := range split.Span.Steps(batchEntries) {
		if err := ctx.Err(); err != nil {
			return formats.Tally{}, err
		}
		cells := batch[:span.Len()]
		for i := range cells {
			entry := span.From + int64(i)
			row, col := s.places.at(entry)
			cells[i] = blocks.Cell[float64]{Row: row, Col: col, Val: s.values.at(entry)}
			tally.Rows, tally.Cols = max(tally.Rows, row+1), max(tally.Cols, col+1)
		}
		if err := yield(cells); err != nil {
			return formats.Tally{}, err
		}
	}
	return tally, nil
}

func (s *sparse) Finish(formats.Tally) (formats.Info, error) { return s.info, nil }
