// Package mtd owns SystemDS's metadata: the JSON in a file named after the
// data, with .mtd added.
package mtd

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// The values of DataType and Format that are written.
const (
	Matrix = "matrix"
	Text   = "text"
	Binary = "binary"
	CSV    = "csv"
)

// Metadata is what a .mtd file says of its data. What it leaves out is zero,
// unless said otherwise.
type Metadata struct {
	// Path is where the metadata was read from.
	Path string
	// DataType is "matrix", "tensor", "frame" or "scalar".
	DataType string
	// ValueType is such as "double", "int" or "fp32". A frame has a Schema instead.
	ValueType, Schema string
	// Format is SystemDS's name for it, such as "text" or "mm".
	Format string
	// Rows, Cols and NonZeros may be formats.Unknown. NonZeros is only a hint.
	Rows, Cols, NonZeros int64
	// BlockSize is the side of a binary block.
	BlockSize int64

	// Sep separates the fields of a table or of libsvm, and IndexSep an index from its value.
	Sep, IndexSep string
	// Header says whether a table has one, and Fill whether it may have empty cells.
	Header, Fill *bool
	// Default is the value of an empty cell.
	Default *float64
	// Missing lists the words that stand for NaN.
	Missing []string
}

// Encode returns the content of a .mtd file, in SystemDS's order and layout. It
// leaves out the author and the time, so that equal results have equal bytes.
func (m Metadata) Encode() []byte {
	var lines [][]byte
	add := func(key string, value any) {
		// Strings, integers and booleans cannot fail.
		encoded, _ := json.Marshal(value)
		lines = append(lines, fmt.Appendf(nil, "    %q: %s", key, encoded))
	}
	add("data_type", m.DataType)
	add("value_type", "double")
	add("rows", m.Rows)
	add("cols", m.Cols)
	if m.BlockSize > 0 {
		add("rows_in_block", m.BlockSize)
		add("cols_in_block", m.BlockSize)
	}
	add("nnz", m.NonZeros)
	add("format", m.Format)
	if m.Header != nil {
		add("header", *m.Header)
	}
	if m.Sep != "" {
		add("sep", m.Sep)
	}
	return fmt.Appendf(nil, "{\n%s\n}", bytes.Join(lines, []byte(",\n")))
}
