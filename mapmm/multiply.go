package mapmm

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/partition"
)

// Summary is what a finished product says of itself.
type Summary struct {
	Plan *Plan
	Report
	// A and B say how the operands were read, before any transpose.
	A, B    formats.Info
	Elapsed time.Duration
	// SpilledBytes is what this process wrote to its scratch folder.
	SpilledBytes int64
}

// Mul returns a × b, with the default options.
func Mul(ctx context.Context, a, b mat.Matrix) (*mat.Dense, error) {
	left, err := mem.Gonum(a)
	if err != nil {
		return nil, err
	}
	right, err := mem.Gonum(b)
	if err != nil {
		return nil, err
	}
	var product mem.DenseResult[float64]
	if _, err := Multiply(ctx, From(left), From(right), &product, Options{}); err != nil {
		return nil, err
	}
	return product.Cells.Gonum(), nil
}

// Multiply writes a × b to target. Sparse × sparse is sparse, and any other
// product is dense. A file appears whole or not at all. The operands stay open.
func Multiply(ctx context.Context, a, b Operand, target formats.Target, opts Options) (Summary, error) {
	s, valueType, err := begin(opts, a, b)
	if err != nil {
		return Summary{}, err
	}
	if valueType == blocks.Float32 {
		return multiply[float32](ctx, s, a, b, target)
	}
	return multiply[float64](ctx, s, a, b, target)
}

// Explain returns the plan that Multiply would follow. It reads an operand only
// if nothing else tells its shape.
func Explain(ctx context.Context, a, b Operand, opts Options) (*Plan, error) {
	s, valueType, err := begin(opts, a, b)
	if err != nil {
		return nil, err
	}
	if valueType == blocks.Float32 {
		return explain[float32](ctx, s, a, b)
	}
	return explain[float64](ctx, s, a, b)
}

// begin checks the arguments of a call and returns the type that it computes in.
func begin(opts Options, a, b Operand) (*session, blocks.Type, error) {
	if a.source == nil || b.source == nil {
		return nil, "", errNoOperand
	}
	if err := cmp.Or(a.norm.Validate(), b.norm.Validate()); err != nil {
		return nil, "", err
	}
	s, err := newSession(opts)
	return s, opts.resultType(a.source.Info().Type, b.source.Info().Type), err
}

// start gives a product to the executor that the options name, or else to this process.
func start[T blocks.Float](ctx context.Context, s *session, a, b Operand) (in *operands[T], run Execution, err error) {
	in = newOperands[T](a, b)
	if s.Executor == nil {
		return in, local[T]{s, in}, nil
	}
	run, err = s.Executor.Start(ctx, Product{A: a, B: b, Type: blocks.TypeOf[T](), Repeats: s.repeats, Threads: s.Threads, Memory: s.Memory, Scratch: s.scratch, ScratchDir: s.Scratch})
	return in, run, err
}

func explain[T blocks.Float](ctx context.Context, s *session, a, b Operand) (*Plan, error) {
	in, run, err := start[T](ctx, s, a, b)
	if err != nil {
		return nil, err
	}
	defer run.Close()
	return in.plan(ctx, s, run)
}

func multiply[T blocks.Float](ctx context.Context, s *session, a, b Operand, target formats.Target) (Summary, error) {
	began := time.Now()
	in, run, err := start[T](ctx, s, a, b)
	if err != nil {
		return Summary{}, err
	}
	defer run.Close()
	done, err := in.multiply(ctx, s, run, target)
	done.Elapsed = time.Since(began)
	return done, err
}

func (in *operands[T]) multiply(ctx context.Context, s *session, run Execution, target formats.Target) (Summary, error) {
	began := time.Now()
	plan, err := in.plan(ctx, s, run)
	if err == nil && plan.Steps.PickRight {
		// That is slow if the entries are many more than a file claims, so they are counted first.
		if err = in.load(ctx, s, run, func(info formats.Info) bool { return info.Sparse }); err == nil {
			plan, err = in.plan(ctx, s, run)
		}
	}
	if err != nil {
		return Summary{}, err
	}
	in.a.groups = plan.groupBands(in.a.bands, s.forReading(in.a.info))
	in.a.scattered, in.b.scattered = plan.Steps.Scatter && !plan.Swapped, plan.Steps.Scatter && plan.Swapped
	header, err := in.labeled(ctx, plan.Header())
	if err != nil {
		return Summary{}, err
	}
	out, err := newOutput[T](s, target, header)
	if err != nil {
		return Summary{}, err
	}
	defer out.close()
	plan.Cut.BestFirst = formats.WantsBestFirst(out.sink)
	if out.memory != nil && (in.a.overlaps(out.memory.Cells()) || in.b.overlaps(out.memory.Cells())) {
		return Summary{}, errors.New("the result shares its memory with an operand")
	}
	if err := in.load(ctx, s, run, func(formats.Info) bool { return true }); err != nil {
		return Summary{}, err
	}

	bytes := saturate.Add(plan.OperandBytes(partition.Left), plan.OperandBytes(partition.Right), plan.ResultBytes())
	counted := &countedOutput[T]{output: out, tasks: plan.Tasks, report: s.progress.stage(Multiplying, "", bytes)}
	report, err := run.Execute(ctx, plan, Destination{counted, target, out.sink})
	if err != nil {
		return Summary{}, err
	}
	if counted.done.Load() != plan.Tasks {
		return Summary{}, errors.New("the executor did not finish each task once")
	}
	if !s.repeats {
		run.Close()
	}
	if err := out.flush(ctx); err != nil {
		return Summary{}, err
	}
	if err := out.commit(ctx, in.verify); err != nil {
		return Summary{}, err
	}
	return Summary{Plan: plan, Report: report, A: in.a.info, B: in.b.info, Elapsed: time.Since(began), SpilledBytes: s.scratch.Spilled()}, nil
}

// countedOutput reports progress as tasks finish.
type countedOutput[T blocks.Float] struct {
	*output[T]
	tasks  int64
	done   atomic.Int64
	report func(done, total int64)
}

func (c *countedOutput[T]) Done(ctx context.Context, task Task) error {
	c.report(c.done.Add(1), c.tasks)
	return c.output.Done(ctx, task)
}

// overlaps reports whether the source lies in the same memory as cells.
func (in *input[T]) overlaps(cells blocks.Dense[T]) bool {
	return memory.Overlap(in.slice(), cells.Data)
}
