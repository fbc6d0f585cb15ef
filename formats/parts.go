package formats

import (
	"cmp"
	"context"
	"slices"

	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/partition"
)

// A folder of parts is read through one source for each part. The interfaces
// here are for formats whose parts cannot be read each by itself.

// Leader is a Scanner that decides how the other parts are read. It is the first
// part that may have rows, and it stays open while the others come and go.
type Leader interface {
	Scanner
	// OpenPart opens another part, and fails if that does not agree with the
	// leader. The source owns in, unless there is an error.
	OpenPart(in *storage.Input) (Source, error)
	// FinishParts takes the place of every part's Finish. It is given the tally of
	// all parts, and the name and the rows that it returns are replaced.
	FinishParts(total Tally) (Info, error)
}

// Counter is a Scanner that has to count its rows, and can do so faster than it
// can scan them. The rows of a part decide where those of the next one go.
type Counter interface {
	// CountedSplits is Splits that also returns the number of rows.
	CountedSplits(ctx context.Context, size int64) (splits []partition.Split, rows int64, err error)
}

// Reconciler is a Leader whose splits carry a fact about the whole matrix.
type Reconciler interface {
	// Reconcile is given the splits of all parts, in order, and makes them agree.
	Reconcile(splits []partition.Split) error
}

// PartTally is what the scans of one part saw.
type PartTally struct {
	Index int
	Tally Tally
}

// addParts merges two lists that are ordered by index, and changes neither.
func addParts(a, b []PartTally) []PartTally {
	if len(b) == 0 {
		return a
	}
	sum := slices.Clone(a)
	for _, part := range b {
		at, found := slices.BinarySearchFunc(sum, part, func(x, y PartTally) int { return cmp.Compare(x.Index, y.Index) })
		if found {
			sum[at].Tally = sum[at].Tally.Add(part.Tally)
		} else {
			sum = slices.Insert(sum, at, part)
		}
	}
	return sum
}
