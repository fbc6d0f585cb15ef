package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
)

// agreesWith reports whether every micro-kernel of s gives the twin's bits on a small sample.
func (s *Set[T]) agreesWith(twin *Set[T]) bool {
	return slices.EqualFunc(s.sample(s), twin.sample(s), func(x, y T) bool {
		return math.Float64bits(float64(x)) == math.Float64bits(float64(y))
	})
}

// sample returns the results of small problems that reach each micro-kernel of subject.
func (s *Set[T]) sample(subject *Set[T]) []T {
	const (
		depth = 3
		rows  = 15 // 8 + 4 + 2 + 1
	)
	widest := max(subject.sparse[0].size*subject.lanes, subject.panelCols(), 32)
	random := rand.NewPCG(1, 2)
	in := make([]T, max(depth*widest, rows*rows*2))
	for i := range in {
		in[i] = T(int32(random.Uint64())) / 3
	}
	in[depth+1], in[widest+1] = T(math.Inf(-1)), -T(math.NaN())

	out := make([]T, 0, 64*widest+rows*subject.panelCols()*len(subject.tiles))
	result := func(rows, cols int) Matrix[T] {
		out = append(out, make([]T, rows*cols)...)
		return rowMajor(out[len(out)-rows*cols:], rows, cols, cols)
	}

	panels := make([]T, s.PackedLen(depth, widest))
	for vectors, family := range subject.tiles {
		b := s.Pack(panels, rowMajor(in, depth, (vectors+1)*subject.lanes-1, widest))
		for _, tile := range family {
			c := result(tile.size, b.body.Cols)
			s.multiplyRun(&c, &Matrix[T]{in, tile.size, depth, depth, 1}, &b, tileAdd)
		}
	}
	b := s.Pack(panels, rowMajor(in, 1, subject.panelCols(), widest))
	c := result(1, b.body.Cols)
	s.multiplyRun(&c, &Matrix[T]{in, 1, 1, 1, 1}, &b, tileStore)

	indices := []int64{0, 2, 1}
	sparse := func(cols int) {
		s.SparseRows(result(1, cols), indices[:1], 0, indices, indices[1:], 0, in, rowMajor(in, depth, cols, widest))
	}
	sparse(1)
	for _, strip := range subject.sparse {
		sparse(max(2, strip.size*subject.lanes-1))
	}

	for _, cols := range []int{1, subject.lanes + 1} {
		s.Scatter(result(depth, cols), indices, indices, in[:depth], rowMajor(in, depth, cols, widest))
	}
	s.Dot(result(5, 1).Data, 1, rowMajor(in, 5, 21, 21), in[2*depth:], false)
	s.copy(result(subject.lanes, subject.lanes), rowMajor(in, subject.lanes, subject.lanes, subject.lanes).T())

	pair := result(2, 2*subject.lanes)
	sum, corr := pair.row(0), pair.row(1)
	s.Merge(sum, corr, in, nil, true)
	s.Merge(sum, corr, in[widest:], in[1:], false)
	s.Resolve(sum, sum, corr)
	return out
}
