package partition

import (
	"cmp"
	"slices"
)

// Work is a split, or a task on one, that is to be given to a worker.
type Work struct {
	Size int64
	// Holders are the indices of the workers that have its data.
	Holders []int
}

// Worker is what assignment knows of a worker.
type Worker struct {
	// Zone is shared by workers that are close to each other. An empty one is close to none.
	Zone string
	// Threads, at least 1, decides its share of the work.
	Threads int
}

// Assign returns the worker of each piece of work; there must be a worker. A piece
// goes to a worker that holds it, else to one in a holder's zone, else to any; but
// to none that has its share already. Neighbours stay together where they can.
func Assign(work []Work, workers []Worker) []int {
	a := newAssignment(work, workers)
	a.place(func(w Work) int {
		best := unassigned
		for _, holder := range w.Holders {
			if a.hasRoom(holder, w) && (best == unassigned || a.fullness(holder) < a.fullness(best)) {
				best = holder
			}
		}
		return best
	})

	zones, all := map[string]*[]int{}, make([]int, len(workers))
	for i, worker := range workers {
		if zones[worker.Zone] == nil {
			zones[worker.Zone] = new([]int)
		}
		all[i], *zones[worker.Zone] = i, append(*zones[worker.Zone], i)
	}
	a.place(func(w Work) int {
		found := unassigned
		for _, holder := range w.Holders {
			if zone := workers[holder].Zone; zone != "" && found == unassigned {
				found = a.firstWithRoom(zones[zone], w)
			}
		}
		return found
	})
	anywhere := all
	a.place(func(w Work) int { return a.firstWithRoom(&anywhere, w) })

	// What is left fits in nobody's share.
	slices.SortStableFunc(all, func(x, y int) int { return cmp.Compare(a.fullness(x), a.fullness(y)) })
	turn := -1
	a.place(func(Work) int {
		turn++
		return all[turn%len(all)]
	})
	return a.owner
}

const unassigned = -1

type assignment struct {
	work        []Work
	owner       []int
	load, share []float64
}

func weight(w Work) float64 { return float64(max(1, w.Size)) }

func newAssignment(work []Work, workers []Worker) *assignment {
	a := &assignment{work: work, owner: slices.Repeat([]int{unassigned}, len(work)), load: make([]float64, len(workers))}
	var total, threads float64
	for _, w := range work {
		total += weight(w)
	}
	for _, worker := range workers {
		threads += float64(worker.Threads)
	}
	for _, worker := range workers {
		a.share = append(a.share, total*float64(worker.Threads)/threads)
	}
	return a
}

// place gives each piece that has no worker yet to the one that choose returns, if any.
func (a *assignment) place(choose func(Work) int) {
	for i, w := range a.work {
		if a.owner[i] != unassigned {
			continue
		}
		if a.owner[i] = choose(w); a.owner[i] != unassigned {
			a.load[a.owner[i]] += weight(w)
		}
	}
}

func (a *assignment) fullness(worker int) float64 { return a.load[worker] / a.share[worker] }

func (a *assignment) hasRoom(worker int, w Work) bool {
	return a.load[worker] == 0 || a.load[worker]+weight(w) <= a.share[worker]
}

// firstWithRoom drops full workers from the front of a list, so that all calls together take linear time.
func (a *assignment) firstWithRoom(list *[]int, w Work) int {
	for ; len(*list) > 0; *list = (*list)[1:] {
		if a.hasRoom((*list)[0], w) {
			return (*list)[0]
		}
	}
	return unassigned
}
