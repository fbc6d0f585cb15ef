package partition

import "github.com/mapmm/mapmm/blocks"

// Split is a part of an input that can be read by itself.
type Split struct {
	// Span is the split's share of the input, in the source's own unit: bytes
	// for text, entries for arrays. A line belongs to the split that it starts in.
	Span blocks.Range
	// First is the number of records before the split, in formats where a
	// record's place in the matrix follows from its place in the file.
	First int64
	// Part places the split in a matrix of several files. The other fields count
	// within that one file.
	Part Part
	// Survey is set in formats where a cell's place depends on all the others.
	Survey Survey
}

// Part is one of the files of a matrix.
type Part struct {
	// Index is the file's place among those that are not empty, in natural order.
	Index int
	// Rows are those of the whole matrix that the file holds, if parts are stacked.
	Rows blocks.Range
	// Uncut says that the file has no other split.
	Uncut bool
}

// Splits cuts span into the fewest splits of at most size, all about equal.
// An empty span has no splits.
func Splits(span blocks.Range, size int64) []Split {
	count := span.Count(size)
	splits := make([]Split, 0, count)
	if count == 0 {
		return splits
	}
	for step := range span.Steps(span.Count(count)) {
		splits = append(splits, Split{Span: step})
	}
	return splits
}
