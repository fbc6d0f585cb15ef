package mapmm

import (
	"context"
	"errors"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/partition"
)

// input is an operand on its way to being read by box.
type input[T blocks.Float] struct {
	source formats.Source
	// info is the source's own, and is settled by load.
	info formats.Info

	// elsewhere, if it is set, reads the source in place of this process.
	elsewhere Execution

	// bands is set if the source was cut into them. If groups is too, tasks decode
	// those, and there is nothing to load.
	bands  *reblock.Bands
	groups []*reblock.Bands
	// scattered says that tasks want the opposite orientation to the kernels'.
	scattered bool

	loaded bool
	// transposed says that dense or sparse holds the transpose of the source.
	transposed bool
	dense      reblock.Dense[T]
	sparse     *reblock.Sparse[T]
}

func newInput[T blocks.Float](source formats.Source) *input[T] {
	return &input[T]{source: source, info: source.Info()}
}

// openInput returns the one operand of a call, which the session's executor, if any, will read.
func openInput[T blocks.Float](ctx context.Context, s *session, a Operand) (in *input[T], closeIt func(), err error) {
	in = newInput[T](a.source)
	if s.Executor == nil {
		return in, in.close, nil
	}
	if _, in.elsewhere, err = start[T](ctx, s, a, a); err != nil {
		return nil, nil, err
	}
	return in, func() {
		in.close()
		in.elsewhere.Close()
	}, nil
}

// readable returns what load has to read.
func (in *input[T]) readable(ctx context.Context, s *session, transposed bool) (formats.Source, error) {
	// The rows are not counted twice. Other sources have finer splits than bands.
	if in.bands != nil && in.source.Info().Rows == formats.Unknown {
		return in.bands, nil
	}
	if in.elsewhere == nil {
		return in.source, nil
	}
	if _, err := in.elsewhere.Load(ctx, partition.Left, transposed, s.reading(in.info)); err != nil {
		return nil, err
	}
	return in.elsewhere.Fetch(partition.Left)
}

// load makes the source, or its transpose, readable by box. It reblocks only
// what needs it, and only once.
func (in *input[T]) load(ctx context.Context, s *session, transposed bool) (err error) {
	transposed = transposed != in.scattered
	if in.loaded && in.transposed != transposed && !in.info.Sparse {
		in.dense, in.transposed = in.dense.T(), transposed
	}
	if in.groups != nil || in.loaded && in.transposed == transposed {
		return nil
	}
	in.close()
	source, err := in.readable(ctx, s, transposed)
	if err != nil {
		return err
	}
	var info formats.Info
	if in.info.Sparse {
		in.sparse, info, err = reblock.LoadSparse[T](ctx, source, transposed, s.forReading(in.info))
	} else if in.dense, info, err = reblock.LoadDense[T](ctx, source, s.forReading(in.info)); transposed {
		in.dense = in.dense.T()
	}
	if err != nil {
		return in.blame(err)
	}
	in.info, in.loaded, in.transposed = info, true, transposed
	return nil
}

// blame replaces an error by its cause if that is a source that has changed.
func (in *input[T]) blame(err error) error {
	if changed := in.source.Verify(); changed != nil && !errors.Is(err, context.Canceled) {
		return changed
	}
	return err
}

// view describes what load made.
func (in *input[T]) view() formats.Info { return oriented(in.info, in.transposed) }

// slice returns the cells of a source whose boxes are views that cost nothing, or else nil.
func (in *input[T]) slice() []T {
	dense, ok := in.source.(formats.DenseSource)
	if !ok {
		return nil
	}
	values, _ := dense.Dense()
	slice, _ := values.(formats.Slice[T])
	return slice
}

func (in *input[T]) isCompressed() bool {
	_, ok := in.source.(formats.CompressedSource)
	return ok
}

// close frees what load made, and leaves the source open. Nothing is lost if
// closing a scratch file fails.
func (in *input[T]) close() {
	switch {
	case !in.loaded:
	case in.sparse != nil:
		_ = in.sparse.Close()
	default:
		_ = in.dense.Close()
	}
	in.loaded = false
}
