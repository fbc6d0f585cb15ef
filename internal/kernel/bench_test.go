package kernel

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// coldBytes is more than any cache holds. A cold operand moves on through so much memory.
const coldBytes = 256 << 20

func randoms[T Float](n int) []T {
	values := aligned(make([]T, n+perLine[T]()))[:n]
	for i := range values[:min(n, 1021)] {
		values[i] = T(rand.NormFloat64())
	}
	for done := 1021; done < n; done *= 2 {
		copy(values[done:], values[:done])
	}
	return values
}

func eachVectorSet[T Float](b *testing.B, name string, run func(*testing.B, *Set[T])) {
	sets := Available[T]()
	for _, s := range sets[:max(1, len(sets)-1)] {
		b.Run(fmt.Sprintf("%s/f%d/%s", name, 8*sizeOf[T](), s.name), func(b *testing.B) { run(b, s) })
	}
}

// operand describes a benchmark's matrix.
type operand struct {
	stride              int // 0 for contiguous
	turned, cold, packs bool
}

// views returns the matrices that a benchmark takes in turn.
func views[T Float](o operand, rows, cols int) []Matrix[T] {
	if o.turned {
		rows, cols = cols, rows
	}
	stride, bands := max(o.stride, cols), 1
	if o.cold {
		bands = ceilDiv(coldBytes, rows*stride*sizeOf[T]())
	}
	all := rowMajor(randoms[T](bands*rows*stride), bands*rows, stride, stride)
	var list []Matrix[T]
	for i := 0; i < all.Rows; i += rows {
		for j := 0; j+cols <= stride && (o.cold || j == 0); j += cols {
			view := all.Slice(i, i+rows, j, j+cols)
			if o.turned {
				view = view.T()
			}
			list = append(list, view)
		}
	}
	return list
}

func BenchmarkGemm(b *testing.B) {
	benchmarkGemm[float64](b)
	benchmarkGemm[float32](b)
}

func benchmarkGemm[T Float](b *testing.B) {
	packed, strip := operand{packs: true}, 2048/sizeOf[T]()
	for _, shape := range []struct {
		name    string
		m, k, n int
		a, b, c operand
	}{
		{name: "square", m: 2000, k: 2000, n: 2000},
		{name: "squareTT", m: 2000, k: 2000, n: 2000, a: operand{turned: true}, b: operand{turned: true}},
		{"strip4000", 1000, 1024, strip, operand{stride: 4000, cold: true}, packed, operand{}},
		{"strip4096", 1000, 1024, strip, operand{stride: 4096, cold: true}, packed, operand{}},
		{"stripT", 1000, 1024, strip, operand{stride: 4096, cold: true, turned: true}, packed, operand{}},
		{name: "tall", m: 96, k: 500, n: 200, b: packed},
		{name: "tallCold", m: 192, k: 500, n: 200, a: operand{cold: true}, b: packed},
		{name: "skinny", m: 96, k: 500, n: 16, b: packed},
		{name: "skinnyCold", m: 96, k: 500, n: 16, a: operand{cold: true}, b: packed},
		{name: "skinnyT", m: 2000, k: 500, n: 16, a: operand{stride: 60000, cold: true, turned: true}, b: packed},
		{name: "embed", m: 128, k: 768, n: 128, b: packed},
		{name: "embedCold", m: 128, k: 768, n: 128, a: operand{cold: true}, b: packed},
		{name: "outer", m: 48, k: 48, n: 2048, b: packed},
		{"outerCold", 48, 48, 2048, operand{}, packed, operand{stride: 11000, cold: true}},
		{name: "wide", m: 100, k: 600, n: 2048, b: operand{stride: 50000, cold: true}},
		{name: "inner", m: 96, k: 1024, n: 96},
		{name: "innerCold", m: 96, k: 1024, n: 96, a: operand{stride: 400000, cold: true}, b: operand{cold: true}},
		{name: "gramCold", m: 96, k: 1024, n: 96, a: operand{turned: true, cold: true}, b: operand{cold: true}},
		{name: "row", m: 1, k: 1024, n: 4096, b: operand{cold: true}},
		{name: "rows4", m: 4, k: 1024, n: 4000, b: operand{cold: true}},
		{name: "tiny", m: 32, k: 32, n: 32},
	} {
		eachVectorSet(b, shape.name, func(b *testing.B, s *Set[T]) {
			m, k, n := shape.m, shape.k, shape.n
			lefts, outs, work := views[T](shape.a, m, k), views[T](shape.c, m, n), randoms[T](WorkBytes/sizeOf[T]())
			var rights []Right[T]
			for _, view := range views[T](shape.b, k, n) {
				right := InPlace(view)
				if shape.b.packs {
					right = s.Pack(make([]T, s.PackedLen(k, n)), view)
				}
				rights = append(rights, right)
			}
			var times []time.Duration
			for i := 0; b.Loop(); i++ {
				start := time.Now()
				s.Gemm(outs[i%len(outs)], lefts[i%len(lefts)], rights[i%len(rights)], false, work)
				times = append(times, time.Since(start))
			}
			// A quick call, as the mean follows whatever else shares the core.
			slices.Sort(times)
			b.ReportMetric(2*float64(m)*float64(k)*float64(n)/float64(times[len(times)/10]), "GFLOP/s")
		})
	}
}

