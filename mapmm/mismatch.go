package mapmm

import (
	"context"

	"github.com/mapmm/mapmm/formats"
)

// refuseEarly fails if the inner dimensions are known to differ. It then only
// counts the rows of a table, for the message, where loading would parse them all.
func (in *operands[T]) refuseEarly(ctx context.Context) error {
	a, b := in.infos()
	if _, fits := innerOf(a, b); fits || a.Cols == formats.Unknown || b.Rows == formats.Unknown {
		return nil
	}
	a, err := in.a.counted(ctx)
	if err != nil {
		return err
	}
	if b, err = in.b.counted(ctx); err != nil || !shapeKnown(a) || !shapeKnown(b) {
		return err
	}
	_, err = conform(oriented(a, in.refA.Transposed), oriented(b, in.refB.Transposed))
	return err
}

// counted returns the Info of a source with its rows, if it can count them.
func (in *input[T]) counted(ctx context.Context) (info formats.Info, err error) {
	const splitSize = 8 * mib
	info = in.info
	if counter, ok := in.source.(formats.Counter); ok && info.Rows == formats.Unknown {
		_, info.Rows, err = counter.CountedSplits(ctx, splitSize)
	}
	return info, err
}
