// Package cells owns text that lists one cell on each line, as its indices and a
// value: MatrixMarket, SystemDS text, tensor cells and edge lists.
package cells

import (
	"context"
	"fmt"
	"math"
	"sync"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text"
)

// batchSize keeps a batch in the L2 cache, beside the text that it came from.
const batchSize = 4096

type batch [batchSize]blocks.Cell[float64]

var batches = sync.Pool{New: func() any { return new(batch) }}

// Layout says what the lines of a file hold.
type Layout struct {
	// Rows and Cols are the declared shape. Either may be formats.Unknown.
	Rows, Cols int64
	// Vector says that lines have no column, and Pattern that they have no value.
	Vector, Pattern bool
	// Placeholder lets through the line "0 0 0", SystemDS's empty matrix.
	Placeholder bool
	// Band, if set, confines the cells.
	Band *Band
}

// Band is the diagonals that cells are expected on.
type Band struct {
	// Diagonals is the range of row - column.
	Diagonals blocks.Range
	// Stray judges a cell that lies outside. It returns why that is an error, or
	// nothing to let it through.
	Stray func(blocks.Cell[float64]) string
}

// Everywhere is the range of all diagonals.
var Everywhere = blocks.Range{From: math.MinInt64, To: math.MaxInt64}

// Fields returns how many fields a line has.
func (y Layout) Fields() int {
	n := 3
	if y.Vector {
		n--
	}
	if y.Pattern {
		n--
	}
	return n
}

// Scan yields the cells on the lines that start in span, in file order.
func (y Layout) Scan(ctx context.Context, file *text.File, span blocks.Range, maxLine int64, yield func(formats.Cells) error) (formats.Tally, error) {
	shape := text.TupleShape{Axes: []text.Axis{{Size: Limit(y.Rows), RowStep: 1}}, Base: 1, Separator: text.Blanks}
	if !y.Vector {
		shape.Axes = append(shape.Axes, text.Axis{Size: Limit(y.Cols), ColStep: 1})
	}
	if y.Pattern {
		shape.Valued = text.NoValue
	}
	if y.Band != nil {
		shape.Diagonals = &y.Band.Diagonals
	}
	return ScanTuples(ctx, file, span, maxLine, &shape, y.parse, yield)
}

// Parser reads the current line, whatever it holds.
type Parser func(*text.Lines) (cell blocks.Cell[float64], found bool, err error)

// Batches yields and tallies the cells that next reads, until it reads none.
func Batches(next func(dst []blocks.Cell[float64]) (int, error), yield func(formats.Cells) error) (tally formats.Tally, err error) {
	cells := batches.Get().(*batch)
	defer batches.Put(cells)
	for {
		n, err := next(cells[:])
		if err != nil || n == 0 {
			return tally, err
		}
		lastRow, lastCol := largest(cells[:n])
		tally = tally.Add(formats.Tally{Records: int64(n), Rows: lastRow + 1, Cols: lastCol + 1})
		if err := yield(cells[:n]); err != nil {
			return tally, err
		}
	}
}

// largest returns the largest indices. Inlined, it compiles to branches.
//
//go:noinline
func largest(cells []blocks.Cell[float64]) (row, col int64) {
	// Two at a time halve the wait for the largest so far.
	for i, j := 0, len(cells)-1; i <= j; i, j = i+1, j-1 {
		a, b := &cells[i], &cells[j]
		row, col = max(row, max(a.Row, b.Row)), max(col, max(a.Col, b.Col))
	}
	return row, col
}

// Limit returns the most that a dimension may be, whether it is declared or Unknown.
func Limit(declared int64) int64 {
	if declared == formats.Unknown {
		return blocks.MaxDimension
	}
	return declared
}

// fill reads cells until dst is full or the lines end, and returns their count.
func fill(dst []blocks.Cell[float64], lines *text.Lines, shape *text.TupleShape, parse Parser) (n int, err error) {
	for n < len(dst) && lines.More() {
		if taken := lines.Tuples(dst[n:], shape); taken > 0 {
			n += taken
			continue
		}
		cell, found, err := parse(lines)
		if err != nil {
			return 0, err
		}
		if found {
			dst[n] = cell
			n++
		}
		lines.Skip()
	}
	return n, lines.Err()
}

func (y Layout) parse(lines *text.Lines) (cell blocks.Cell[float64], found bool, err error) {
	var fields [3][]byte
	line := lines.Line()
	count := text.Fields(fields[:], line)
	if count == 0 || y.Placeholder && count == len(fields) && AllZero(fields[:]) {
		return cell, false, nil
	}
	if count != y.Fields() {
		return cell, false, lines.Expected(y.describe(), line)
	}
	if cell.Row, err = Index(lines, "row", fields[0], 1, y.Rows); err != nil {
		return cell, false, err
	}
	if !y.Vector {
		if cell.Col, err = Index(lines, "column", fields[1], 1, y.Cols); err != nil {
			return cell, false, err
		}
	}
	cell.Val = 1
	if !y.Pattern {
		if cell.Val, found = text.ParseFloat(fields[count-1]); !found {
			return cell, false, lines.Expected("a number", fields[count-1])
		}
	}
	if y.Band != nil && !y.Band.Diagonals.Contains(cell.Row-cell.Col) {
		if why := y.Band.Stray(cell); why != "" {
			return cell, false, lines.Errorf("%s %s", text.Quote(line), why)
		}
	}
	return cell, true, nil
}

// AllZero reports whether fields are those of SystemDS's line for no cells at all.
func AllZero(fields [][]byte) bool {
	for _, field := range fields {
		if n, ok := text.ParseWhole(field); !ok || n != 0 {
			return false
		}
	}
	return true
}

func (y Layout) describe() string {
	switch {
	case y.Vector && y.Pattern:
		return "an index alone, as this is a pattern"
	case y.Vector:
		return "an index and a value"
	case y.Pattern:
		return "a row and a column alone, as this is a pattern"
	}
	return "a row, a column and a value, separated by spaces"
}

// Index turns a field that counts from base into a 0-based index below declared,
// which may be formats.Unknown. The axis is a noun such as "row".
func Index(lines *text.Lines, axis string, field []byte, base, declared int64) (int64, error) {
	n, ok := text.ParseWhole(field)
	switch {
	case ok && n < base:
		return 0, lines.Errorf("%s %d does not exist: indices start at %d", axis, n, base)
	case !ok || n-base >= blocks.MaxDimension:
		return 0, lines.Expected(fmt.Sprintf("a %s number from %d to 2^62", axis, base), field)
	case n-base >= Limit(declared):
		return 0, lines.Errorf("%s %d is outside the declared %d %ss, which count from %d", axis, n, declared, axis, base)
	}
	return n - base, nil
}

// Recognize reports whether the start of a text looks like cells with values.
func Recognize(head []byte) (seen bool) {
	for line := range DataLines(head) {
		var fields [3][]byte
		count := text.Fields(fields[:], line)
		row, _ := text.ParseWhole(fields[0])
		col, _ := text.ParseWhole(fields[1])
		if _, seen = text.ParseFloat(fields[2]); !seen || count != len(fields) || row < 1 || col < 1 {
			return false
		}
	}
	return seen
}
