package mapmm

import (
	"context"
	"fmt"
	"slices"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/normalize"
	"github.com/mapmm/mapmm/internal/reblock"
)

// An operand's rows are scaled last, by whichever process reads it by box. So no
// format or piece knows of norms, and duplicates have been summed by then.

// settle takes a description of the source, and adds to it how its rows are scaled.
func (in *input[T]) settle(info formats.Info) {
	if in.norm != "" {
		if note := fmt.Sprintf("normalized by %s", in.norm); !slices.Contains(info.Notes, note) {
			info.Notes = append(slices.Clip(info.Notes), note)
		}
	}
	in.info = info
}

// readsTurned reports whether load has to read the transpose of a sparse source.
// Rows are scaled by rows, and a vector, which is given as a column, is one row.
func (in *input[T]) readsTurned(wanted bool) bool {
	if _, fixed := in.source.(reblock.PreparedSparse[T]); in.norm == "" || fixed {
		return wanted
	}
	return in.info.Vector
}

// normalizeDense scales the matrix that was loaded, which is not yet transposed.
func (in *input[T]) normalizeDense(ctx context.Context, s *session) {
	scaled := normalize.NewDense(ctx, in.dense, in.info, in.norm, s.scratch)
	in.dense, in.held = scaled.Matrix(), scaled
}

// normalizeSparse replaces the matrix that was loaded.
func (in *input[T]) normalizeSparse(ctx context.Context, s *session, turned, wanted bool) (err error) {
	in.sparse, err = normalize.Sparse(ctx, in.sparse, in.info, in.norm, turned, wanted, s.forReading(in.info))
	return err
}
