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

// labels are the names of an operand's rows and columns, as it is multiplied.
type labels struct {
	formats.Labels
	source     string
	transposed bool
}

func labelsOf(ctx context.Context, source formats.Source, transposed bool) labels {
	l := labels{source: source.Info().Name, transposed: transposed}
	if labeled, ok := source.(formats.Labeled); ok {
		l.Labels = labeled.Labels(ctx)
	}
	if transposed {
		l.Rows, l.Cols = l.Cols, l.Rows
	}
	return l
}

// labeled checks the operands' names against each other, and returns the result's
// header with those that it inherits.
func (in *operands[T]) labeled(ctx context.Context, plan *Plan) (formats.Header, error) {
	a, b := labelsOf(ctx, in.a.source, in.refA.Transposed), labelsOf(ctx, in.b.source, in.refB.Transposed)
	// Matching rows with rows takes a pass over both files, and means little unless they are ids.
	rowsWithRows := a.transposed && !b.transposed
	if a.Cols != nil && b.Rows != nil && (!rowsWithRows || a.Carry && b.Carry) {
		if err := checkOrder(a, b); err != nil {
			return formats.Header{}, err
		}
	}
	if plan.IsOnePass() {
		a, b = labelsOf(ctx, in.a.source, !in.refA.Transposed), labels{}
	}
	return withLabels(plan.Header(), a, b), nil
}

// withLabels gives a result the row names of a and the column names of b.
func withLabels(h formats.Header, a, b labels) formats.Header {
	if a.Carry {
		h.Labels.Rows = exactly(h.Rows, a.Rows, a.source)
	}
	// A table's row labels that nobody chose may be any text, and take a pass to read.
	if b.Carry || !b.transposed {
		h.Labels.Cols = exactly(h.Cols, b.Cols, b.source)
	}
	h.Labels.Carry = b.Carry && b.Cols != nil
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
func checkOrder(a, b labels) error {
	next, stop := iter.Pull2(b.Rows.All)
	defer stop()
	var (
		seed            = maphash.MakeSeed()
		balance, number uint64
		firstDifference string
	)
	for left, errA := range a.Cols.All {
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
	if a.transposed && !b.transposed {
		advice = "put them in the same order"
	}
	return fmt.Errorf("the %s of %s and the %s of %s have the same names in another order: %s; %s",
		axis(!a.transposed), a.source, axis(b.transposed), b.source, firstDifference, advice)
}

func axis(columns bool) string {
	if columns {
		return "columns"
	}
	return "rows"
}
