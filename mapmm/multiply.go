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
// if nothing else tells its shape, or the size of its sparse Gram matrix.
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
func start[T blocks.Float](ctx context.Context, s *session, a, b Operand, later ...Operand) (in *operands[T], run Execution, err error) {
	in = newOperands[T](a, b, later...)
	if s.Executor == nil {
		return in, local[T]{s, in}, nil
	}
	run, err = s.Executor.Start(ctx, Product{A: a, B: b, Type: blocks.TypeOf[T](), Later: later, Threads: s.Threads, Memory: s.Memory, Scratch: s.scratch, ScratchDir: s.Scratch})
	return in, run, err
}

// startSeries is start for the first of several products.
func startSeries[T blocks.Float](ctx context.Context, s *session, a, b Operand, later ...Operand) (*operands[T], Series, error) {
	in, run, err := start[T](ctx, s, a, b, later...)
	if err != nil {
		return nil, nil, err
	}
	series, ok := run.(Series)
	if !ok {
		run.Close()
		return nil, nil, errors.New("the executor cannot make several products in one job")
	}
	return in, series, nil
}

func explain[T blocks.Float](ctx context.Context, s *session, a, b Operand) (*Plan, error) {
	in, run, err := start[T](ctx, s, a, b)
	if err != nil {
		return nil, err
	}
	defer run.Close()
	return in.plan(ctx, s, run, newPlan)
}

func multiply[T blocks.Float](ctx context.Context, s *session, a, b Operand, target formats.Target) (Summary, error) {
	began := time.Now()
	in, run, err := start[T](ctx, s, a, b)
	if err != nil {
		return Summary{}, err
	}
	defer run.Close()
	done, err := in.multiply(ctx, s, run, Destination{Target: target})
	done.Elapsed = time.Since(began)
	return done, err
}

func (in *operands[T]) multiply(ctx context.Context, s *session, run Execution, to Destination) (Summary, error) {
	began := time.Now()
	plan, err := in.planToRun(ctx, s, run, newPlan)
	if err != nil {
		return Summary{}, err
	}
	report, err := in.write(ctx, s, run, plan, to)
	if err != nil {
		return Summary{}, err
	}
	return in.summary(s, plan, report, began), nil
}

func (in *operands[T]) summary(s *session, plan *Plan, report Report, began time.Time) Summary {
	return Summary{Plan: plan, Report: report, A: in.a.info, B: in.b.info, Elapsed: time.Since(began), SpilledBytes: s.scratch.Spilled()}
}

// planToRun is plan, and also settles how the inputs are to be loaded.
func (in *operands[T]) planToRun(ctx context.Context, s *session, run Execution, makePlan planner) (*Plan, error) {
	plan, err := in.plan(ctx, s, run, makePlan)
	if plan != nil && plan.Steps.PickRight {
		// That is slow if the entries are many more than a file claims, so they are counted first.
		if err := in.load(ctx, s, run, func(info formats.Info) bool { return info.Sparse }); err != nil {
			return nil, err
		}
		plan, err = in.plan(ctx, s, run, makePlan)
	}
	if plan != nil {
		in.a.groups = plan.groupBands(in.a.bands, s.forReading(in.a.info))
		in.a.scattered, in.b.scattered = plan.Steps.Scatter && !plan.Swapped, plan.Steps.Scatter && plan.Swapped
	}
	return plan, err
}

// write runs a plan, and commits its result to the destination's Target.
func (in *operands[T]) write(ctx context.Context, s *session, run Execution, plan *Plan, to Destination) (Report, error) {
	names, err := in.resultLabels(ctx, plan)
	if err != nil {
		return Report{}, err
	}
	out, err := newOutput[T](s, to.Target, withLabels(plan.Header(), names))
	if err != nil {
		return Report{}, err
	}
	defer out.close()
	if out.pieces != nil && s.Executor == nil {
		out.pieces.budget += plan.tiles.extraQueue
	}
	plan.Cut.BestFirst = formats.WantsBestFirst(out.sink)
	if chunked, ok := out.sink.(formats.ChunkedSink); ok && s.Executor != nil {
		plan.alignTo(chunked.Chunk())
	}
	if out.memory != nil && (in.a.overlaps(out.memory.Cells()) || in.b.overlaps(out.memory.Cells())) {
		return Report{}, errors.New("the result shares its memory with an operand")
	}
	if err := in.loadAll(ctx, s, run); err != nil {
		return Report{}, err
	}

	counted := &countedOutput[T]{output: out, tasks: plan.Tasks, report: s.multiplying(plan)}
	completed, free := completing[T](plan, counted)
	defer free()
	to.Output, to.Sink = completed, out.sink
	report, err := run.Execute(ctx, plan, to)
	if err != nil {
		return Report{}, err
	}
	if counted.done.Load() != plan.Tasks {
		return Report{}, errors.New("the executor did not finish each task once")
	}
	if !to.More {
		run.Close()
	}
	if err := out.flush(ctx); err != nil {
		return Report{}, err
	}
	return report, out.commit(ctx, in.verify)
}

func (in *operands[T]) loadAll(ctx context.Context, s *session, run Execution) error {
	return in.load(ctx, s, run, func(formats.Info) bool { return true })
}

func (s *session) multiplying(plan *Plan) func(done, total int64) {
	return s.progress.stage(Multiplying, "", plan.Bytes())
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
