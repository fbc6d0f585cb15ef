package csv

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/columns"
	"github.com/mapmm/mapmm/internal/text"
)

// chooseColumns settles which columns are the matrix.
func (y *layout) chooseColumns(ctx context.Context, file *text.File, votes []vote) (err error) {
	y.columns = make([]columns.Column, len(votes))
	for i, v := range votes {
		y.columns[i].Numeric = y.matrix || v.numeric()
	}
	if y.headers > 0 {
		err := y.readNames(ctx, file, y.headerAt, func(i int, name []byte) bool {
			y.columns[i].Name = string(name)
			return i+1 < len(y.columns)
		})
		if err != nil {
			return err
		}
		y.columns[0].Index = y.columns[0].Name == "" && y.width > 1 && slices.ContainsFunc(y.columns, func(c columns.Column) bool { return c.Name != "" })
	}
	if y.matrix {
		y.Options = y.KeepingIDs()
	}
	if y.selection, err = y.Select(y.columns); err != nil {
		return fmt.Errorf("%s, read as separated by %s: %w", file.Name(), separatorName(y.sep), err)
	}
	if y.width > maxJudged && y.listsColumns {
		return fmt.Errorf("%s has %d columns, and the limit for a list in columns= is %d", file.Name(), y.width, maxJudged)
	}
	y.startsWithText = !y.columns[0].Numeric
	y.values = len(y.selection.Values) + y.width - len(y.columns)
	if y.cols != formats.Unknown && y.cols != int64(y.values) {
		return fmt.Errorf("%s has %d columns of numbers, but cols=%d", file.Name(), y.values, y.cols)
	}

	inFile := slices.Sorted(slices.Values(y.selection.Values))
	y.runs = make([]int, len(y.columns)+1)
	y.runs[len(y.columns)] = y.width - len(y.columns)
	for _, i := range slices.Backward(inFile) {
		y.runs[i] = y.runs[i+1] + 1
	}
	if !slices.IsSorted(y.selection.Values) {
		for _, i := range y.selection.Values {
			at, _ := slices.BinarySearch(inFile, i)
			y.order = append(y.order, at)
		}
	}
	return nil
}

// run returns how many values follow each other from column i on.
func (y *layout) run(i int) int {
	if i < len(y.runs) {
		return y.runs[i]
	}
	return y.width - i
}

// readNames gives use the names in the header at an offset, for as long as it returns true.
func (y *layout) readNames(ctx context.Context, file *text.File, at int64, use func(column int, name []byte) bool) error {
	file = file.From(at)
	r := y.read(ctx, file, file.Span(), text.MaxLine)
	defer r.Close()
	column := 0
	if y.shifted {
		column = 1
	}
	for name, ok := r.next(); ok && column < y.width; name, ok = r.next() {
		if r.cellAt == at && !r.quoted && len(name) > 1 {
			name = bytes.TrimPrefix(name, []byte("#"))
		}
		if r.Offset()-at > text.MaxHeader {
			return faultAt(at, "the header is longer than the limit of %d MiB", text.MaxHeader>>20)
		}
		if !use(column, name) {
			break
		}
		column++
	}
	return r.err()
}

func (y *layout) columnName(i int) string {
	if i < len(y.columns) && y.columns[i].Name != "" {
		return fmt.Sprintf("column %d (%s)", i+1, text.Quote([]byte(y.columns[i].Name)))
	}
	return fmt.Sprintf("column %d", i+1)
}
