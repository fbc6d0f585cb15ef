package kernel

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEverySupportedSetPassesItsSelfCheck(t *testing.T) {
	require.Equal(t, supportedSets[float32](), Available[float32]())
	require.Equal(t, supportedSets[float64](), Available[float64]())
	for _, s := range Available[float64]() {
		t.Log("tested:", s.Name())
	}
}

func TestEnvironmentForcesASet(t *testing.T) {
	for _, s := range Available[float32]() {
		t.Setenv("MAPMM_KERNEL", s.Name())
		best, err := newRegistry(vectorSets32()).best()
		require.NoError(t, err)
		require.Equal(t, s.Name(), best.Name())
	}
	t.Setenv("MAPMM_KERNEL", "")
	best, err := newRegistry(vectorSets32()).best()
	require.NoError(t, err)
	require.Equal(t, Available[float32]()[0].Name(), best.Name())

	t.Setenv("MAPMM_KERNEL", "sse9")
	_, err = newRegistry[float32](nil).best()
	require.EqualError(t, err, "MAPMM_KERNEL=sse9 is not a kernel that this CPU can run; unset it or choose one of: portable")
}

func TestFaultySetStandsDown(t *testing.T) {
	both(t, testFaultySetStandsDown[float32], testFaultySetStandsDown[float64])
}

// Each micro-kernel in turn is replaced by one that does nothing.
func testFaultySetStandsDown[T Float](t *testing.T) {
	idleSparse := func(_, _, _ *T, _, _, _ *int64, _, _, _, _ int, _, _, _ int64) {}
	for _, sound := range supportedSets[T]() {
		faults := []func(*Set[T]){
			func(s *Set[T]) { s.sparseOne = idleSparse },
			func(s *Set[T]) { s.pack = func(_, _ *T, _, _, _, _ int) {} },
			func(s *Set[T]) { s.transpose = func(_, _ *T, _, _, _, _ int) {} },
			func(s *Set[T]) { s.merge = func(_, _, _, _, _ *T, _, _, _ int) {} },
			func(s *Set[T]) { s.resolve = func(_, _, _ *T, _ int) {} },
		}
		for width, family := range sound.tiles {
			for i := range family {
				faults = append(faults, func(s *Set[T]) {
					s.tiles[width] = slices.Clone(family)
					s.tiles[width][i].run = func(_, _, _ *T, _, _, _, _, _, _, _, _, _, _ int, _ uintptr, _, _, _, _ int) {}
				})
			}
		}
		for i := range sound.sparse {
			faults = append(faults, func(s *Set[T]) { s.sparse[i].run = idleSparse })
		}
		for i := range sound.dots {
			faults = append(faults, func(s *Set[T]) { s.dots[i].run = func(_, _, _ *T, _, _, _, _, _ int) {} })
		}

		for i, fault := range faults {
			faulty := *sound
			faulty.name = "faulty"
			faulty.tiles, faulty.sparse, faulty.dots = slices.Clone(sound.tiles), slices.Clone(sound.sparse), slices.Clone(sound.dots)
			fault(&faulty)
			r := newRegistry([]*Set[T]{&faulty})
			chosen, err := r.choose("")
			require.NoError(t, err)
			require.Equal(t, "portable", chosen.Name(), "%s, fault %d", sound.name, i)
			require.Len(t, r.available(), 1)
			_, err = r.choose("faulty")
			require.ErrorContains(t, err, "MAPMM_KERNEL=faulty gave wrong results in its self-check")
		}
	}
}

func TestBadExtentsNeverReachAssembly(t *testing.T) {
	s, work := supportedSets[float64]()[0], make([]float64, WorkBytes/8)
	data := make([]float64, 16)
	square, short := rowMajor(data, 4, 4, 4), rowMajor(data[:15], 4, 4, 4)
	index := []int64{0, 3, 2}
	for message, calls := range map[string][]func(){
		badView: {
			func() { s.Gemm(short, square, InPlace(square), false, work) },
			func() { s.Gemm(square, short.T(), InPlace(square), false, work) },
			func() { s.Gemm(square, square, InPlace(short), false, work) },
			func() { s.Gemm(square, rowMajor(data, 4, 4, -4), InPlace(square), false, work) },
			func() { rowMajor(data, 5, 4, math.MaxInt/2+1).IsZero() }, // the last offset wraps to 0
			func() { Matrix[float64]{data, 2, 2, 2, 4}.IsFinite() },
			func() { s.Dot(data[:3], 1, square, data, false) },
			func() { s.Pack(work, short) },
			func() { Copy(short, square) },
		},
		badShape: {
			func() { s.Gemm(square, square, InPlace(square).Inner(0, 3), false, work) },
			func() { s.Dot(data, 1, square, data[:3], false) },
		},
		badLayout: {
			func() { s.Gemm(square.T(), square, InPlace(square), false, work) },
			func() { s.Dot(data, 1, square.T(), data, false) },
			func() { s.SparseRows(square, nil, 0, nil, nil, 0, nil, square.T()) },
		},
		badBuffer: {
			func() { s.Gemm(square, square, InPlace(square), false, work[1:]) },
			func() { s.Pack(data, square) },
			func() { s.Merge(data, data, data[1:], nil, true) },
			func() { s.Resolve(data, data, data[1:]) },
		},
		badRange: {
			func() { square.Slice(0, 5, 0, 4) },
			func() { s.SparseRows(square, index[:1], 0, index, index[:2], 0, data, square) },
			func() { s.SparseRows(square, index[:2], 0, index, index, 0, data, square) },
		},
	} {
		for i, call := range calls {
			require.PanicsWithValue(t, message, call, "call %d", i)
		}
	}
}

func TestCallsDoNotAllocate(t *testing.T) {
	work, data := make([]float32, WorkBytes/4), make([]float32, 300*300)
	m := rowMajor(data, 300, 300, 300)
	out, index := rowMajor(slices.Clone(data), 300, 300, 300), []int64{0, 1}
	for _, s := range supportedSets[float32]() {
		require.Zero(t, testing.AllocsPerRun(1, func() {
			s.Gemm(out.Slice(0, 30, 0, 30), m.T().Slice(0, 30, 0, 9), InPlace(m.Slice(0, 9, 0, 30)), false, work)
			s.Gemm(out.Slice(0, 300, 0, 2), m.T().Slice(0, 300, 0, 4), s.Pack(out.row(299)[2:], m.Slice(0, 4, 0, 2)), true, work)
			s.Dot(out.Data, 1, m.Slice(0, 9, 0, 300), data, false)
			s.SparseRows(out, index[:1], 0, index, index, 0, data, m)
			s.Merge(out.row(0), out.row(1), data, nil, true)
			s.Resolve(out.row(0), out.row(0), out.row(1))
			Copy(out, m.T())
		}), s.name)
	}
}
