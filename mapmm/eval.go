package mapmm

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/chain"
	"github.com/mapmm/mapmm/internal/spill"
)

// Expression is a product of named operands, such as "X.T @ (X @ v)".
type Expression struct{ tree *chain.Expr }

// ParseExpression reads names, "@", ".T" and parentheses. There must be a product.
func ParseExpression(text string) (Expression, error) {
	tree, err := chain.Parse(text)
	if err == nil && tree.Factors == nil {
		err = errors.New(`the expression has no "@", so there is nothing to multiply`)
	}
	if err != nil {
		return Expression{}, err
	}
	return Expression{tree}, nil
}

// Names returns those of the operands, each once.
func (e Expression) Names() []string { return e.tree.Names() }

func (e Expression) String() string { return e.tree.String() }

// Order returns the expression with all the parentheses that Eval goes by. Its own
// stand, and the rest follow from shapes and entries alone. Nothing is read.
func (e Expression) Order(operands map[string]Operand) (Expression, error) {
	if e.tree == nil {
		return e, errors.New("the expression is empty")
	}
	for _, name := range e.Names() {
		if operands[name].source == nil {
			return e, fmt.Errorf("the expression's name %s has no operand", name)
		}
	}
	ordered := chain.Order(e.tree, func(name string) chain.Shape {
		info := operands[name].source.Info()
		info = oriented(info, operands[name].transposed && !info.Vector)
		return chain.Shape{Rows: float64(info.Rows), Cols: float64(info.Cols), Entries: float64(max(0, info.Entries)), Sparse: info.Sparse, Vector: info.Vector}
	})
	_, err := outline(ordered, operands)
	return Expression{ordered}, err
}

// outline describes a product as far as that is known, and fails if shapes that are known do not fit.
func outline(e *chain.Expr, operands map[string]Operand) (formats.Info, error) {
	if e.Factors == nil {
		operand := operandOf(e, operands)
		return oriented(operand.source.Info(), operand.transposed && !operand.source.Info().Vector), nil
	}
	a, errA := outline(e.Factors[0], operands)
	b, errB := outline(e.Factors[1], operands)
	if err := cmp.Or(errA, errB); err != nil {
		return a, err
	}
	if a = oriented(a, a.Vector); a.Cols != formats.Unknown && b.Rows != formats.Unknown {
		if _, fits := innerOf(a, b); !fits {
			return a, fmt.Errorf("in %s: %w", e, &ShapeError{A: a, B: b})
		}
	}
	return productInfo(e.String(), a, b), nil
}

// productInfo describes a × b. A dimension that may widen still may, and a vector is a column.
func productInfo(name string, a, b formats.Info) formats.Info {
	info := formats.Info{
		Name: name, Format: "product", Rows: a.Rows, Cols: b.Cols, Sparse: a.Sparse && b.Sparse, Vector: a.Vector || b.Vector,
		InferredRows: a.InferredRows, UnsureRows: a.UnsureRows, RowGroup: a.RowGroup,
		InferredCols: b.InferredCols, UnsureCols: b.UnsureCols, ColGroup: b.ColGroup,
	}
	info = oriented(info, a.Vector && !b.Vector)
	info.ColMajor = false
	return info
}

func operandOf(leaf *chain.Expr, operands map[string]Operand) Operand {
	if leaf.Transposed {
		return operands[leaf.Name].T()
	}
	return operands[leaf.Name]
}

// Eval writes the value of an expression to target, and returns the summary of each
// product in turn. All are of one type, and a top-k or a threshold cuts only the last.
// The others wait in scratch, in this process.
func Eval(ctx context.Context, e Expression, operands map[string]Operand, target formats.Target, opts Options) ([]Summary, error) {
	ordered, err := e.Order(operands)
	if err = cmp.Or(err, opts.Validate()); err != nil {
		return nil, err
	}
	if opts.Type == "" {
		opts.Type = blocks.Float32
		for _, name := range e.Names() {
			opts.Type = Options{}.resultType(opts.Type, operands[name].source.Info().Type)
		}
	}
	// Each product divides the whole cap, so what waits between them lies on disk.
	v := &evaluation{operands: operands, uncut: opts, scratch: spill.NewStore(opts.Scratch, 0)}
	v.uncut.TopK, v.uncut.Threshold, v.uncut.SkipDiagonal = 0, nil, false
	err = v.multiply(ctx, ordered.tree, target, opts)
	return v.done, err
}

type evaluation struct {
	operands map[string]Operand
	uncut    Options
	scratch  *spill.Store
	done     []Summary
}

func (v *evaluation) multiply(ctx context.Context, e *chain.Expr, target formats.Target, opts Options) error {
	var factors [2]Operand
	for i, factor := range e.Factors {
		if factor.Factors == nil {
			factors[i] = operandOf(factor, v.operands)
			continue
		}
		between := newIntermediate(opts.Type, v.scratch)
		defer between.Close() //nolint:errcheck // It is only scratch.
		if err := v.multiply(ctx, factor, between, v.uncut); err != nil {
			return err
		}
		a, b := v.done[len(v.done)-1].Plan.Operands()
		factors[i] = From(between.source(productInfo(factor.String(), a, b)))
	}
	done, err := Multiply(ctx, factors[0], factors[1], target, opts)
	if err != nil {
		return err
	}
	v.done = append(v.done, done)
	return nil
}
