package tns

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/formats/mtd"
	"github.com/mapmm/mapmm/internal/text"
	"github.com/mapmm/mapmm/internal/text/cells"
)

// headerLines is the length of the header that ParTI and MLIR put first: the
// number of dimensions, perhaps with that of entries, and then the dimensions.
const headerLines = 2

// layout is what is known before a pass over the text. Any number in it but mode
// may be formats.Unknown.
type layout struct {
	sizes ndarray.Shape
	// mode is the 0-based dimension that goes in the rows.
	mode int
	// cols is the width that the option gives to the matrix.
	cols          int64
	base, entries int64
	separator     text.Separator
	types         valueTypes
	// placeholder lets through a line of zeros, SystemDS's empty tensor.
	placeholder bool
}

// decide fills the layout, and returns the offset after the header, if there is one.
func (y *layout) decide(first []cells.Line, meta *mtd.Metadata, opts formats.Options) (start int64, err error) {
	*y = layout{entries: formats.Unknown, separator: text.Blanks}
	if y.readHeader(first) {
		start, first = first[headerLines-1].Next, first[headerLines:]
	}
	if spelled, given := opts["shape"]; given {
		if y.sizes, err = parseShape(spelled); err != nil {
			return 0, err
		}
	}
	if err := y.countDimensions(first); err != nil {
		return 0, err
	}
	if y.base, err = cells.Base(opts); err != nil {
		return 0, err
	}
	if y.mode, err = y.sizes.Mode(opts); err != nil {
		return 0, err
	}
	typeNames, given := opts["type"]
	if meta != nil && (meta.Format == "" || meta.Format == mtd.Text) {
		y.follow(meta)
		if !given {
			typeNames = cmp.Or(meta.Schema, meta.ValueType)
		}
	}
	if typeNames != "" || given {
		if y.types, err = parseTypes(typeNames); err != nil {
			return 0, err
		}
	}
	return start, y.declareMatrix(opts)
}

// readHeader reports whether the first lines are a header. They could not be
// cells, as they differ in length.
func (y *layout) readHeader(first []cells.Line) bool {
	if len(first) <= headerLines {
		return false
	}
	counts, sizes := wholeNumbers(first[0].Text), wholeNumbers(first[1].Text)
	if len(counts) == 0 || len(counts) > 2 || counts[0] != int64(len(sizes)) || text.Fields(nil, first[2].Text) != len(sizes)+1 || len(sizes) == 0 {
		return false
	}
	if y.sizes = sizes; len(counts) == 2 {
		y.entries = counts[1]
	}
	return true
}

// wholeNumbers returns the fields of a line, if all could be dimensions.
func wholeNumbers(line []byte) (numbers []int64) {
	var fields [ndarray.MaxDimensions][]byte
	count := text.Fields(fields[:], line)
	if count > len(fields) {
		return nil
	}
	for _, field := range fields[:count] {
		n, ok := text.ParseWhole(field)
		if !ok || n < 0 || n > blocks.MaxDimension {
			return nil
		}
		numbers = append(numbers, n)
	}
	return numbers
}

func parseShape(spelled string) (ndarray.Shape, error) {
	sizes := wholeNumbers([]byte(strings.NewReplacer("x", " ", ",", " ").Replace(spelled)))
	if sizes == nil {
		return nil, fmt.Errorf("option shape=%s must be up to %d whole numbers from 0 to 2^62, such as 2x3x4", spelled, ndarray.MaxDimensions)
	}
	return sizes, nil
}

// countDimensions takes the number of dimensions from the first cell, unless it is declared.
func (y *layout) countDimensions(first []cells.Line) error {
	if len(first) > 0 {
		y.separator = cells.SeparatorOf(first[0].Text)
	}
	switch {
	case y.sizes != nil:
		return nil
	case len(first) == 0:
		return errors.New("it has no cells; if it is a tensor of zeros, give its dimensions with shape=")
	}
	switch order := cells.Split(nil, first[0].Text, y.separator) - 1; {
	case order < 1:
		return fmt.Errorf("expected indices and a value on its first line, found %s", text.Quote(first[0].Text))
	case order > ndarray.MaxDimensions:
		return fmt.Errorf("its first line has %d indices, and the limit is %d dimensions", order, ndarray.MaxDimensions)
	default:
		y.sizes = slices.Repeat([]int64{formats.Unknown}, order)
		return nil
	}
}

// follow applies SystemDS's metadata, which knows only the first two dimensions.
func (y *layout) follow(meta *mtd.Metadata) {
	for axis, size := range []int64{meta.Rows, meta.Cols} {
		if axis < len(y.sizes) && y.sizes[axis] == formats.Unknown {
			y.sizes[axis] = size
		}
	}
	if y.base == formats.Unknown {
		y.base = 1
	}
	y.placeholder = y.base == 1
}

// declareMatrix applies rows= and cols=, which are about the unfolded tensor.
func (y *layout) declareMatrix(opts formats.Options) error {
	rows, err := opts.Count("rows")
	if err != nil {
		return err
	}
	if rows != formats.Unknown {
		y.sizes[y.mode] = rows
	}
	if y.cols, err = opts.Count("cols"); err != nil {
		return err
	}
	switch {
	case y.cols == formats.Unknown:
	case len(y.sizes) == 1 && y.cols != 1:
		return fmt.Errorf("it has one dimension, so it cannot have cols=%d", y.cols)
	case len(y.sizes) == 2:
		y.sizes[1-y.mode] = y.cols
	}
	if n := int64(len(y.types)); n > 1 {
		if len(y.sizes) < 2 || y.sizes[1] != formats.Unknown && y.sizes[1] != n {
			return fmt.Errorf("it is given %d types, but needs one, or one for each index of its second dimension", n)
		}
		y.sizes[1] = n
	}
	return nil
}

// Recognize reports whether the start of a text looks like cells with three or more indices.
func Recognize(head []byte) bool {
	order := 0
	for line := range cells.DataLines(head) {
		var fields [ndarray.MaxDimensions + 1][]byte
		count := text.Fields(fields[:], line)
		if order = cmp.Or(order, count-1); count != order+1 || order < 3 || count > len(fields) {
			return false
		}
		for _, field := range fields[:order] {
			if n, ok := text.ParseWhole(field); !ok || n < 0 {
				return false
			}
		}
	}
	return order > 0
}
