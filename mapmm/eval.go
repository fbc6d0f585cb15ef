package mapmm

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/chain"
)

// Evaluation is how an expression was worked out.
type Evaluation struct {
	// Order is the expression with all its parentheses.
	Order Expression
	// Products are in the order in which they were made. X.T @ (X @ v) in one pass counts as one.
	Products []Subproduct
}

// Subproduct is a part of an expression, and the summary of its product. The counts run from the first product on.
type Subproduct struct {
	Expression Expression
	Summary
}

// Eval writes the value of an expression to target. All products are of one type, and a top-k
// or a threshold cuts only the last. The others wait in scratch, where they were computed.
// An operand is parsed once, however often it appears.
func Eval(ctx context.Context, e Expression, operands map[string]Operand, target formats.Target, opts Options) (Evaluation, error) {
	return evaluate(ctx, e, request{operands: operands, target: target}, opts)
}

// ExplainEval returns the plans that Eval would follow, if the entries of sparse products
// are as estimated. It reads an operand only if nothing else tells its shape.
func ExplainEval(ctx context.Context, e Expression, operands map[string]Operand, opts Options) (Evaluation, error) {
	return evaluate(ctx, e, request{operands: operands, onlyPlans: true}, opts)
}

type request struct {
	operands  map[string]Operand
	target    formats.Target
	onlyPlans bool
}

func evaluate(ctx context.Context, e Expression, r request, opts Options) (Evaluation, error) {
	ordered, err := e.Order(r.operands)
	if err != nil {
		return Evaluation{}, err
	}
	valueType := blocks.Float32
	for _, name := range e.Names() {
		operand := r.operands[name]
		valueType, err = opts.resultType(valueType, operand.source.Info().Type), cmp.Or(err, operand.norm.Validate())
	}
	opts.Type = valueType
	s, invalid := newSession(opts)
	if err = cmp.Or(invalid, err); err != nil {
		return Evaluation{}, err
	}
	work := evaluateAs[float64]
	if valueType == blocks.Float32 {
		work = evaluateAs[float32]
	}
	products, err := work(ctx, s, ordered.tree, r)
	return Evaluation{ordered, products}, err
}

// evaluation makes the products of an expression as one Series.
type evaluation[T blocks.Float] struct {
	request
	session *session
	root    *chain.Expr
	// options are those of the last product.
	options Options
	// in and run are set by the first product.
	in   *operands[T]
	run  Series
	done []Subproduct
}

func evaluateAs[T blocks.Float](ctx context.Context, s *session, root *chain.Expr, r request) ([]Subproduct, error) {
	v := &evaluation[T]{request: r, session: s, root: root, options: s.Options}
	_, err := v.valueOf(ctx, root)
	if v.run != nil {
		v.run.Close()
	}
	return v.done, err
}

// valueOf returns a factor, which the caller must free. The root goes to the target instead.
func (v *evaluation[T]) valueOf(ctx context.Context, e *chain.Expr) (value, error) {
	if e.Factors == nil {
		return value{Operand: operandOf(e, v.operands), leaf: e}, nil
	}
	if !v.isThereAndBack(e) {
		return v.withFactors(ctx, e, func(a, b value) (value, error) { return v.multiply(ctx, e, a, b, newPlan) })
	}
	return v.withFactors(ctx, e.Factors[1], func(x, b value) (value, error) {
		if product, err := v.multiply(ctx, e, x, b, planOnePass); err != nil || product.isMade {
			return product, err
		}
		between, err := v.multiply(ctx, e.Factors[1], x, b, newPlan)
		if err != nil {
			return value{}, err
		}
		defer between.free()
		return v.multiply(ctx, e, value{Operand: x.T()}, between, newPlan)
	})
}

