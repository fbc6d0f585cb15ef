package ndarray

import (
	"cmp"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
)

// boxCells is the most cells in a box: 512 KiB.
const boxCells = 64 << 10

// Tiling cuts an array into boxes, each of which it reads and rearranges into
// tiles of the unfolded matrix. Boxes are numbered in the order of the file.
type Tiling struct {
	colMajor bool
	axes     []axis
	// sides is the size of a box along each axis, and stored lists the axes from
	// the fastest in the file on.
	sides  []int64
	stored []int
	boxes  int64
}

// NewTiling returns boxes that have long runs both in the file and in the matrix
// or, if sequential, boxes that follow each other in the file.
func NewTiling(h Header, mode int, sequential bool) *Tiling {
	t := &Tiling{colMajor: h.colMajor(mode)}
	if h.Len == 0 {
		return t
	}
	t.axes = h.axes(mode)
	t.sides = slices.Repeat([]int64{1}, len(t.axes))
	var wanted []int
	for i := range t.axes {
		t.stored, wanted = append(t.stored, i), append(wanted, len(t.axes)-1-i)
	}
	slices.SortFunc(t.stored, func(i, j int) int { return cmp.Compare(t.axes[i].stride, t.axes[j].stride) })
	if sequential {
		t.grow(t.stored, boxCells)
	}
	for run := int64(2); run <= boxCells && !sequential; run *= 2 {
		t.grow(t.stored, run)
		t.grow(wanted, run)
	}
	t.boxes = 1
	for i, a := range t.axes {
		t.boxes *= blocks.Range{To: a.size}.Count(t.sides[i])
	}
	return t
}

// grow widens the box until it has runs of the given length along the axes in order, or is full.
func (t *Tiling) grow(order []int, run int64) {
	for _, i := range order {
		cells, _ := Shape(t.sides).Product()
		t.sides[i] = max(t.sides[i], min(t.axes[i].size, run, boxCells/(cells/t.sides[i])))
		if run /= t.sides[i]; t.sides[i] < t.axes[i].size {
			return
		}
	}
}

// Boxes returns the number of boxes.
func (t *Tiling) Boxes() int64 { return t.boxes }

// side is a box's part of an axis.
type side struct {
	axis
	// length is that of the part, and step is the cells between neighbours as they are read.
	length, step int64
}

// Read yields the tiles of some boxes, which it reads from a.
func (t *Tiling) Read(a *Array, boxes blocks.Range, yield func(formats.Tile) error) error {
	size := min(boxCells, a.Len())
	buffer := make([]float64, 2*size)
	sides, stored := make([]side, len(t.axes)), make([]side, len(t.axes))
	for box := boxes.From; box < boxes.To; box++ {
		var corner formats.Tile
		at, cells, rest := int64(0), int64(1), box
		for rank, i := range t.stored {
			ax := t.axes[i]
			whole := blocks.Range{To: ax.size}
			count := whole.Count(t.sides[i])
			part := whole.Step(t.sides[i], rest%count)
			sides[i] = side{ax, part.Len(), cells}
			stored[len(stored)-1-rank] = sides[i]
			at, cells, rest = at+part.From*ax.stride, cells*part.Len(), rest/count
			if corner.Col += part.From * ax.colStep; ax.colStep == 0 {
				corner.Row = part.From
			}
		}
		values := buffer[:cells]
		if err := readBox(a, at, stored, values); err != nil {
			return err
		}
		if !slices.Equal(sides, stored) {
			values = buffer[size:][:cells]
			arrange(values, buffer, sides)
		}
		if err := t.yieldBox(corner, sides, values, yield); err != nil {
			return err
		}
	}
	return nil
}

// readBox reads the box that starts at position at. Its sides are in the order of the file.
func readBox(a *Array, at int64, sides []side, dst []float64) error {
	if len(sides) == 0 || sides[0].step == sides[0].stride {
		return a.ReadFloat64(at, dst)
	}
	s := sides[0]
	for i := range s.length {
		if err := readBox(a, at+i*s.stride, sides[1:], dst[i*s.step:][:s.step]); err != nil {
			return err
		}
	}
	return nil
}

// arrange copies a box as it was read into the order of its sides.
func arrange(dst, src []float64, sides []side) {
	s := sides[0]
	if len(sides) == 1 {
		for i := range dst {
			dst[i] = src[int64(i)*s.step]
		}
		return
	}
	for i, n := int64(0), int64(len(dst))/s.length; i < s.length; i++ {
		arrange(dst[i*n:][:n], src[i*s.step:], sides[1:])
	}
}

// yieldBox yields an arranged box as a tile for each run of adjacent columns.
func (t *Tiling) yieldBox(corner formats.Tile, sides []side, values []float64, yield func(formats.Tile) error) error {
	rows := 1
	if i := slices.IndexFunc(sides, func(s side) bool { return s.colStep == 0 }); i >= 0 {
		rows, sides = int(sides[i].length), slices.Delete(slices.Clone(sides), i, i+1)
	}
	box := blocks.RowMajor(rows, len(values)/rows, values)
	if t.colMajor {
		box = blocks.ColMajor(rows, len(values)/rows, values)
	}
	width := int64(1)
	for last := len(sides) - 1; last >= 0 && sides[last].colStep == width; last-- {
		sides, width = sides[:last], width*sides[last].length
	}
	for run := range int64(box.Cols) / width {
		tile, rest := corner, run
		for _, s := range slices.Backward(sides) {
			tile.Col, rest = tile.Col+rest%s.length*s.colStep, rest/s.length
		}
		tile.Values = box.Slice(blocks.Box{Rows: blocks.Range{To: int64(rows)}, Cols: blocks.Range{From: run * width, To: (run + 1) * width}})
		if err := yield(tile); err != nil {
			return err
		}
	}
	return nil
}
