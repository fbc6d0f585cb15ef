// Package cells owns text that lists one cell on each line, as a 1-based row
// and column and a value: the body of both MatrixMarket and SystemDS text files.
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
	lines := file.Lines(ctx, span, maxLine)
	defer lines.Close()
	cells := batches.Get().(*batch)
	defer batches.Put(cells)
	shape := text.CellShape{Rows: limit(y.Rows), Cols: limit(y.Cols), Pattern: y.Pattern, Diagonals: Everywhere}
	if y.Band != nil {
		shape.Diagonals = y.Band.Diagonals
	}

	var tally formats.Tally
	for {
		n, err := y.fill(cells[:], lines, &shape)
		if err != nil || n == 0 {
			return tally, err
		}
		lastRow, lastCol := int64(0), int64(0)
		for i := range cells[:n] {
			lastRow, lastCol = max(lastRow, cells[i].Row), max(lastCol, cells[i].Col)
		}
		tally = tally.Add(formats.Tally{Records: int64(n), Rows: lastRow + 1, Cols: lastCol + 1})
		if err := yield(cells[:n]); err != nil {
			return tally, err
		}
	}
}

func limit(declared int64) int64 {
	if declared == formats.Unknown {
		return blocks.MaxDimension
	}
	return declared
}

// fill reads cells until dst is full or the lines end, and returns their count.
func (y Layout) fill(dst []blocks.Cell[float64], lines *text.Lines, shape *text.CellShape) (n int, err error) {
	for n < len(dst) && lines.More() {
		if !y.Vector {
			if taken := lines.Cells(dst[n:], shape); taken > 0 {
				n += taken
				continue
			}
		}
		cell, found, err := y.parse(lines)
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

// parse reads the current line, whatever it holds.
func (y Layout) parse(lines *text.Lines) (cell blocks.Cell[float64], found bool, err error) {
	var fields [3][]byte
	line := lines.Line()
	count := text.Fields(fields[:], line)
	if count == 0 || y.Placeholder && count == len(fields) && allZero(fields[:]) {
		return cell, false, nil
	}
	if count != y.Fields() {
		return cell, false, lines.Expected(y.describe(), line)
	}
	if cell.Row, err = index(lines, "row", fields[0], y.Rows); err != nil {
		return cell, false, err
	}
	if !y.Vector {
		if cell.Col, err = index(lines, "column", fields[1], y.Cols); err != nil {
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

func allZero(fields [][]byte) bool {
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

// index turns a 1-based field into a 0-based index.
func index(lines *text.Lines, axis string, field []byte, declared int64) (int64, error) {
	n, ok := text.ParseWhole(field)
	switch {
	case !ok || n > blocks.MaxDimension:
		return 0, lines.Expected(fmt.Sprintf("a %s number from 1 to 2^62", axis), field)
	case n < 1:
		return 0, lines.Errorf("%s %d does not exist: indices start at 1", axis, n)
	case n > limit(declared):
		return 0, lines.Errorf("%s %d is outside the declared %d %ss", axis, n, declared, axis)
	}
	return n - 1, nil
}

// Recognize reports whether the start of a text looks like cells with values.
func Recognize(head []byte) bool {
	seen := false
	for {
		line, length := text.CutLine(head)
		if length == len(line) {
			return seen
		}
		head = head[length:]
		var fields [3][]byte
		count := text.Fields(fields[:], line)
		if count == 0 {
			continue
		}
		row, _ := text.ParseWhole(fields[0])
		col, _ := text.ParseWhole(fields[1])
		if _, seen = text.ParseFloat(fields[2]); !seen || count != len(fields) || row < 1 || col < 1 {
			return false
		}
	}
}
