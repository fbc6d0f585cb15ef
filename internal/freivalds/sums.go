package freivalds

import (
	"math"

	"github.com/mapmm/mapmm/blocks"
)

// probe is one element of each of the random vectors.
type probe [4]float64

// probeAt has even odds of either sign, and magnitudes from 3/4 to 1. So no column is
// overlooked, and equal errors in two columns seldom cancel. The hash is SplitMix64.
func probeAt(key uint64, col int64) (p probe) {
	bits := mix(key + uint64(col)*0x9E3779B97F4A7C15)
	for i := range p {
		p[i] = math.Float64frombits(bits&1<<63 | math.Float64bits(0.75) | bits&0xFFFE<<35)
		bits >>= 16
	}
	return p
}

func mix(z uint64) uint64 {
	z = (z ^ z>>30) * 0xBF58476D1CE4E5B9
	z = (z ^ z>>27) * 0x94D049BB133111EB
	return z ^ z>>31
}

// sums is what is kept of a row of B, of C or of A × B.
type sums struct {
	// probed is the row times the random vectors.
	probed probe
	// size and spread are the row's l1 and l2 norms. For A × B they bound those of |A| × |B|.
	// While a row of a file is summed, spread is squared.
	size, spread float64
	// terms counts the values that were added.
	terms int64
	// odd says that one of them is NaN or infinite.
	odd bool
}

// probes is one goroutine's copy of the random vectors, for the columns of a run.
type probes struct {
	key uint64
	// span is the columns of list, if they are adjacent. The rows of a tile share them.
	span blocks.Range
	list []probe
}

func (p *probes) of(cells *run) []probe {
	if cells.cols != nil || cells.span != p.span {
		p.list = p.list[:0]
		for e := range cells.values {
			p.list = append(p.list, probeAt(p.key, cells.col(e)))
		}
		if p.span = cells.span; cells.cols != nil {
			p.span = blocks.Range{}
		}
	}
	return p.list
}

func isFinite(v float64) bool { return v*0 == 0 }

// add takes cells of a file's row.
func (s *sums) add(values []float64, probes []probe) {
	var p0, p1, p2, p3, size, squares float64
	probes = probes[:len(values)]
	for e, v := range values {
		x := &probes[e]
		p0, p1, p2, p3 = p0+v*x[0], p1+v*x[1], p2+v*x[2], p3+v*x[3]
		size, squares = size+math.Abs(v), squares+v*v
	}
	s.merge(sums{probe{p0, p1, p2, p3}, size, squares, int64(len(values)), false})
	for e := 0; !isFinite(size) && e < len(values); e++ {
		s.odd = s.odd || !isFinite(values[e])
	}
}

// finish makes a row of B ready for addProducts.
func (s *sums) finish() {
	if s.spread = math.Sqrt(s.spread); s.size > 0 && !(s.size > 0x1p-400 && s.size < 0x1p400) {
		// Squares may have left the range. And a subnormal product is rounded as if it were the least normal one.
		s.size += 0x1p-1022
		s.spread = s.size
	}
}

// addProducts takes cells of a row of A, times the rows of B that they meet.
func (s *sums) addProducts(cells *run, right *sheet[sums]) {
	var p0, p1, p2, p3, size, spread float64
	var terms int64
	for e, v := range cells.values {
		b := right.at(cells.col(e))
		if b == nil || b.terms == 0 {
			continue
		}
		p0, p1, p2, p3 = p0+v*b.probed[0], p1+v*b.probed[1], p2+v*b.probed[2], p3+v*b.probed[3]
		size, spread, terms = size+math.Abs(v)*b.size, spread+math.Abs(v)*b.spread, terms+1
		if b.odd || !isFinite(v) {
			s.odd = true
		}
	}
	s.merge(sums{probe{p0, p1, p2, p3}, size, spread, terms, false})
}

func (s *sums) merge(more sums) {
	for i, v := range more.probed {
		s.probed[i] += v
	}
	s.size, s.spread, s.terms = s.size+more.size, s.spread+more.spread, s.terms+more.terms
}
