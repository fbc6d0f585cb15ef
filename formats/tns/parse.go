package tns

import (
	"fmt"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/internal/text"
	"github.com/mapmm/mapmm/internal/text/cells"
)

// tuple is a line taken apart: its indices as they are written, and its value's text.
type tuple struct {
	indices [ndarray.MaxDimensions]int64
	value   []byte
}

// parseTuple reads the current line, whatever it holds. Indices start at least.
func (y *layout) parseTuple(lines *text.Lines, least int64) (t tuple, found bool, err error) {
	var storage [ndarray.MaxDimensions + 1][]byte
	line, order := lines.Line(), len(y.sizes)
	fields := storage[:order+1]
	switch count := cells.Split(fields, line, y.separator); {
	case count == 0, count == len(fields) && y.placeholder && cells.AllZero(fields):
		return t, false, nil
	case count != len(fields):
		return t, false, lines.Expected(fmt.Sprintf("%d indices and a value", order), line)
	}
	for axis, field := range fields[:order] {
		n, ok := text.ParseWhole(field)
		if !ok || n < least || n > blocks.MaxDimension {
			return t, false, lines.Expected(fmt.Sprintf("an index from %d to 2^62 for dimension %d", least, axis+1), field)
		}
		t.indices[axis] = n
	}
	t.value = fields[order]
	return t, true, nil
}

// parseCell reads the current line as a cell of the unfolded tensor.
func (y *layout) parseCell(lines *text.Lines, shape *text.TupleShape) (cell blocks.Cell[float64], found bool, err error) {
	t, found, err := y.parseTuple(lines, shape.Base)
	if !found {
		return cell, false, err
	}
	for i, axis := range shape.Axes {
		index := t.indices[i] - shape.Base
		if index >= axis.Size {
			return cell, false, lines.Errorf("index %d is outside the declared size %d of dimension %d, which counts from %d", t.indices[i], axis.Size, i+1, shape.Base)
		}
		cell.Row, cell.Col = cell.Row+index*axis.RowStep, cell.Col+index*axis.ColStep
	}
	valueType := y.types.at(t.indices[1] - shape.Base)
	if cell.Val, found = valueType.parse(t.value); found {
		return cell, true, nil
	}
	if y.types == nil {
		return cell, false, lines.Expected("a number, or type=bool for true and false", t.value)
	}
	return cell, false, lines.Expected("a value of type "+valueType.names[0], t.value)
}
