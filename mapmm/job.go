package mapmm

import (
	"context"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
)

// Job is what all the tasks of one product share. It is a small value that
// msgpack can carry; with an opener, it is all that a process needs to run them.
type Job struct {
	A, B              Reference
	Rows, Inner, Cols int64
	Type              blocks.Type
	Cut               blocks.Cut

	// Method and LeafSize fix the order of the additions. Nothing below them
	// has any effect on the values.
	Method   Method
	LeafSize int64
	// Swapped says that the kernels compute the transpose, Bᵀ × Aᵀ. "Left" and
	// "right" in Steps are then Bᵀ and Aᵀ.
	Swapped bool
	// Mirrored says that the result is symmetric, and tasks compute it only on and
	// above the diagonal. Their tiles must go through a Sum, which adds the rest.
	// Of a sparse one they compute the other half, and only in the process that made the plan.
	Mirrored bool
	// Symmetric says that a sparse Gram matrix adds in an order that makes it exactly so.
	Symmetric bool
	// First is set if the job is Aᵀ × (A × B), in one pass over A.
	First FirstProduct
	// Threads is the most tasks that one process runs at a time.
	Threads int
	Steps   Steps
}

// Reference names an operand.
type Reference struct {
	Descriptor string
	Transposed bool
	// Norm scales the rows, before any transpose.
	Norm formats.Norm
}

// Method is the kind of kernel that a job runs on.
type Method string

// The methods.
const (
	DenseMethod  Method = "dense"  // Dense × dense.
	DotMethod    Method = "dot"    // Dense rows × a vector.
	MixedMethod  Method = "mixed"  // Sparse × dense.
	SparseMethod Method = "sparse" // Sparse × sparse.
)

// Steps is how a task goes through its box within the memory cap.
type Steps struct {
	// The left operand is read Band rows by Slab inner indices at a time.
	Band, Slab int64
	// The right operand is read Depth inner indices by Strip columns at a time.
	Depth, Strip int64
	// ShareLeft and ShareRight say which operand's pieces are kept for all
	// threads, in at most CacheBytes.
	ShareLeft, ShareRight bool
	CacheBytes            int64
	// Scatter says that a sparse left operand is read by columns, as it is stored.
	// PickRight says that it has so few entries that each reads its own row of the right one.
	Scatter, PickRight bool
	// A task that is cut goes through CutCols columns of the result at a time, and holds at most KeptEntries.
	CutCols, KeptEntries int64
	// A sparse right operand is shared if it has at most SharedEntries. If not,
	// each task gathers the rows that it needs, GatherEntries at a time, for BatchEntries of the left one.
	SharedEntries, GatherEntries, BatchEntries int64
	// ShelfSlabs is how much of such an operand's copy in scratch a thread has memory to look at.
	ShelfSlabs int64
}

// Task is a box of a product: rows × inner blocks × columns. Any process can
// run it, any number of times, and gets the same bits.
type Task struct {
	Index      int64
	Rows, Cols blocks.Range
	// Leaves is a node of the stable sum's tree: a power of two of inner
	// blocks that starts at a multiple of that power, cut off at the last block.
	Leaves blocks.Range
}

// Box returns the cells of the result that the task contributes to.
func (t Task) Box() blocks.Box { return blocks.Box{Rows: t.Rows, Cols: t.Cols} }

// HasSparseResult reports whether tasks are bands of whole rows, and yield sparse pieces.
func (j *Job) HasSparseResult() bool { return j.Method == SparseMethod || j.Cut.Active }

func (j *Job) inner() blocks.Inner { return blocks.Inner{Len: j.Inner, LeafSize: j.LeafSize} }

// spansInner reports whether a task's cells are final.
func (j *Job) spansInner(t Task) bool { return t.Leaves.Len() == j.inner().Leaves() }

// kernelBox turns a box of the result into that of the product that the kernels compute.
func (j *Job) kernelBox(box blocks.Box) blocks.Box {
	if j.Swapped {
		return box.T()
	}
	return box
}

// Output takes what tasks yield. It is safe for concurrent use.
type Output interface {
	// Put takes a block of a task, which is valid only during the call. A task
	// with a dense result yields one: its cells or, if it covers only some
	// leaves, their Partial. One with a sparse result yields any number of
	// pieces, in order. Put may wait for tasks with lower indices to be done.
	Put(ctx context.Context, task Task, block blocks.Block) error
	// Done says that a task has yielded everything.
	Done(ctx context.Context, task Task) error
}
