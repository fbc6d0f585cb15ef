package mapmm

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"iter"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text"
)

// axis is the names, if any, along one side of a matrix.
type axis struct {
	*formats.Names
	source string
	// isRows says that they name the source's rows, and carry that its user asked for ids.
	isRows, carry bool
}

// labels are the names of an operand's rows and columns.
type labels struct{ rows, cols axis }

func labelsOf(ctx context.Context, source formats.Source) labels {
	var own formats.Labels
	if labeled, ok := source.(formats.Labeled); ok {
		own = labeled.Labels(ctx)
	}
	name := source.Info().Name
	return labels{axis{own.Rows, name, true, own.Carry}, axis{own.Cols, name, false, own.Carry}}
}

func (l labels) oriented(transposed bool) labels {
	if transposed {
		return labels{l.cols, l.rows}
	}
	return l
}

func (in *input[T]) labels(ctx context.Context, transposed bool) labels {
	if in.inherited != nil {
		return in.inherited.oriented(transposed)
	}
	return labelsOf(ctx, in.source).oriented(transposed)
}

// resultLabels checks the operands' names against each other, and returns those that the result inherits.
func (in *operands[T]) resultLabels(ctx context.Context, plan *Plan) (labels, error) {
	a, b := in.a.labels(ctx, in.refA.Transposed), in.b.labels(ctx, in.refB.Transposed)
	// Matching rows with rows takes a pass over both files, and means little unless they are ids.
	rowsWithRows := a.cols.isRows && b.rows.isRows
	if a.cols.Names != nil && b.rows.Names != nil && (!rowsWithRows || a.cols.carry && b.rows.carry) {
		if err := checkOrder(a.cols, b.rows); err != nil {
			return labels{}, err
		}
	}
	return labels{a.oriented(plan.IsOnePass()).rows, b.cols}, nil
}

// withLabels gives a result those of its names that its user would expect.
func withLabels(h formats.Header, l labels) formats.Header {
	if l.rows.carry {
		h.Labels.Rows = exactly(h.Rows, l.rows.Names, l.rows.source)
	}
	// A table's row labels that nobody chose may be any text, and take a pass to read.
	if l.cols.carry || !l.cols.isRows {
		h.Labels.Cols = exactly(h.Cols, l.cols.Names, l.cols.source)
	}
	h.Labels.Carry = l.cols.carry && l.cols.Names != nil
	return h
}

// exactly spares sinks the counting: its names are as many as wanted, or end in an error.
func exactly(wanted int64, names *formats.Names, source string) *formats.Names {
	if names == nil {
		return nil
	}
	return &formats.Names{Title: names.Title, All: func(yield func([]byte, error) bool) {
		var count int64
		for name, err := range names.All {
			if count++; err == nil && count > wanted {
				break
			}
			if !yield(name, err) || err != nil {
				return
			}
		}
		if count != wanted {
			yield(nil, fmt.Errorf("%s does not have one name for each of its %d rows or columns", source, wanted))
		}
	}}
}

// checkOrder fails if the inner dimension has the same names on both sides, but
// in another order. Sums of hashes compare the two sets in flat memory.
func checkOrder(a, b axis) error {
	next, stop := iter.Pull2(b.All)
	defer stop()
	var (
		seed            = maphash.MakeSeed()
		balance, number uint64
		firstDifference string
	)
	for left, errA := range a.All {
		right, errB, more := next()
		if err := cmp.Or(errA, errB); err != nil || !more {
			return err
		}
		if number++; bytes.Equal(left, right) {
			continue
		}
		balance += maphash.Bytes(seed, left) - maphash.Bytes(seed, right)
		if firstDifference == "" {
			firstDifference = fmt.Sprintf("number %d is %s in the first and %s in the second", number, text.Quote(left), text.Quote(right))
		}
	}
	if firstDifference == "" || balance != 0 {
		return nil
	}
	advice := "put them in the same order, or list the columns in the other's order with columns="
	if a.isRows && b.isRows {
		advice = "put them in the same order"
	}
	return fmt.Errorf("the %s of %s and the %s of %s have the same names in another order: %s; %s",
		a.kind(), a.source, b.kind(), b.source, firstDifference, advice)
}

func (a axis) kind() string {
	if a.isRows {
		return "rows"
	}
	return "columns"
}
