package formats

import (
	"context"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/partition"
)

// Unknown stands for a count that a source cannot tell before it is scanned.
const Unknown = -1

// Info is what a source knows of its matrix.
type Info struct {
	// Name is how messages refer to the source, as a rule its path.
	Name   string
	Format string
	// Rows and Cols may be Unknown until a Scanner has finished.
	Rows, Cols int64
	// InferredRows and InferredCols say that the dimension comes from the
	// largest index seen, so it may widen to match the other operand.
	InferredRows, InferredCols bool
	// UnsureRows and UnsureCols are the largest index of a dimension that was taken
	// to be 1-based only because no index is 0, and are else 0. Opposite a longer
	// dimension either base would fit, so such a product is refused.
	UnsureRows, UnsureCols int64
	// Entries estimates the stored entries of a sparse matrix, for planning only.
	Entries int64
	// Type is Float32 if the values are stored as such, and else Float64.
	Type blocks.Type
	// Untyped says that Type is Float64 only because the file does not record what its values were computed in.
	Untyped bool
	// Sparse says that absent cells contribute nothing to a product, even
	// opposite a NaN.
	Sparse bool
	// Indexed says that the file gives each entry's row. The parts of such a
	// matrix are added together, and those of any other are stacked.
	Indexed bool
	// Vector says that the matrix is one-dimensional. It is given as Rows × 1.
	Vector bool
	// ColMajor says that a dense matrix is stored column by column.
	ColMajor bool
	// Scattered says that the rows of each split of a dense Scanner lie all over the
	// matrix. A Tile is then one row, or a long row's next piece.
	Scattered bool
	// Notes say how the file was read, in short phrases such as "symmetric".
	Notes []string
	// RowGroup and ColGroup are the length of a tensor's faster dimensions together,
	// if they are inferred and unfolded into that one, and are else 0. If they are
	// in truth longer, widening would leave the cells in the wrong places.
	RowGroup, ColGroup int64
	// ShapeHint says what may explain an unexpected shape, as in "its column
	// "name" was skipped". A shape mismatch shows it.
	ShapeHint string
}

// Source is an open matrix. Every Source is also a DenseSource or a
// CompressedSource, which are read in place, or else a Scanner. All methods
// but Close are safe for concurrent use, and their errors name the source.
type Source interface {
	Info() Info
	// Verify fails if the data has changed since it was opened.
	Verify() error
	Close() error
}

// DenseSource is a dense matrix that can be read at any offset.
type DenseSource interface {
	Source
	// Dense returns the cells, row after row or, if Info.ColMajor, column after
	// column. Each row or column starts stride values after the one before.
	Dense() (values Array, stride int64)
}

// CompressedSource is a CSR or CSC matrix that can be read at any offset.
type CompressedSource interface {
	Source
	Compressed() Compressed
}

// Compressed is the three arrays of CSR or, if ByColumn, of CSC. The reader
// checks them: they may be malformed or unsorted, or hold duplicates and zeros.
type Compressed struct {
	ByColumn                  bool
	Pointers, Indices, Values Array
}

// Scanner is a matrix that has to be decoded, split by split. Splits and tallies
// travel: any process that has opened the same files can scan a split, without
// calling Splits itself.
type Scanner interface {
	Source
	// Splits cuts the input, in file order, into splits of about size bytes.
	// The cut never changes what is read.
	Splits(ctx context.Context, size int64) ([]partition.Split, error)
	// Scan yields the batches of a split in file order. A batch is valid only
	// until yield returns. A line longer than maxLine bytes is an error.
	Scan(ctx context.Context, split partition.Split, maxLine int64, yield func(Batch) error) (Tally, error)
	// Finish takes the sum of all splits' tallies, checks it against what the
	// file declared, and returns the Info with its shape settled.
	Finish(total Tally) (Info, error)
}

// Banded is a dense Scanner that can also be decoded in bands of rows, so that
// a product may use each band at once and keep none.
type Banded interface {
	Scanner
	// Bands is Splits, but each split is some whole rows, from row Part.Rows.From + First
	// on. Its scan yields every cell, and row after row unless Info.ColMajor.
	// Bands also returns the rows of all. It may return none, where that is cheaper.
	Bands(ctx context.Context, size int64) (bands []partition.Split, rows int64, err error)
}

// Served is a Scanner that a server holds, and no file.
type Served interface {
	Scanner
	// Identity is the same in two processes that have opened the same matrix.
	Identity() string
	// Hosts returns the addresses of the machine that holds a split, if they are known.
	Hosts(split partition.Split) []string
}

// Tally is what a scan saw.
type Tally struct {
	// Records counts the entries as the file lists them, zeros included.
	Records int64
	// Rows and Cols are the least shape that holds them.
	Rows, Cols int64
	// Missing counts the cells of a table that hold no value.
	Missing int64
	// Digest is the sum of a hash of each index, in a source whose scans may lose or repeat some.
	Digest uint64
	// Survey is that of the splits, for Finish.
	Survey partition.Survey
	// Parts holds the tallies of those files that are cut into several splits.
	Parts []PartTally
}

// Add returns the tally of two scans.
func (t Tally) Add(o Tally) Tally {
	return Tally{
		Records: t.Records + o.Records, Rows: max(t.Rows, o.Rows), Cols: max(t.Cols, o.Cols),
		Missing: t.Missing + o.Missing, Digest: t.Digest + o.Digest, Survey: t.Survey.Join(o.Survey), Parts: addParts(t.Parts, o.Parts),
	}
}

// Counted returns the description with the entries, and each inferred dimension, that the scans found.
func (i Info) Counted(total Tally) Info {
	if i.InferredRows {
		i.Rows = total.Rows
	}
	if i.InferredCols {
		i.Cols = total.Cols
	}
	i.Entries = total.Records
	return i
}

// Opener resolves descriptors, such as "x.ijv?rows=10", to sources.
type Opener interface {
	Open(ctx context.Context, descriptor string) (Source, error)
}
