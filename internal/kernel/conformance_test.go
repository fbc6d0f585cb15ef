package kernel

import (
	"math"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
)

// The suite holds every set to the twin. It takes the sets that the CPU supports rather than the
// available ones, so that a set cannot pass by standing down.
func supportedSets[T Float]() []*Set[T] {
	var sets []*Set[T]
	for _, c := range registryOf[T]().candidates {
		sets = append(sets, c.set)
	}
	return sets
}

// chainedProduct is Gemm with none of its blocking, packing or choice of path.
func chainedProduct[T Float](c, a, b Matrix[T], accumulate bool) {
	for i := range c.Rows {
		for j := range c.Cols {
			out := cell(c, i, j)
			if !accumulate {
				*out = 0
			}
			for run := 0; run < a.Cols; run += RunLength {
				var chain T
				for k := run; k < min(run+RunLength, a.Cols); k++ {
					chain = FMA(*cell(a, i, k), *cell(b, k, j), chain)
				}
				*out = Canonical(*out + chain)
			}
		}
	}
}

func TestGemm(t *testing.T) { both(t, testGemm[float32], testGemm[float64]) }

func testGemm[T Float](t *testing.T) {
	f := newFixture[T](t)
	// layout has a bit each for a column-major a, a column-major b, and accumulation.
	check := func(m, k, n, layout int) {
		above, below := f.pick(0, 0, 3), f.pick(0, 0, 2)
		a, tall, start := f.matrix(m, k, layout&1 != 0), f.matrix(above+k+below, n, layout&2 != 0), f.matrix(m, n, false)
		b, accumulate, want := tall.Slice(above, above+k, 0, n), layout&4 != 0, clone(start)
		chainedProduct(want, a, b, accumulate)
		for _, s := range supportedSets[T]() {
			for _, right := range []Right[T]{InPlace(tall), s.Pack(f.guarded(s.PackedLen(tall.Rows, n)), tall)} {
				c, check := f.output(start)
				s.Gemm(c, a, right.Inner(above, above+k), accumulate, f.work)
				check(want, s.name, m, k, n, "layout", layout, "panels of", right.panelCols)
			}
		}
	}
	for n := range 67 { // every ragged edge, under every tile height
		f.flavour = flavour(n % int(flavours))
		check(15, 1+f.IntN(4), n, n%8)
		check(f.IntN(30), f.pick(0, 1, 2, 17), n, f.IntN(8))
	}
	for layout := range 8 {
		f.flavour = flavour(layout / 2 % 2)
		for _, shape := range [][3]int{{7, 257, 9}, {1, 530, 1}, {3, 270, 270}, {300, 260, 3}, {290, 9, 17}} {
			check(shape[0], shape[1], shape[2], layout)
		}
	}
	// Each of these is larger than some block of the work buffer.
	check(9, 260, 530, 0)
	check(2, 260, 530, 6)
	check(1, 17000, 7, 0)
	check(3, 9, 6300, 4)
	check(270, 258, 25, 1)
	check(1700, 2, 19, 5)
	check(fewRows, 19, 2100, 0)
	check(2, 50, 2800, 2)
}

func TestDot(t *testing.T) { both(t, testDot[float32], testDot[float64]) }

func testDot[T Float](t *testing.T) {
	f := newFixture[T](t)
	check := func(rows, k int) {
		a, x, start, accumulate := f.matrix(rows, k, false), f.vector(k), f.matrix(rows, 1, false), f.coin()
		want := clone(start)
		for i := range rows {
			portable[T]().Dot(want.Data[i*want.RowStride:], 0, a.Slice(i, i+1, 0, k), x, accumulate)
		}
		for _, s := range supportedSets[T]() {
			y, check := f.output(start)
			s.Dot(y.Data, y.RowStride, a, x, accumulate)
			check(want, s.name, rows, k)
		}
	}
	for k := range 50 {
		f.flavour = flavour(k % int(flavours))
		check(f.pick(0, 1, 4, 7, 9, 130), k)
		check(5, k)
	}
	for i, k := range []int{255, 256, 257, 1024, 1300, 2047, callElements + 1500} {
		f.flavour = flavour(i % 2)
		check(1, k)
		check(9, k)
	}
}

