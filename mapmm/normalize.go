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
// format, shard or piece knows of norms, and duplicates have been summed by then.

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
	raw, vector := in.dense, in.info.Vector
	if vector {
		raw = raw.T()
	}
	scaled := normalize.NewDense(ctx, raw, oriented(in.info, vector), in.norm, s.forScaling(in.info).Scratch)
	if in.dense, in.held = scaled.Matrix(), scaled; vector {
		in.dense = in.dense.T()
	}
}

// normalizeSparse replaces the matrix that was loaded.
func (in *input[T]) normalizeSparse(ctx context.Context, s *session, turned, wanted bool) (err error) {
	vector := in.info.Vector
	in.sparse, err = normalize.Sparse(ctx, in.sparse, oriented(in.info, vector), in.norm, turned != vector, wanted != vector, s.forScaling(in.info))
	return err
}

// Host is an opener in a process that divides its own memory. OpenRunner then
// scales the rows of operands in the host's resources, before any task runs.
type Host interface {
	formats.Opener
	Resources() reblock.Resources
}

func (s *session) forScaling(info formats.Info) reblock.Resources {
	if s.host != nil {
		return s.host.Resources()
	}
	return s.forReading(info)
}
