package formats

import (
	"context"
	"iter"
)

// Labeled is a Source that may have names for its rows and columns. They are
// read apart from the values, by a process that need not have scanned those.
type Labeled interface {
	Source
	// Labels reads nothing yet. ctx governs the walks over the names.
	Labels(ctx context.Context) Labels
}

// Labels are the names along both axes of a matrix. Either may be nil.
type Labels struct {
	Rows, Cols *Names
	// Carry says that the user asked, with id=, to see them in the result.
	Carry bool
}

// Names are the names along one axis. They are users' text, in any encoding.
type Names struct {
	// Title is the name of the column that they come from, and may be empty.
	Title string
	// All yields one name for each row or column, in order, and stops after an
	// error. A name is valid only until the next, and a missing one is empty.
	// All may be walked any number of times, in flat memory.
	All iter.Seq2[[]byte, error]
}

// ListNames returns names that are in memory.
func ListNames(list []string) *Names {
	return &Names{All: func(yield func([]byte, error) bool) {
		var name []byte
		for _, text := range list {
			if name = append(name[:0], text...); !yield(name, nil) {
				return
			}
		}
	}}
}
