// Package columnar owns the reading of a matrix from a file of typed columns,
// as Parquet and Arrow are: which columns make the matrix, how they are split,
// and how their values become numbers. A format provides a File.
package columnar

import (
	"errors"
	"io"
	"iter"

	"github.com/mapmm/mapmm/blocks"
)

// MaxNesting is the limit on the depth of a schema.
const MaxNesting = 32

// File is a table whose rows are stored in groups, each column after column.
// Its methods are safe for concurrent use, and their errors do not name it.
type File interface {
	Schema() Schema
	// Cuts returns cells of a chunk, in order and about size bytes apart, at which
	// it costs little to start reading.
	Cuts(c Chunk, size int64) ([]int64, error)
	// Open reads a chunk from a cell on. For a list that is 0 or, if it has Cuts, one of those or the start of a row.
	Open(c Chunk, from int64, m *Memory) (Reader, error)
	// Lengths yields the length of each row's list, or NullList.
	Lengths(c Chunk, m *Memory) iter.Seq2[int64, error]
}

// Placer is a File in which some chunks are plain arrays.
type Placer interface {
	// Place returns where a chunk's values start, if they can be read as they
	// lie in memory, with no nulls and no ragged lists.
	Place(c Chunk, m *Memory) (place Place, ok bool)
}

// Place is an offset in a file, or in a view of one. The errors of File name it.
type Place struct {
	File   io.ReaderAt
	Offset int64
}

// Bounder is a File with statistics.
type Bounder interface {
	// IsPositive reports whether the file claims that all of a chunk's numbers are above 0.
	IsPositive(c Chunk) bool
}

// Schema is what a file says of itself.
type Schema struct {
	Columns []Column
	// Groups holds the rows of each row group or record batch.
	Groups []int64
	// Metadata is the file's keys and values.
	Metadata map[string]string
}

// Column is a top-level field.
type Column struct {
	Name string
	// Element is the type of the values or, if List, of the lists' values.
	Element Element
	List    bool
	// Advice, if set, says that the column holds vectors that cannot be read, and what to do.
	Advice string
}

// Chunk is the cells of one column in one group: Width of them for each row.
type Chunk struct {
	Group, Column int
	Width         int64
}

// NullList is the length of a list that is null. It reads as a row of missing cells.
const NullList = -1

// ErrRagged says that some list of a chunk, not always the one at hand, is not as long as its Width.
var ErrRagged = errors.New("its lists do not make rows of one length")

// Reader yields the cells of a chunk in order. The caller never asks for more than the chunk has.
type Reader interface {
	// Next returns from one to most cells, and one if their size varies.
	// They are valid until the next call.
	Next(most int) (Run, error)
	Close()
}

// RunCells is the most cells that a Reader is asked for. They stay in the cache.
const RunCells = 1 << 13

// Run is some consecutive cells.
type Run struct {
	Len int
	// Values holds those that are not null, one after another.
	Values []byte
	// Present has 1 for each cell with a value and 0 for each null. It may be nil if there are no nulls.
	Present []byte
}

var zeros [RunCells]byte

// Nulls returns a run of n nulls.
func Nulls(n int) Run { return Run{Len: n, Present: zeros[:n]} }

// eachRun visits some cells of a chunk. at is the position of the run in it.
func eachRun(f File, c Chunk, cells blocks.Range, m *Memory, visit func(at int64, run Run) error) error {
	reader, err := f.Open(c, cells.From, m)
	if err != nil {
		return err
	}
	defer reader.Close()
	for at := cells.From; at < cells.To; {
		run, err := reader.Next(int(min(RunCells, cells.To-at)))
		if err == nil {
			err = visit(at, run)
		}
		if err != nil {
			return err
		}
		at += int64(run.Len)
	}
	return nil
}
