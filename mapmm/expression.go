package mapmm

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/chain"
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
	ordered, _, err := e.order(operands)
	return ordered, err
}

// Outline describes the expression's value, as far as that is known without reading anything.
func (e Expression) Outline(operands map[string]Operand) (formats.Info, error) {
	_, value, err := e.order(operands)
	return value, err
}

func (e Expression) order(operands map[string]Operand) (_ Expression, value formats.Info, err error) {
	if e.tree == nil {
		return e, value, errors.New("the expression is empty")
	}
	for _, name := range e.Names() {
		if operands[name].source == nil {
			return e, value, fmt.Errorf("the expression's name %s has no operand", name)
		}
	}
	ordered := chain.Order(e.tree, func(name string) chain.Shape {
		info := operands[name].source.Info()
		info = oriented(info, operands[name].transposed && !info.Vector)
		return chain.Shape{Rows: float64(info.Rows), Cols: float64(info.Cols), Entries: float64(max(0, info.Entries)), Sparse: info.Sparse, Vector: info.Vector}
	})
	value, err = outline(ordered, operands)
	return Expression{ordered}, value, err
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

// resultInfo describes the result as the operand of another product.
func (p *Plan) resultInfo(name string) formats.Info {
	info := productInfo(name, p.a.Info, p.b.Info)
	if p.IsOnePass() {
		info = productInfo(name, p.a.t().Info, info)
	}
	// A vector that is made as a row is read as a column.
	info.Type, info.ColMajor = p.Type, !info.Sparse && info.Rows != p.Rows
	if info.Sparse {
		info.Entries = p.ResultEntries
	}
	return info
}

func operandOf(leaf *chain.Expr, operands map[string]Operand) Operand {
	if leaf.Transposed {
		return operands[leaf.Name].T()
	}
	return operands[leaf.Name]
}
