package shard

import (
	"context"
	"errors"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/partition"
)

// IsBestTurned reports whether a form of a source is best made from the other, which may be loaded already or wanted later.
func IsBestTurned(src formats.Source, norm formats.Norm, byColumns, hasOther, wantsOther bool) bool {
	_, compressed := src.(formats.CompressedSource)
	switch info := src.Info(); {
	case !info.Sparse:
		return false
	case byColumns && norm != "" && !info.Vector:
		return true // Rows are scaled while they are whole.
	case compressed:
		return false // Its arrays cost no more to read again than shards.
	}
	// A file is as a rule in the order of its rows, and then those are cheap to gather.
	return hasOther || byColumns && wantsOther
}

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
