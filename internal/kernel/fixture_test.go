package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func both(t *testing.T, for32, for64 func(*testing.T)) {
	t.Parallel()
	t.Run("float32", for32)
	t.Run("float64", for64)
}

func bitsOf[T Float](x T) uint64 {
	if narrow, ok := any(x).(float32); ok {
		return uint64(math.Float32bits(narrow))
	}
	return math.Float64bits(float64(x))
}

func cell[T Float](m Matrix[T], i, j int) *T { return &m.Data[i*m.RowStride+j*m.ColStride] }

func clone[T Float](m Matrix[T]) Matrix[T] {
	m.Data = slices.Clone(m.Data)
	return m
}

func byPrecision[T Float](for32, for64 float64) T {
	if sizeOf[T]() == 4 {
		return T(for32)
	}
	return T(for64)
}

func specials[T Float]() []T {
	tiny := byPrecision[T](math.SmallestNonzeroFloat32, math.SmallestNonzeroFloat64)
	huge := byPrecision[T](math.MaxFloat32, math.MaxFloat64)
	return []T{
		0, T(math.Copysign(0, -1)), 1, -1, tiny, -3 * tiny, huge, -huge, T(math.Inf(1)), T(math.Inf(-1)),
		T(math.NaN()), T(math.Float64frombits(0xFFF4_5678_0000_0000)),
	}
}

// flavour is the kind of values that a fixture draws.
type flavour int

const (
	ordinary    flavour = iota
	sprinkled           // with a few special values
	underflowed         // so small that products are subnormal, or round to ±0
	flavours
)

// guard fills the cells that are in no view. It is a NaN, so that reading it spoils a result.
var guard = math.Float64frombits(0x7FF9_9999_8000_0000)

// fixture draws operands. Each lies among guard cells, and ends at an unreadable page.
type fixture[T Float] struct {
	*rand.Rand
	t       *testing.T
	flavour flavour
	work    []T
}

func newFixture[T Float](t *testing.T) *fixture[T] {
	f := &fixture[T]{Rand: rand.New(rand.NewPCG(2, 3)), t: t}
	f.work = f.guarded(WorkBytes / sizeOf[T]())
	return f
}

func (f *fixture[T]) value() T {
	if f.flavour == underflowed {
		return T(f.NormFloat64()) * byPrecision[T](0x1p-75, 0x1p-538)
	}
	return T(f.NormFloat64())
}

func (f *fixture[T]) pick(choices ...int) int { return choices[f.IntN(len(choices))] }

func (f *fixture[T]) coin() bool { return f.IntN(2) == 0 }

func (f *fixture[T]) guarded(n int) []T {
	data := beforeUnreadablePage[T](f.t, n)
	for i := range data {
		data[i] = T(guard)
	}
	return data
}

// matrix draws a view whose last cell is the last of its data.
func (f *fixture[T]) matrix(rows, cols int, columnMajor bool) Matrix[T] {
	if columnMajor {
		return f.matrix(cols, rows, false).T()
	}
	m := rowMajor[T](nil, rows, cols, cols+f.pick(0, 0, 1, 5, 270))
	if m.empty() {
		return m
	}
	m.Data = f.guarded((rows-1)*m.RowStride + cols)
	for i := range rows {
		for j := range cols {
			*cell(m, i, j) = f.value()
		}
	}
	for i := 0; f.flavour == sprinkled && i < 1+min(rows, cols)/4; i++ {
		*cell(m, f.IntN(rows), f.IntN(cols)) = specials[T]()[f.IntN(len(specials[T]()))]
	}
	if rows == 1 {
		m.RowStride = f.pick(m.RowStride, 0, 1, 1<<20)
	}
	if cols == 1 {
		m.ColStride = f.pick(1, 0, 1<<20)
	}
	return m
}

func (f *fixture[T]) vector(n int) []T { return f.matrix(1, n, false).Data }

// output returns a copy of m for a kernel to write to, and a check that it then has the bits
// of want, in the view and all round it.
func (f *fixture[T]) output(m Matrix[T]) (out Matrix[T], check func(want Matrix[T], what ...any)) {
	const before = 32
	data := f.guarded(before + len(m.Data))
	copy(data[before:], m.Data)
	m.Data = data[before:]
	return m, func(want Matrix[T], what ...any) {
		f.t.Helper()
		requireSameBits(f.t, append(slices.Repeat([]T{T(guard)}, before), want.Data...), data, what...)
	}
}

func requireSameBits[T Float](t *testing.T, want, got []T, what ...any) {
	t.Helper()
	require.Len(t, got, len(want))
	for i := range want {
		if bitsOf(want[i]) != bitsOf(got[i]) {
			require.Failf(t, "bits differ", "%v: element %d is %#x, want %#x", what, i, bitsOf(got[i]), bitsOf(want[i]))
		}
	}
}