func BenchmarkDot(b *testing.B) {
	for _, shape := range [][2]int{{32, 1000}, {1, 32000}, {3200, 10}} {
		for _, cold := range []bool{false, true} {
			rows, k := shape[0], shape[1]
			eachVectorSet(b, fmt.Sprintf("%dx%d,cold=%t", rows, k, cold), func(b *testing.B, s *Set[float64]) {
				a, x, y := views[float64](operand{cold: cold}, rows, k), randoms[float64](k), randoms[float64](rows)
				b.SetBytes(int64(8 * rows * k))
				for i := 0; b.Loop(); i++ {
					s.Dot(y, 1, a[i%len(a)], x, false)
				}
			})
		}
	}
}

func BenchmarkSparseRows(b *testing.B) {
	const height, perRow, batches = 1000, 25, 40
	for _, n := range []int{1, 8, 48, 1000} {
		eachVectorSet(b, fmt.Sprint(n), func(b *testing.B, s *Set[float64]) {
			k := min(100_000, 10_000_000/n)
			rows, ptr, col := make([]int64, height), make([]int64, height+1), make([]int64, batches*height*perRow)
			for r := range rows {
				rows[r], ptr[r+1] = int64(r), min(height*perRow, ptr[r]+rand.Int64N(2*perRow+1))
			}
			for e := range col {
				col[e] = rand.Int64N(int64(k))
			}
			c, dense, val := views[float64](operand{}, height, n)[0], views[float64](operand{}, k, n)[0], randoms[float64](len(col))
			for i := 0; b.Loop(); i++ {
				from := i % batches * height * perRow
				s.SparseRows(c, rows, 0, ptr, col[from:], 0, val[from:], dense)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(int64(b.N)*ptr[height]), "ns/entry")
		})
	}
}

func BenchmarkMerge(b *testing.B) {
	const n = 96 * 96
	eachVectorSet(b, "hot", func(b *testing.B, s *Set[float64]) {
		sum, corr, addend := randoms[float64](n), make([]float64, n), randoms[float64](n)
		b.SetBytes(8 * n)
		for b.Loop() {
			s.Merge(sum, corr, addend, nil, false)
		}
	})
}

func BenchmarkTranspose(b *testing.B) {
	benchmarkTranspose[float64](b)
	benchmarkTranspose[float32](b)
}

func benchmarkTranspose[T Float](b *testing.B) {
	for _, n := range []int{160, 1000, 1024, 4096} {
		eachVectorSet(b, fmt.Sprint(n), func(b *testing.B, s *Set[T]) {
			dst, src := views[T](operand{}, n, n)[0], views[T](operand{turned: true}, n, n)[0]
			b.SetBytes(int64(n * n * sizeOf[T]()))
			for b.Loop() {
				s.copy(dst, src)
			}
		})
	}
}

func BenchmarkSelfCheck(b *testing.B) {
	eachVectorSet(b, "all", func(b *testing.B, s *Set[float32]) {
		for b.Loop() {
			s.agreesWith(portable[float32]())
		}
	})
}
