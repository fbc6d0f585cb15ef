package mapmm

import (
	"context"
	"math"
	"math/big"
	"sync"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/kernel"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/reblock"
)

// cornerSide is the most rows and columns in Inspection.Corner.
const cornerSide = 6

// Inspection describes a matrix as it was read.
type Inspection struct {
	formats.Info
	// NonZeros counts NaN too.
	NonZeros       int64
	Sum, Frobenius float64
	// Corner is the cells at the top left.
	Corner blocks.Dense[float64]
}

// Inspect reads a whole matrix and describes it. Of opts it uses Threads,
// Memory, Scratch, Progress and Executor.
func Inspect(ctx context.Context, a Operand, opts Options) (Inspection, error) {
	s, _, err := begin(opts, a, a)
	if err != nil {
		return Inspection{}, err
	}
	in, closeInput, err := openInput[float64](ctx, s, a)
	if err != nil {
		return Inspection{}, err
	}
	defer closeInput()
	if err := in.load(ctx, s, a.transposed && !in.info.Vector); err != nil {
		return Inspection{}, err
	}
	totals := newStatistics()
	if err := in.copyTo(ctx, s, Reading, totals); err != nil {
		return Inspection{}, in.blame(err)
	}
	corner, err := readCorner(in)
	if err != nil {
		return Inspection{}, in.blame(err)
	}
	sum, frobenius := totals.results()
	return Inspection{Info: in.view(), NonZeros: totals.nonZeros, Sum: sum, Frobenius: frobenius, Corner: corner}, a.source.Verify()
}

func readCorner(in *input[float64]) (blocks.Dense[float64], error) {
	box := blocks.Whole(min(cornerSide, in.view().Rows), min(cornerSide, in.view().Cols))
	corner := blocks.NewDense[float64](int(box.Rows.To), int(box.Cols.To))
	if in.info.Sparse {
		var buf reblock.Buffer[float64]
		defer buf.Free()
		return corner, in.sparse.Scan(box, &buf, func(entries *blocks.Sparse[float64]) error {
			for cell := range entries.Cells() {
				corner.Set(int(cell.Row), int(cell.Col), cell.Val)
			}
			return nil
		})
	}
	var buf memory.Buffer[float64]
	defer buf.Free()
	cells, err := in.dense.Read(box, &buf)
	if err == nil {
		corner.CopyFrom(cells)
	}
	return corner, err
}

// statistics is an Output that adds up blocks. The blocks' own sums are added
// exactly, so the order in which they come has no effect.
type statistics struct {
	mu           sync.Mutex
	nonZeros     int64
	sum, squares big.Float
	// The sums of blocks that are not finite, which big.Float cannot hold.
	oddSum, oddSquares float64
}

func newStatistics() *statistics {
	// This spans the squares of the least and the greatest float64.
	const exact = 4400
	s := &statistics{}
	s.sum.SetPrec(exact)
	s.squares.SetPrec(exact)
	return s
}

func (s *statistics) Done(context.Context, Task) error { return nil }

func (s *statistics) Put(_ context.Context, _ Task, block blocks.Block) error {
	var cells blocks.Dense[float64]
	switch block := block.(type) {
	case blocks.Dense[float64]:
		if cells = block; !cells.IsRowMajor() {
			cells = cells.T()
		}
	case *blocks.Sparse[float64]:
		cells = blocks.RowMajor(1, block.Len(), block.Val[block.Ptr[0]:])
	}
	exponent := 0
	m := measure(cells, 1)
	// Squares leave the range of float64 long before their root does.
	if math.IsInf(m.squares, 1) {
		exponent = 600
	} else if m.squares < 0x1p-800 {
		exponent = -600
	}
	if exponent != 0 {
		m.squares = measure(cells, math.Ldexp(1, -exponent)).squares
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.nonZeros += m.nonZeros
	addExactly(&s.sum, &s.oddSum, m.sum, 0)
	if !math.IsNaN(m.correction) {
		addExactly(&s.sum, &s.oddSum, m.correction, 0)
	}
	addExactly(&s.squares, &s.oddSquares, m.squares, 2*exponent)
	return nil
}

type moments struct {
	nonZeros                 int64
	sum, correction, squares float64
}

func measure(cells blocks.Dense[float64], scale float64) (m moments) {
	var lost float64
	for i := range cells.Rows {
		for _, v := range cells.Row(i) {
			if v != 0 {
				m.nonZeros++
			}
			var err float64
			m.sum, err = kernel.TwoSum(m.sum, v)
			m.correction += err
			m.squares, err = kernel.TwoSum(m.squares, float64((v*scale)*(v*scale)))
			lost += err
		}
	}
	if !math.IsNaN(lost) {
		m.squares += lost
	}
	return m
}

// addExactly adds x × 2^exponent to total or, if x is not finite, to odd.
func addExactly(total *big.Float, odd *float64, x float64, exponent int) {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		*odd += x
		return
	}
	term := big.NewFloat(x)
	total.Add(total, term.SetMantExp(term, exponent))
}

func (s *statistics) results() (sum, frobenius float64) {
	sum, _ = s.sum.Float64()
	frobenius, _ = new(big.Float).SetPrec(64).Sqrt(&s.squares).Float64()
	return sum + s.oddSum, frobenius + s.oddSquares
}
