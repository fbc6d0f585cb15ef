package blocks

import (
	"sync"

	"github.com/mapmm/mapmm/internal/kernel"
	"github.com/mapmm/mapmm/internal/memory"
)

// WorkspaceBytes is what a Workspace holds besides the sums of its products.
const WorkspaceBytes = kernel.WorkBytes

// Workspace is one thread's kernels and working storage for products.
// It must be freed.
type Workspace[T Float] struct {
	kernels *kernel.Set[T]
	work    *workArea
	// spare is a stack, so that the storage used last, still in cache, is used next.
	spare []*values[T]
	all   []*values[T]
}

// workArea is where the kernel packs. The areas are pooled because a small
// product takes less time than allocating one.
type workArea [kernel.WorkBytes]byte

var workAreas = sync.Pool{New: func() any { return new(workArea) }}

// values is storage that a Workspace lends.
type values[T Float] struct {
	buffer memory.Buffer[T]
	data   []T
}

// NewWorkspace returns a workspace on the best kernels that run here.
func NewWorkspace[T Float]() (*Workspace[T], error) {
	kernels, err := kernel.Best[T]()
	if err != nil {
		return nil, err
	}
	return &Workspace[T]{kernels: kernels, work: workAreas.Get().(*workArea)}, nil
}

// Free gives back all storage, also that of unfinished products.
func (w *Workspace[T]) Free() {
	for _, v := range w.all {
		v.buffer.Free()
	}
	workAreas.Put(w.work)
	*w = Workspace[T]{}
}

// borrow returns n values with arbitrary content.
func (w *Workspace[T]) borrow(n int) *values[T] {
	if len(w.spare) == 0 {
		w.all = append(w.all, &values[T]{})
		w.spare = append(w.spare, w.all[len(w.all)-1])
	}
	v := w.spare[len(w.spare)-1]
	w.spare = w.spare[:len(w.spare)-1]
	v.data = v.buffer.Take(n)
	return v
}

func (w *Workspace[T]) giveBack(v *values[T]) {
	if v != nil {
		w.spare = append(w.spare, v)
	}
}

// Packed is the right operand of a dense product, in a form that the kernel reads.
type Packed[T Float] struct{ right kernel.Right[T] }

// InPlace returns b as a right operand that is read where it lies. That is
// best for a block that is used once.
func InPlace[T Float](b Dense[T]) Packed[T] { return Packed[T]{kernel.InPlace(b.matrix())} }

// PackedLen returns the values that Pack needs for a block of this shape.
func (w *Workspace[T]) PackedLen(rows, cols int) int { return w.kernels.PackedLen(rows, cols) }

// Pack copies b into dst in the kernel's own layout. Threads may share the result.
func (w *Workspace[T]) Pack(dst []T, b Dense[T]) Packed[T] {
	return Packed[T]{w.kernels.Pack(dst, b.matrix())}
}
