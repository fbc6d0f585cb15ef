package shard

import (
	"cmp"
	"errors"
	"iter"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster/internal/wire"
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

// Add places a shard whose first row is the given one of the source, and returns its outline there.
func (l *Layout) Add(shard int, outline Outline, firstRow int64) Outline {
	shift := l.Turn(blocks.Box{}.Moved(firstRow, 0))
	down, right := shift.Rows.From, shift.Cols.From
	outline.Box = outline.Box.Moved(down, right)
	outline.Cuts = slices.Clone(outline.Cuts)
	for i := range outline.Cuts {
		outline.Cuts[i] += down
	}
	l.Places = append(l.Places, Place{Shard: shard, Box: outline.Box, Down: down, Right: right})
	return outline
}

// Finish cuts bands for so many cores, given all that Add returned.
func (l *Layout) Finish(outlines []Outline, cores int64) {
	// A band has between so many entries.
	const leastBand, largestBand = 1 << 16, 1 << 22
	l.Places = slices.DeleteFunc(l.Places, func(p Place) bool { return p.Box.IsEmpty() })
	for _, outline := range outlines {
		l.Entries += outline.Entries
	}
	each := min(max(l.Entries/(8*cores), leastBand), largestBand)
	l.Bands = RowCuts(outlines, min(l.Entries/each+1, wire.MaxList))
}

// GroupBands yields the rows, and the count, of up to so many groups of adjacent bands.
func (l Layout) GroupBands(groups int64) iter.Seq2[blocks.Range, int64] {
	cuts := append(append([]int64{0}, l.Bands...), l.Whole().Rows.To)
	bands := blocks.Range{To: int64(len(cuts) - 1)}
	return func(yield func(blocks.Range, int64) bool) {
		for some := range bands.Steps(bands.Count(groups)) {
			if !yield(blocks.Range{From: cuts[some.From], To: cuts[some.To]}, some.Len()) {
				return
			}
		}
	}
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
