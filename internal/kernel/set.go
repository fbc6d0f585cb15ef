package kernel

import (
	"fmt"
	"os"
	"strings"
	"sync"
)

// Set is one CPU's kernels. It holds no state, is safe for concurrent use, and starts no goroutine.
type Set[T Float] struct {
	name       string
	lanes      int // elements in a vector
	blockBytes int // how much of the right operand stays in the level 2 cache

	tiles      [][]sized[tileKernel[T]] // by width in vectors less one, then tallest first
	sparse     []sized[sparseKernel[T]] // by width in vectors, widest first
	sparseOne  sparseKernel[T]          // for a single column
	scatter    scatterKernel[T]
	scatterOne scatterKernel[T]      // for a single column
	dots       []sized[dotKernel[T]] // by rows at a time, tallest first
	pack       packKernel[T]
	transpose  transposeKernel[T]
	merge      mergeKernel[T]
	resolve    resolveKernel[T]
	fetch      fetchKernel
}

// sized is one of a family of kernels. A family ends with size 1, so it can cover any extent.
type sized[K any] struct {
	size int
	run  K
}

// largest returns the largest kernel of a family that fits in extent.
func largest[K any](family []sized[K], extent int) *sized[K] {
	i := 0
	for family[i].size > extent {
		i++
	}
	return &family[i]
}

// Name returns the name by which MAPMM_KERNEL selects the set.
func (s *Set[T]) Name() string { return s.name }

// Best returns the fastest set that runs here, or the one that MAPMM_KERNEL names.
func Best[T Float]() (*Set[T], error) { return registryOf[T]().best() }

// Available returns every set that runs here, fastest first. The last is the portable one.
func Available[T Float]() []*Set[T] { return registryOf[T]().available() }

// registry holds the sets that the CPU has the instructions for, fastest first.
type registry[T Float] struct {
	candidates []candidate[T]
	best       func() (*Set[T], error)
}

type candidate[T Float] struct {
	set   *Set[T]
	sound func() bool // whether it agrees with the portable twin
}

var (
	registry32 = newRegistry(vectorSets32())
	registry64 = newRegistry(vectorSets64())
)

func registryOf[T Float]() *registry[T] {
	if r, ok := any(registry64).(*registry[T]); ok {
		return r
	}
	return any(registry32).(*registry[T])
}

func newRegistry[T Float](vectorSets []*Set[T]) *registry[T] {
	r, twin := new(registry[T]), portable[T]()
	for _, set := range vectorSets {
		r.candidates = append(r.candidates, candidate[T]{set, sync.OnceValue(func() bool { return set.agreesWith(twin) })})
	}
	r.candidates = append(r.candidates, candidate[T]{twin, func() bool { return true }})
	r.best = sync.OnceValues(func() (*Set[T], error) { return r.choose(os.Getenv("MAPMM_KERNEL")) })
	return r
}

func (r *registry[T]) available() []*Set[T] {
	var sets []*Set[T]
	for _, c := range r.candidates {
		if c.sound() {
			sets = append(sets, c.set)
		}
	}
	return sets
}

// choose returns the set of the given name, or the fastest if the name is empty.
func (r *registry[T]) choose(name string) (*Set[T], error) {
	cause := "is not a kernel that this CPU can run"
	for _, c := range r.candidates {
		if name == "" || name == c.set.name {
			if c.sound() {
				return c.set, nil
			}
			cause = "gave wrong results in its self-check on this CPU"
		}
	}
	var names []string
	for _, set := range r.available() {
		names = append(names, set.name)
	}
	return nil, fmt.Errorf("MAPMM_KERNEL=%s %s; unset it or choose one of: %s", name, cause, strings.Join(names, ", "))
}