// isThereAndBack reports whether a product has the form X.T @ (X @ b), and is best taken so.
func (v *evaluation[T]) isThereAndBack(e *chain.Expr) bool {
	left, right := e.Factors[0], e.Factors[1]
	if left.Factors != nil || right.Factors == nil || right.Factors[0].Factors != nil {
		return false
	}
	back, there := operandOf(left, v.operands), operandOf(right.Factors[0], v.operands)
	// In X @ (X.T @ (X @ b)) only one pair can share a pass, and a sparse X is as a rule stored by rows.
	if there.transposed && there.source.Info().Sparse && v.isThereAndBack(right) {
		return false
	}
	return back.SameMatrix(there) && back.transposed != there.transposed
}

func (v *evaluation[T]) withFactors(ctx context.Context, e *chain.Expr, use func(a, b value) (value, error)) (value, error) {
	a, err := v.valueOf(ctx, e.Factors[0])
	if err != nil {
		return value{}, err
	}
	defer a.free()
	b, err := v.valueOf(ctx, e.Factors[1])
	if err != nil {
		return value{}, err
	}
	defer b.free()
	return use(a, b)
}

// value is a leaf's operand, or else a product that was made.
type value struct {
	Operand
	leaf   *chain.Expr
	isMade bool
}

func (v value) free() {
	if v.isMade {
		_ = v.Close() // It is only scratch.
	}
}

// multiply makes the product e from a and b, unless the planner declines.
func (v *evaluation[T]) multiply(ctx context.Context, e *chain.Expr, a, b value, makePlan planner) (value, error) {
	s, began := v.session, time.Now()
	if s.Options = v.options; e != v.root {
		s.Options = v.options.uncut()
	}
	if err := v.next(ctx, a, b); err != nil {
		return value{}, err
	}
	plan, err := v.plan(ctx, makePlan)
	if plan == nil {
		return value{}, err
	}
	defer v.in.release()
	var product Operand
	var report Report
	switch info := plan.resultInfo(e.String()); {
	case v.onlyPlans:
		product = From(planned(info))
	case e == v.root:
		report, err = v.in.write(ctx, s, v.run, plan, Destination{Target: v.target})
	default:
		product, report, err = v.hold(ctx, plan, info)
	}
	if err != nil {
		return value{}, err
	}
	v.done = append(v.done, Subproduct{Expression{e}, v.in.summary(s, plan, report, began)})
	return value{Operand: product, isMade: true}, nil
}

// next gives the series the operands of a product. Those of the first are leaves.
func (v *evaluation[T]) next(ctx context.Context, a, b value) (err error) {
	if v.run != nil {
		v.in.release()
		v.in.set(a.Operand, b.Operand)
		return v.run.Next(a.Operand, b.Operand)
	}
	var later []Operand
	for _, leaf := range slices.DeleteFunc(v.root.Leaves(), func(leaf *chain.Expr) bool { return leaf == a.leaf || leaf == b.leaf }) {
		later = append(later, operandOf(leaf, v.operands))
	}
	v.in, v.run, err = startSeries[T](ctx, v.session, a.Operand, b.Operand, later...)
	return err
}

func (v *evaluation[T]) plan(ctx context.Context, makePlan planner) (*Plan, error) {
	if v.onlyPlans {
		return v.in.plan(ctx, v.session, v.run, makePlan)
	}
	return v.in.planToRun(ctx, v.session, v.run, makePlan)
}

func (v *evaluation[T]) hold(ctx context.Context, plan *Plan, info formats.Info) (Operand, Report, error) {
	names, err := v.in.resultLabels(ctx, plan)
	if err != nil {
		return Operand{}, Report{}, err
	}
	if err := v.in.loadAll(ctx, v.session, v.run); err != nil {
		return Operand{}, Report{}, err
	}
	source, report, err := v.run.Hold(ctx, plan, info, v.session.multiplying(plan))
	product := From(source)
	// A vector that was made as a row is read as a column.
	product.inherited = new(names.oriented(plan.a.Vector && !plan.b.Vector))
	return product, report, err
}

// planned is a product that is not made, and has only its description.
type planned formats.Info

func (p planned) Info() formats.Info { return formats.Info(p) }

func (planned) Verify() error { return nil }

func (planned) Close() error { return nil }
