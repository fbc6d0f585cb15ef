package reblock

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestVectorsEqualLoops(t *testing.T) {
	if !vectorized {
		t.Skip("this CPU has no vector routines")
	}
	defer func() { vectorized = true }()
	rng := rand.New(rand.NewPCG(4, 4))
	for range 2000 {
		size := func() int64 { return pick[int64](rng, 1, 500, 1<<31+5, 1<<32) }
		var records []narrow
		for _, c := range append(randomCells(rng, size(), size(), 1+rng.IntN(90)), pick(rng, cell{}, cell{Row: math.MaxUint32, Col: math.MaxUint32, Val: 1})) {
			records = append(records, narrow{uint32(c.Row), uint32(c.Col), c.Val})
		}
		type results struct {
			bounds             bounds
			canonical, descent int
			halves             []uint32
		}
		zero, from, most := pick(rng, vanishingIn[float32](), vanishingIn[float64]()), rng.IntN(len(records)), 1+rng.IntN(2*passBits)
		run := func(vectors bool) results {
			vectorized = vectors
			r := results{boundsOf(records), canonical(records, zero), nextDescent(records, from), make([]uint32, len(records))}
			p, width := newPrefix(r.bounds, most)
			findHalves(r.halves, records, p, uint(width+1)/2)
			return r
		}
		require.Equal(t, run(false), run(true))
	}
}