func TestSparseRows(t *testing.T) { both(t, testSparseRows[float32], testSparseRows[float64]) }

func testSparseRows[T Float](t *testing.T) {
	f := newFixture[T](t)
	widths := []int{96, 127, 128, 129, 255, 256, 257, 1000}
	for n := range 67 {
		widths = append(widths, n)
	}
	for trial, n := range widths {
		f.flavour = flavour(trial % int(flavours))
		const rowBase, colBase, skipped = 1 << 40, 1 << 50, 3
		b, start := f.matrix(1+f.IntN(20), n, false), f.matrix(1+f.IntN(40), n, false)
		rows, ptr := make([]int64, f.pick(0, 1, 9, 9, sparseBatch+3)), []int64{skipped}
		for r := range rows {
			rows[r] = rowBase + int64(f.IntN(start.Rows))
			ptr = append(ptr, ptr[r]+int64(f.pick(0, 1, 2, 3, 7)))
		}
		val := f.vector(int(ptr[len(rows)]))
		col := span((*int64)(unsafe.Pointer(&beforeUnreadablePage[float64](t, len(val))[0])), 0, len(val))
		for e := range col {
			col[e] = colBase + int64(f.IntN(b.Rows))
		}

		want := clone(start)
		for r, row := range rows {
			for j := range n {
				out := cell(want, int(row-rowBase), j)
				for e := ptr[r]; e < ptr[r+1]; e++ {
					*out = FMA(val[e], *cell(b, int(col[e]-colBase), j), *out)
				}
				*out = Canonical(*out)
			}
		}
		for _, s := range supportedSets[T]() {
			c, check := f.output(start)
			s.SparseRows(c, rows, rowBase, ptr, col, colBase, val, b)
			check(want, s.name, n)

			// The same entries one by one. A row that has none is made canonical as above.
			c, check = f.output(start)
			s.SparseRows(c, rows, rowBase, make([]int64, len(ptr)), nil, 0, nil, b)
			var to, from []int64
			for r, row := range rows {
				for _, k := range col[ptr[r]:ptr[r+1]] {
					to, from = append(to, row-rowBase), append(from, k-colBase)
				}
			}
			s.Scatter(c, to, from, val[skipped:], b)
			check(want, s.name, "scatter", n)
		}
	}
}

func TestSparseRowsWithoutEntries(t *testing.T) {
	for _, s := range supportedSets[float64]() {
		c := rowMajor([]float64{1, math.Copysign(0, -1), 3}, 1, 3, 3)
		s.SparseRows(c, []int64{0}, 0, []int64{9, 9}, make([]int64, 9), 0, make([]float64, 9), Matrix[float64]{Cols: 3, ColStride: 1})
		s.SparseRows(c, []int64{0}, 0, []int64{0, 0}, nil, 0, nil, Matrix[float64]{Cols: 3, ColStride: 1})
		requireSameBits(t, []float64{1, 0, 3}, c.Data, s.name)
	}
}

func TestMergeAndResolve(t *testing.T) {
	both(t, testMergeAndResolve[float32], testMergeAndResolve[float64])
}

