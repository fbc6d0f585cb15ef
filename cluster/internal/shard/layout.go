package shard

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
)

// Layout is how shards make up an operand.
type Layout struct {
	Form `msgpack:",noinline"`
	// Info is the source's own, with its shape settled.
	Info formats.Info
	// Places are in file order.
	Places []Place
	// Entries and Bands are set if it is sparse. Bands are the rows at which it is cut for pulling.
	Entries int64
	Bands   []int64
	// Norm, if it is set, scales the source's rows as they are assembled.
	Norm formats.Norm
}

// Place is where one shard lies in its operand.
type Place struct {
	Shard int
	// Box is the shard's own, moved down and right by so much.
	Box         blocks.Box
	Down, Right int64
}

// own converts a box of the operand into one of the shard.
func (p Place) own(box blocks.Box) blocks.Box { return box.Moved(-p.Down, -p.Right) }

// Whole returns the box of the entire operand.
func (l Layout) Whole() blocks.Box { return l.whole(l.Info) }

func (l Layout) validate() error {
	whole := l.Whole()
	outside := func(p Place) bool { return !whole.Holds(p.Box) || !whole.Holds(p.own(p.Box)) }
	if slices.ContainsFunc(l.Places, outside) || !slices.IsSorted(l.Bands) || l.Entries < 0 {
		return errors.New("the shards of an operand do not fit its shape")
	}
	return l.Norm.Validate()
}

// bandInfo describes the entire sparse operand, as it is held, with the entries of one band.
func (l Layout) bandInfo() formats.Info {
	whole := l.Whole()
	return formats.Info{Name: l.Info.Name, Rows: whole.Rows.To, Cols: whole.Cols.To, Sparse: true, Entries: l.Entries/int64(len(l.Bands)+1) + 1}
}

// RowCuts returns fewer than parts ascending rows, which cut the matrix that some
// outlines make up into bands of about equal entries.
func RowCuts(outlines []Outline, parts int64) (cuts []int64) {
	// Each mark is the first row of some entries.
	type mark struct {
		row     int64
		entries float64
	}
	var marks []mark
	var total float64
	for _, o := range outlines {
		total += float64(o.Entries)
		for _, row := range append([]int64{o.Box.Rows.From}, o.Cuts...) {
			marks = append(marks, mark{row, float64(o.Entries) / float64(len(o.Cuts)+1)})
		}
	}
	slices.SortFunc(marks, func(a, b mark) int { return cmp.Compare(a.row, b.row) })
	var before float64
	for i, m := range marks {
		if next := int64(len(cuts) + 1); i > 0 && m.row > marks[i-1].row && next < parts && before >= total*float64(next)/float64(parts) {
			cuts = append(cuts, m.row)
		}
		before += m.entries
	}
	return cuts
}
