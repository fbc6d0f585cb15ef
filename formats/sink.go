package formats

import (
	"context"
	"io"

	"github.com/mapmm/mapmm/blocks"
)

// Header describes a matrix that is about to be written.
type Header struct {
	Rows, Cols int64
	Type       blocks.Type
	Sparse     bool
	// Pairs says that a sparse matrix is the matches that were kept of a product. A
	// table lists those, and is a RankedSink.
	Pairs bool
	// Vector says that the matrix is one-dimensional: Rows or Cols is 1.
	Vector bool
	// Labels are for formats that have a place for names; others ignore them.
	// Rows is set only if the user asked for row ids. Cols is set whenever the
	// columns have names, and Carry says that those were asked for. Each yields
	// as many names as there are rows or columns, or else an error.
	Labels Labels `msgpack:"-"`
	// BlockSize and EmptyBlocks are for formats that store blocks: their side, and
	// whether those without entries are written. Zero leaves it to the format.
	BlockSize   int64
	EmptyBlocks *bool
}

// Target is a place and a format to write a matrix to.
type Target interface {
	// Create starts an output. It refuses one that is sure not to fit.
	Create(h Header, scratch Scratch) (Sink, error)
}

// FileTarget is a Target that may be a plain file.
type FileTarget interface {
	Target
	// Path returns the file, or "" if it is none.
	Path() string
}

// Sink is an output in the making. For the T that its header names, every
// Sink is also a GridSink, a SparseSink or a DenseSink.
type Sink interface {
	// Commit makes the output appear, whole and synced.
	Commit() error
	// Abort removes all traces of an output that was not committed, and leaves
	// an earlier one as it was. After a successful Commit it does nothing.
	Abort()
}

// StagedSink is a Sink whose commit is real work, such as compressing.
type StagedSink interface {
	Sink
	// CommitWith is Commit on so many threads, and can be cancelled.
	CommitWith(ctx context.Context, threads int) error
}

// GridSink is an output in which every cell has a fixed place.
type GridSink[T blocks.Float] interface {
	Sink
	// Write stores a row-major tile whose first cell is (row, col). Tiles come
	// concurrently, in any order, and do not overlap. Unwritten cells are zero.
	Write(row, col int64, tile blocks.Dense[T]) error
}

// ChunkedSink is a GridSink that is best given tiles of whole chunks.
type ChunkedSink interface {
	Sink
	Chunk() (rows, cols int64)
}

// MemorySink is a GridSink in memory, which the engine computes straight into.
// Every cell of a dense result is stored, zeros too.
type MemorySink[T blocks.Float] interface {
	GridSink[T]
	// Cells returns the whole output, row-major.
	Cells() blocks.Dense[T]
}

// StreamSink is an output that is written from start to end. Parts are encoded
// concurrently and appended one at a time, in order. The bytes of the output do
// not depend on where the parts were cut, which may be inside a row.
type StreamSink interface {
	Sink
	Append(part *Part) error
}

// PlacingSink is a StreamSink that needs its parts in order only to give them
// their places, so that many threads can write at once.
type PlacingSink interface {
	StreamSink
	// Place is Append that leaves the writing to a function, which may run beside any other call but Commit.
	Place(part *Part) (write func() error)
}

// SparseSink is a stream of the non-zero entries in row-major order.
type SparseSink[T blocks.Float] interface {
	StreamSink
	// Encode appends the entries to part.
	Encode(part *Part, entries *blocks.Sparse[T])
}

// RankedSink is a SparseSink that may want each row's entries in descending order of value.
type RankedSink interface {
	BestFirst() bool
}

// PairTitles are the columns of a table of pairs.
var PairTitles = [...]string{"row", "column", "value"}

// WantsBestFirst reports whether a sink is a RankedSink that says so.
func WantsBestFirst(sink Sink) bool {
	ranked, ok := sink.(RankedSink)
	return ok && ranked.BestFirst()
}

// DenseSink is a stream of all cells.
type DenseSink[T blocks.Float] interface {
	StreamSink
	// ColMajor reports whether the cells go column after column.
	ColMajor() bool
	// Encode appends to part the cells from position at of the stream on.
	Encode(part *Part, at int64, cells []T)
}

// Part is an encoded stretch of a StreamSink's output.
type Part struct {
	// Streams holds the bytes. Text needs one; CSR keeps its arrays apart.
	Streams [3][]byte
	Entries int64
}

// Reset empties the part and keeps its storage.
func (p *Part) Reset() {
	for i := range p.Streams {
		p.Streams[i] = p.Streams[i][:0]
	}
	p.Entries = 0
}

// Scratch makes temporary files that are private to one run.
type Scratch interface {
	NewFile() ScratchFile
}

// ScratchFile is held in memory as far as the cap allows, and else on disk.
// It is safe for concurrent use, and unwritten bytes read as zeros.
type ScratchFile interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
}
