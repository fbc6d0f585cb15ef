// Package systemds owns SystemDS's binary block format: a Hadoop SequenceFile
// whose keys are the places of square blocks, and whose values are those blocks.
// All numbers in it are big-endian.
package systemds

import "github.com/mapmm/mapmm/blocks"

// Name is the format's name in format= and in messages.
const Name = "systemds"

// Magic starts a SequenceFile of the current version.
const Magic = "SEQ\x06"

const (
	keyClass   = "org.apache.sysds.runtime.matrix.data.MatrixIndexes"
	valueClass = "org.apache.sysds.runtime.matrix.data.MatrixBlock"

	// keySize is that of a block's row and column, and blockHeaderSize that of its
	// shape and layout.
	keySize         = 16
	blockHeaderSize = 9
	// A sync escape is this in place of a record's length, and then the file's marker.
	escape     = "\xff\xff\xff\xff"
	markerSize = 16
)

// layout is how a block stores its cells.
type layout byte

const (
	empty layout = iota
	// ultraSparse is a count, and then the row, column and value of each entry.
	// A block of one column leaves the column out.
	ultraSparse
	// sparse is a count, and then for each row its count, columns and values.
	sparse
	dense
	deduplicated
)

// place is a block's row and column in the grid, from 0.
type place struct{ row, col int64 }

func gridOf(rows, cols, side int64) blocks.Grid {
	return blocks.Grid{Box: blocks.Whole(rows, cols), TileRows: side, TileCols: side}
}
