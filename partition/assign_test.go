package partition_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mapmm/mapmm/partition"
)

func TestAssignPrefersHolderThenZone(t *testing.T) {
	workers := []partition.Worker{{Zone: "b", Threads: 1}, {Zone: "a", Threads: 1}, {Zone: "a", Threads: 1}}
	heldBy := func(holders ...int) partition.Work { return partition.Work{Size: 10, Holders: holders} }
	assert.Equal(t, []int{2}, partition.Assign([]partition.Work{heldBy(2)}, workers))
	assert.Equal(t, []int{2, 0, 1}, partition.Assign([]partition.Work{heldBy(2), heldBy(0), heldBy(1)}, workers))
	assert.Equal(t, []int{2, 2, 1, 1, 0, 0}, partition.Assign(slices.Repeat([]partition.Work{heldBy(2)}, 6), workers))
	assert.Equal(t, []int{1, 2, 1, 2, 0, 0}, partition.Assign(slices.Repeat([]partition.Work{heldBy(1, 2)}, 6), workers))
	assert.Equal(t, []int{0, 0, 1, 1, 2, 2, 0}, partition.Assign(slices.Repeat([]partition.Work{heldBy()}, 7), workers))
}

func TestAssignBalancesBySize(t *testing.T) {
	const largest = 1000
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		workers, threads := make([]partition.Worker, 1+rng.IntN(20)), 0
		for i := range workers {
			workers[i] = partition.Worker{Zone: []string{"", "a", "b"}[rng.IntN(3)], Threads: 1 + rng.IntN(4)}
			threads += workers[i].Threads
		}
		work, total := make([]partition.Work, rng.IntN(500)), int64(0)
		for i := range work {
			work[i] = partition.Work{Size: 1 + rng.Int64N(largest), Holders: []int{0, rng.IntN(len(workers))}[:rng.IntN(3)]}
			total += work[i].Size
		}
		load := make([]int64, len(workers))
		for i, worker := range partition.Assign(work, workers) {
			load[worker] += work[i].Size
		}
		for i, worker := range workers {
			assert.LessOrEqual(t, load[i], total*int64(worker.Threads)/int64(threads)+2*largest, "seed %d", seed)
		}
	}
}