func testMergeAndResolve[T Float](t *testing.T) {
	f := newFixture[T](t)
	for trial, n := range []int{0, 1, 3, 16, 17, 31, 64, 200, 201, 202, 203, callElements + 37} {
		draw := func() Matrix[T] {
			values := f.vector(n)
			for i := range n / 2 {
				values[2*i] = specials[T]()[f.IntN(len(specials[T]()))]
			}
			return rowMajor(values, 1, n, n)
		}
		sum, corr, addend, addendCorr, fresh := draw(), draw(), draw().Data, draw().Data, trial&1 != 0
		if trial&2 != 0 {
			addendCorr = nil
		}
		wantSum, wantCorr, wantTotal := clone(sum), clone(corr), clone(sum)
		for i := range n {
			var carried T
			if !fresh {
				carried = corr.Data[i]
			}
			if addendCorr != nil {
				carried += addendCorr[i]
			}
			total, err := TwoSum(sum.Data[i], addend[i])
			wantSum.Data[i], wantCorr.Data[i] = Canonical(total), Canonical(carried+err)
			if lost := float64(carried + err); !math.IsNaN(lost) && !math.IsInf(lost, 0) {
				total += T(lost)
			}
			wantTotal.Data[i] = Canonical(total)
		}
		for _, s := range supportedSets[T]() {
			gotSum, checkSum := f.output(sum)
			gotCorr, checkCorr := f.output(corr)
			s.Merge(gotSum.Data, gotCorr.Data, addend, addendCorr, fresh)
			checkSum(wantSum, s.name, n)
			checkCorr(wantCorr, s.name, n)
			s.Resolve(gotSum.Data, gotSum.Data, gotCorr.Data)
			checkSum(wantTotal, s.name, n)
		}
	}
}

func TestCompensationKeepsSmallTermsAndInfinities(t *testing.T) {
	inf := math.Inf(1)
	repeat := func(values ...float64) []float64 { return slices.Repeat(values, 7) }
	for _, s := range supportedSets[float64]() {
		sum, corr := repeat(1e16, inf, inf), repeat(9, 9, 9)
		s.Merge(sum, corr, repeat(1, 1, 1), nil, true)
		s.Merge(sum, corr, repeat(-1e16, 1, -inf), nil, false)
		s.Resolve(sum, sum, corr)
		requireSameBits(t, repeat(1, inf, math.Float64frombits(0x7FF8000000000000)), sum, s.name)
	}
}

func TestCopy(t *testing.T) { both(t, testCopy[float32], testCopy[float64]) }

func testCopy[T Float](t *testing.T) {
	f := newFixture[T](t)
	f.flavour = sprinkled
	sides := []int{0, 1, 2, 3, 4, 7, 8, 15, 16, 17, 33, 64, 70, 270}
	for trial := range 160 {
		rows, cols := f.pick(sides...), f.pick(sides...)
		src, start := f.matrix(rows, cols, trial&1 != 0), f.matrix(rows, cols, trial&2 != 0)
		want := clone(start)
		for i := range rows {
			for j := range cols {
				*cell(want, i, j) = *cell(src, i, j)
			}
		}
		for _, s := range supportedSets[T]() {
			dst, check := f.output(start)
			s.copy(dst, src)
			check(want, s.name, rows, cols)
		}
		Copy(start, src)
		requireSameBits(t, want.Data, start.Data, rows, cols)
	}
}

func TestScansSeeEveryCellAndNoOther(t *testing.T) {
	both(t, testScans[float32], testScans[float64])
}

func testScans[T Float](t *testing.T) {
	f := newFixture[T](t)
	require.True(t, Matrix[T]{Rows: 3, RowStride: 9}.IsZero())
	for range 60 {
		m := f.matrix(1+f.IntN(12), 1+f.IntN(80), f.coin())
		for i := range m.Rows {
			for j := range m.Cols {
				*cell(m, i, j) = specials[T]()[f.IntN(2)]
			}
		}
		odd, i := specials[T]()[f.IntN(len(specials[T]()))], f.IntN(m.Rows)
		*cell(m, i, f.IntN(m.Cols)) = odd
		zero, finite := odd == 0, math.Abs(float64(odd)) <= math.MaxFloat64
		rights := []Right[T]{InPlace(m)}
		for _, s := range supportedSets[T]() {
			rights = append(rights, s.Pack(f.guarded(s.PackedLen(m.Rows, m.Cols)), m))
		}
		for _, r := range rights {
			require.Equal(t, zero, r.IsZero())
			require.Equal(t, finite, r.IsFinite())
			require.Equal(t, zero, r.Inner(i, m.Rows).Inner(0, 1).IsZero())
			require.True(t, r.Inner(0, i).IsZero())
			require.True(t, r.Inner(i+1, m.Rows).IsFinite())
		}
	}
}
