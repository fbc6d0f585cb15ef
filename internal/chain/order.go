package chain

import (
	"math"
	"slices"
)

// Shape is what ordering knows of a matrix.
type Shape struct {
	// Rows or Cols is negative if it is not known.
	Rows, Cols float64
	// Entries counts only if the matrix is Sparse.
	Entries float64
	// A Vector has Rows, and is a row or a column as its place needs.
	Sparse, Vector bool
}

const (
	// guessedLength stands for a dimension that neither a matrix nor its neighbour tells.
	guessedLength = 1e6
	// sparseTerm and storedCell are costs in dense multiply-adds: that of a sparse one, and of writing a cell and reading it again.
	sparseTerm, storedCell = 16, 50
)

func (s Shape) cells() float64 {
	if s.Sparse {
		return s.Entries
	}
	return s.Rows * s.Cols
}

// times estimates a product and its cost, as if entries were spread evenly. Each
// product is rounded by itself, so that no CPU fuses it and picks another order.
func (s Shape) times(o Shape) (product Shape, cost float64) {
	terms := s.cells() * o.cells() / max(1, s.Cols, o.Rows)
	product = Shape{Rows: s.Rows, Cols: o.Cols, Sparse: s.Sparse && o.Sparse, Entries: min(terms, s.Rows*o.Cols)}
	if cost = terms; s.Sparse || o.Sparse {
		cost = float64(sparseTerm * terms)
	}
	return product, cost + float64(storedCell*product.cells())
}

// Order returns e with every product of two factors. Its own parentheses stand,
// and the rest are set for the least estimated cost.
func Order(e *Expr, shapeOf func(name string) Shape) *Expr { return order(e, shapeOf).Expr }

// ordered is an expression in its final order.
type ordered struct {
	*Expr
	shape Shape
	cost  float64
}

func order(e *Expr, shapeOf func(name string) Shape) ordered {
	if e.Factors == nil {
		shape := shapeOf(e.Name)
		if e.Transposed && !shape.Vector {
			shape.Rows, shape.Cols = shape.Cols, shape.Rows
		}
		return ordered{e, shape, 0}
	}
	var factors []ordered
	for _, factor := range e.Factors {
		// A vector after the first factor is a column, and the result so far then is a row for what follows.
		if factors = append(factors, order(factor, shapeOf)); len(factors) > 1 && factors[len(factors)-1].shape.Vector {
			factors = []ordered{cheapest(factors)}
		}
	}
	return cheapest(factors)
}

// cheapest orders a chain that has vectors only at its ends, by dynamic programming. A tie goes from left to right.
func cheapest(factors []ordered) ordered {
	n := len(factors)
	if n == 1 {
		return factors[0]
	}
	// best[length-1][i] covers that many factors from i on.
	best := [][]ordered{conformed(factors)}
	for length := 2; length <= n; length++ {
		row := make([]ordered, n-length+1)
		for i := range row {
			row[i].cost = math.Inf(1)
			var pair [2]*Expr
			for split := 1; split < length; split++ {
				left, right := best[split-1][i], best[length-split-1][i+split]
				shape, cost := left.shape.times(right.shape)
				if cost += left.cost + right.cost; cost <= row[i].cost {
					row[i].shape, row[i].cost, pair = shape, cost, [2]*Expr{left.Expr, right.Expr}
				}
			}
			row[i].Expr = &Expr{Factors: pair[:]}
		}
		best = append(best, row)
	}
	whole := best[n-1][0]
	if factors[0].shape.Vector || factors[n-1].shape.Vector {
		whole.shape.Rows, whole.shape.Cols, whole.shape.Vector = whole.shape.Rows*whole.shape.Cols, 1, true
	}
	return whole
}

// conformed turns a leading vector into a row, and fills in the dimensions that are not known.
func conformed(factors []ordered) []ordered {
	factors = slices.Clone(factors)
	if first := &factors[0].shape; first.Vector {
		first.Rows, first.Cols = 1, first.Rows
	}
	for i := range factors[1:] {
		left, right := &factors[i].shape, &factors[i+1].shape
		inner := max(left.Cols, right.Rows)
		left.Cols, right.Rows = inner, inner
	}
	for i := range factors {
		for _, length := range []*float64{&factors[i].shape.Rows, &factors[i].shape.Cols} {
			if *length < 0 {
				*length = guessedLength
			}
		}
	}
	return factors
}
