package mapmm

import (
	"context"
	"errors"
	"io"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/partition"
)

// input is an operand on its way to being read by box.
type input[T blocks.Float] struct {
	source formats.Source
	norm   formats.Norm
	// info is the source's own, and is settled by load.
	info formats.Info

	// elsewhere, if it is set, reads the source in place of this process.
	elsewhere Execution

	// twin, if it is set, is the other operand, and the same matrix. Only that one reads it.
	twin *input[T]

	// bands is set if the source was cut into them. If groups is too, tasks decode
	// those, and there is nothing to load.
	bands  *reblock.Bands
	groups []*reblock.Bands
	// scattered says that tasks want the opposite orientation to the kernels'.
	scattered bool

	// transposed says that dense or sparse holds the transpose of the source.
	transposed bool
	dense      reblock.Dense[T]
	sparse     *reblock.Sparse[T]
	// held is what load made, until it is closed.
	held io.Closer
}

func newInput[T blocks.Float](source formats.Source, norm formats.Norm) *input[T] {
	in := &input[T]{source: source, norm: norm}
	in.settle(source.Info())
	return in
}

// openInput returns the one operand of a call, which the session's executor, if any, will read.
func openInput[T blocks.Float](ctx context.Context, s *session, a Operand) (in *input[T], closeIt func(), err error) {
	in = newInput[T](a.source, a.norm)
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
func (in *input[T]) load(ctx context.Context, s *session, transposed bool) error {
	transposed = transposed != in.scattered
	if in.held != nil && in.transposed != transposed && !in.info.Sparse {
		in.dense, in.transposed = in.dense.T(), transposed
	}
	if in.groups != nil || in.held != nil && in.transposed == transposed {
		return nil
	}
	switch in.close(); {
	case in.twin != nil && !in.info.Sparse:
		return in.shareDense(ctx, s, transposed)
	case in.twin != nil && in.twin.held != nil && in.twin.transposed != transposed && !in.isUnreadCompressed():
		return in.turnSparse(ctx, s)
	}
	turned := in.readsTurned(transposed)
	source, err := in.readable(ctx, s, turned)
	if err != nil {
		return err
	}
	if in.info.Sparse {
		err = in.loadSparse(ctx, s, source, turned, transposed)
	} else {
		err = in.loadDense(ctx, s, source, transposed)
	}
	if err != nil {
		return in.blame(err)
	}
	in.transposed = transposed
	return nil
}

// shareDense makes a view of what the twin has loaded.
func (in *input[T]) shareDense(ctx context.Context, s *session, transposed bool) error {
	twin := in.twin
	if err := twin.load(ctx, s, twin.transposed); err != nil {
		return err
	}
	in.info, in.dense, in.transposed, in.held = twin.info, twin.dense, twin.transposed, twin.dense.Borrowed()
	return in.load(ctx, s, transposed)
}

// turnSparse sorts what the twin has loaded the other way round, which spares parsing it again.
func (in *input[T]) turnSparse(ctx context.Context, s *session) error {
	twin := in.twin
	sparse, _, err := reblock.LoadSparse[T](ctx, twin.sparse.Scanner(twin.view()), true, s.forReading(twin.info))
	if err != nil {
		return twin.blame(err)
	}
	in.info, in.sparse, in.transposed, in.held = twin.info, sparse, !twin.transposed, sparse
	return nil
}

func (in *input[T]) loadDense(ctx context.Context, s *session, source formats.Source, transposed bool) error {
	dense, info, err := reblock.LoadDense[T](ctx, source, s.forReading(in.info))
	if err != nil {
		return err
	}
	in.settle(info)
	if in.dense, in.held = dense, dense; in.norm != "" {
		in.normalizeDense(ctx, s)
	}
	if transposed {
		in.dense = in.dense.T()
	}
	return nil
}

func (in *input[T]) loadSparse(ctx context.Context, s *session, source formats.Source, turned, transposed bool) error {
	sparse, info, err := reblock.LoadSparse[T](ctx, source, turned, s.forReading(in.info))
	if err != nil {
		return err
	}
	in.settle(info)
	if in.sparse = sparse; in.norm != "" {
		if err := in.normalizeSparse(ctx, s, turned, transposed); err != nil {
			return err
		}
	}
	in.held = in.sparse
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

// slice returns the cells of a source that lies in memory, or else nil.
func (in *input[T]) slice() []T {
	dense, ok := in.source.(formats.DenseSource)
	if !ok {
		return nil
	}
	values, _ := dense.Dense()
	slice, _ := values.(formats.Slice[T])
	return slice
}

// isInMemory reports whether boxes are views that cost nothing.
func (in *input[T]) isInMemory() bool { return in.slice() != nil && in.norm == "" }

// isUnreadCompressed reports whether the source's own arrays can be read in place, and nothing was made of them yet.
func (in *input[T]) isUnreadCompressed() bool {
	_, ok := in.source.(formats.CompressedSource)
	return ok && in.norm == "" && in.held == nil
}

// close frees what load made, and leaves the source open. Nothing is lost if
// closing a scratch file fails.
func (in *input[T]) close() {
	if in.held != nil {
		_ = in.held.Close()
	}
	in.held = nil
}
