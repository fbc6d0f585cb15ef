package shard

import (
	"context"
	"errors"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/partition"
)

// Turn holds some rows of a sparse operand that was made from l as a shard of the other form.
func Turn(ctx context.Context, from Operand, l Layout, rows blocks.Range, res reblock.Resources) (Held, error) {
	var scanner formats.Scanner
	switch from := from.(type) {
	case sparseOperand[float32]:
		scanner = from.entries.Scanner(l.bandInfo())
	case sparseOperand[float64]:
		scanner = from.entries.Scanner(l.bandInfo())
	default:
		return nil, errors.New("only a sparse operand can be turned")
	}
	splits := []partition.Split{{Span: rows.Intersect(l.Whole().Rows)}}
	held, _, err := Load(ctx, SomeSplits(scanner, splits), Form{l.Type, true}, res)
	return held, err
}
