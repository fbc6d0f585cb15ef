package mapmm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/partition"
)

// Kept is a left operand that is loaded once for many products. It is safe for
// concurrent use, and makes one product at a time.
type Kept struct {
	info formats.Info

	mu       sync.Mutex
	multiply func(ctx context.Context, b Operand, target formats.Target) (Summary, error)
	close    func()
}

// Keep reads a, and holds it until Close or the end of ctx: in memory as far as the
// cap allows and else in scratch, here or on the workers of opts.Executor. A file
// that needs no decoding may still be read in place, so a must stay open.
//
// All products have these options and one type, by default that of a.
func Keep(ctx context.Context, a Operand, opts Options) (*Kept, error) {
	s, valueType, err := begin(opts, a, a)
	if err != nil {
		return nil, err
	}
	if valueType == blocks.Float32 {
		return keep[float32](ctx, s, a)
	}
	return keep[float64](ctx, s, a)
}

func keep[T blocks.Float](life context.Context, s *session, a Operand) (*Kept, error) {
	in, run, err := startSeries[T](life, s, a, a, a)
	if err != nil {
		return nil, err
	}
	kept := in.a.origin()
	info, err := run.Load(life, partition.Left, in.refA.Transposed, s.reading(kept.info))
	if in.release(); err == nil && kept.sparse != nil {
		err = kept.makeResident(life, s)
	}
	if err != nil {
		run.Close()
		return nil, err
	}
	kept.settle(info)
	k := &Kept{info: oriented(kept.info, in.refA.Transposed), close: run.Close}
	k.multiply = func(ctx context.Context, b Operand, target formats.Target) (Summary, error) {
		if err := cmp.Or(context.Cause(life), b.norm.Validate()); err != nil {
			return Summary{}, err
		}
		if t := s.resultType(kept.info.Type, b.source.Info().Type); t != blocks.TypeOf[T]() {
			return Summary{}, fmt.Errorf("%s is kept as %s, and its product with %s would be %s; set Options.Type", k.info.Name, blocks.TypeOf[T](), b.source.Info().Name, t)
		}
		if err := run.Next(a, b); err != nil {
			return Summary{}, err
		}
		in.set(a, b)
		defer in.release()
		return in.multiply(ctx, s, run, Destination{Target: target, More: true})
	}
	return k, nil
}

// makeResident spares each product the decoding of a sparse matrix, if that leaves them half of the memory for work.
func (in *input[T]) makeResident(ctx context.Context, s *session) error {
	view := in.view()
	bytes := in.sparse.ResidentBytes(view.Rows)
	if bytes > s.budget.Work/2 {
		return nil
	}
	resident, err := in.sparse.Resident(ctx, blocks.Whole(view.Rows, view.Cols), s.copyThreads())
	if err != nil {
		return in.blame(err)
	}
	in.close()
	in.sparse, in.held = resident, resident
	s.setAside(bytes)
	return nil
}

// Info describes the operand as it is multiplied, with its shape settled.
func (k *Kept) Info() formats.Info { return k.info }

// Multiply writes the kept operand × b to target, with the bits that the function
// Multiply gives. On a cluster only b and the result travel, and the summary's counts
// run from Keep on. There, a product that fails once it has started ends the job.
func (k *Kept) Multiply(ctx context.Context, b Operand, target formats.Target) (Summary, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case b.source == nil:
		return Summary{}, errNoOperand
	case k.close == nil:
		return Summary{}, errors.New("the kept operand is closed")
	}
	return k.multiply(ctx, b, target)
}

// Close frees what is held, and leaves the operand open. It may be called again.
func (k *Kept) Close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.close != nil {
		k.close()
		k.close = nil
	}
}
