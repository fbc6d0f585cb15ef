package mapmm

import (
	"cmp"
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
	// inherited, if it is set, stands for the source's labels.
	inherited *labels

	// elsewhere, if it is set, reads the source in place of this process.
	elsewhere Execution

	// twin, if it is set, is the same matrix: the other operand, or one that is kept. Only that one parses it.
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
	if in.close(); in.twin != nil {
		if done, err := in.loadFromTwin(ctx, s, transposed); done || err != nil {
			return err
		}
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

// loadFromTwin borrows what the twin has loaded or, if that is sparse and the other way
// round, sorts it anew. It leaves that to load if the source's own arrays serve as well.
func (in *input[T]) loadFromTwin(ctx context.Context, s *session, transposed bool) (done bool, err error) {
	twin := in.twin
	if twin.held == nil {
		if err := twin.load(ctx, s, transposed); err != nil {
			return false, err
		}
	}
	switch {
	case !twin.info.Sparse:
		if in.dense = twin.dense.Borrowed(); twin.transposed != transposed {
			in.dense = in.dense.T()
		}
		in.held = in.dense
	case twin.transposed == transposed:
		in.sparse = twin.sparse.Borrowed()
		in.held = in.sparse
	case in.isUnreadCompressed():
		return false, nil
	default:
		if in.sparse, _, err = reblock.LoadSparse[T](ctx, twin.sparse.Scanner(twin.view()), true, s.forReading(twin.info)); err != nil {
			return false, twin.blame(err)
		}
		in.held = in.sparse
	}
	in.info, in.transposed = twin.info, transposed
	return true, nil
}

// origin returns the input that parses the matrix.
func (in *input[T]) origin() *input[T] { return cmp.Or(in.twin, in) }

// isLateral reports whether a sparse matrix would need a sort to be read as it is wanted, and none to be read the other way.
func (in *input[T]) isLateral(transposed bool) bool {
	if origin := in.origin(); origin.held != nil {
		return in.info.Sparse && in.held == nil && origin.transposed != transposed
	}
	return in.isUnreadCompressed()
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
