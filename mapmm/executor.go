package mapmm

import (
	"context"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/partition"
)

// Executor decides who reads the operands and runs the tasks.
type Executor interface {
	Start(ctx context.Context, product Product) (Execution, error)
}

// Product is a product that is yet to be planned.
type Product struct {
	A, B Operand
	Type blocks.Type
	// Later has the operands of the products that will follow in a Series, as far as they are known.
	Later []Operand
	// Threads, Memory and Scratch are what the executor may use in this process.
	// Scratch takes its share of Memory, and spills to ScratchDir.
	Threads    int
	Memory     int64
	Scratch    formats.Scratch
	ScratchDir string
}

// Operand returns A for the left side and B for the right.
func (p Product) Operand(side partition.Side) Operand {
	if side == partition.Left {
		return p.A
	}
	return p.B
}

// Reuses reports whether a matrix is an operand of several products.
func (p Product) Reuses(o Operand) bool {
	i := slices.IndexFunc(p.Later, o.SameMatrix)
	return i >= 0 && (o.SameMatrix(p.A) || o.SameMatrix(p.B) || slices.ContainsFunc(p.Later[i+1:], o.SameMatrix))
}

// Execution is one product in the hands of an executor.
type Execution interface {
	// Capacity returns what the plan is to be made for.
	Capacity() Capacity
	// Load makes an operand readable by tasks, and returns its source's Info with
	// the shape settled. A sparse one is wanted by rows or, if transposed, by
	// columns. Asking again costs nothing.
	Load(ctx context.Context, side partition.Side, transposed bool, progress func(done, total int64)) (formats.Info, error)
	// Fetch returns a loaded operand as a source that this process can read, in
	// the orientation of its load, until Close.
	Fetch(side partition.Side) (formats.Source, error)
	// Execute runs a plan whose operands are loaded. It stores each cell of the
	// result, and calls Done exactly once for each task.
	Execute(ctx context.Context, plan *Plan, to Destination) (Report, error)
	// Close frees all that the execution holds. It may be called again.
	Close()
}

// Series is an Execution that can make one product after another. A matrix that its
// Product names is read once for all of them.
type Series interface {
	Execution
	// Next gives the operands of the next product.
	Next(a, b Operand) error
	// Hold is Execute for a result that stays where it is computed. The source, which
	// info describes but for its entries, may be given to Next until either is closed.
	Hold(ctx context.Context, plan *Plan, info formats.Info, progress func(done, total int64)) (formats.Source, Report, error)
}

// Capacity is some workers, each of which has at least this much memory and at most so many threads.
type Capacity struct {
	Workers, Threads int
	Memory           int64
}

// Destination is where a result goes.
type Destination struct {
	// Output takes finished blocks: partial sums must go through a Sum first.
	Output Output
	// Target and Sink are what lies behind Output, for workers that can reach it themselves.
	Target formats.Target
	Sink   formats.Sink
	// More says that a Series goes on after this product, which else ends it.
	More bool
}

// Report is what an executor says of a run. In a Series, its counts are those of all products so far.
type Report struct {
	Kernel string
	// Retries counts the work that was started again because it was lost.
	Retries         int64
	DriverBytesSent int64
	Workers         []WorkerReport
	// Notes say which way the data went, and why, where that was not the shortest.
	Notes []string
}

// WorkerReport is one worker's share of a run.
type WorkerReport struct {
	Name          string
	Tasks         int64
	BytesReceived int64
}
