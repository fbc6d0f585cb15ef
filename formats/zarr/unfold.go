package zarr

import (
	"iter"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/internal/saturate"
)

const (
	// pieceCells are decoded at a time, and stay in the cache.
	pieceCells = 32 << 10
	// slabBytes is the most that a scan gathers from narrow chunks.
	slabBytes = 16 << 20
	// A run of adjacent cells is costly to store below shortRun, and cheap from longRun.
	shortRun, longRun = 64, 1024
)

// region is a box of the array: a range of each dimension.
type region []blocks.Range

func whole(shape ndarray.Shape) region {
	r := make(region, len(shape))
	for d, size := range shape {
		r[d].To = size
	}
	return r
}

func (r region) cells() int64 {
	n := int64(1)
	for _, side := range r {
		n *= side.Len()
	}
	return n
}

// count returns the number of parts, if the region is cut into those of the given sides.
func (r region) count(sides ndarray.Shape) int64 {
	n := int64(1)
	for d := range r {
		n = saturate.Mul(n, r[d].Count(sides[d]))
	}
	return n
}

// parts yields some of them, numbered with the dimensions in order, slowest first. The slice is reused.
func (r region) parts(sides ndarray.Shape, order []int, numbers blocks.Range) iter.Seq[region] {
	return func(yield func(region) bool) {
		part := make(region, len(r))
		for i := numbers.From; i < numbers.To; i++ {
			rest := i
			for _, d := range slices.Backward(order) {
				count := r[d].Count(sides[d])
				part[d], rest = r[d].Step(sides[d], rest%count), rest/count
			}
			if !yield(part) {
				return
			}
		}
	}
}

func (r region) all(sides ndarray.Shape, order []int) iter.Seq[region] {
	return r.parts(sides, order, blocks.Range{To: r.count(sides)})
}

// unfolding is how the chunks of an array become the tiles of a matrix.
type unfolding struct {
	*array
	// mode is the dimension in the rows, and byRows lists all with that one first.
	mode     int
	byRows   []int
	colSteps []int64
	// piece is a part of a chunk that is stored in one stretch, with strides between its cells.
	piece   ndarray.Shape
	strides []int64
	// group is the sides of the chunks that are scanned together. If slabCells is set, they
	// make one box of the matrix, which is gathered, since their own rows would be too short.
	group     ndarray.Shape
	slabCells int64
	// banded says that the groups of some rows yield them as formats.Banded asks.
	banded, colMajor bool
}

// unfold needs an array of at least one dimension and one cell.
func unfold(a *array, mode int) *unfolding {
	u := &unfolding{
		array: a, mode: mode, byRows: []int{mode}, colSteps: a.shape.ColumnSteps(mode),
		piece: slices.Clone(a.chunk), strides: make([]int64, len(a.shape)), group: slices.Clone(a.chunk),
	}
	for d := range a.shape {
		if d != mode {
			u.byRows = append(u.byRows, d)
		}
	}
	stride := int64(1)
	for _, d := range slices.Backward(a.order) {
		u.piece[d], u.strides[d] = min(a.chunk[d], max(1, pieceCells/stride)), stride
		stride *= a.chunk[d]
	}
	if u.banded = true; len(a.shape) > 1 {
		u.chooseGroups()
	}
	return u
}

// chooseGroups sees to it that tiles have long runs of adjacent cells, whatever the chunks' shape.
func (u *unfolding) chooseGroups() {
	first := whole(u.piece)
	u.clip(first)
	lead, rows, height := u.byRows[1], u.shape[u.mode], first[u.mode].Len()
	run, _, _ := u.run(first)
	cols := u.colSteps[lead] * u.shape[lead]
	inOrder := slices.Equal(u.order, u.byRows) && u.chunk[lead] >= u.shape[lead] &&
		!slices.ContainsFunc(u.byRows[2:], func(d int) bool { return u.chunk[d] != u.shape[d] })
	if inOrder {
		return
	}
	if u.strides[u.mode] == 1 && u.chunk[u.mode] > 1 && height >= min(rows, longRun) {
		u.colMajor = true
		return
	}
	// A slab spans the dimensions after the leading one of the columns.
	width, across := min(u.chunk[lead], u.shape[lead])*u.colSteps[lead], saturate.CeilDiv(u.shape[lead], u.chunk[lead])
	cells := min(u.chunk[u.mode], rows) * width
	switch together := slabBytes / u.dtype.ValueType().Size() / cells; {
	case together >= across:
		u.gather(across, cells)
	case run < longRun && together > 0 && together*width > run:
		u.gather(min(together, saturate.CeilDiv(longRun, width)), cells)
		u.banded = false
	default:
		u.colMajor = run < min(cols, shortRun) && height > run
		u.banded = u.colMajor
	}
}

func (u *unfolding) gather(together, cellsOfEach int64) {
	u.group[u.byRows[1]] *= together
	for _, d := range u.byRows[2:] {
		u.group[d] = u.shape[d]
	}
	u.slabCells = together * cellsOfEach
}

// clip drops what lies beyond the array, as edge chunks do.
func (u *unfolding) clip(r region) {
	for d := range r {
		r[d].To = min(r[d].To, u.shape[d])
	}
}

// run returns how many adjacent columns of a piece lie evenly apart, their stride,
// and the dimensions that lead from one such run to the next.
func (u *unfolding) run(piece region) (width, stride int64, outer []int) {
	width, stride, outer = 1, 1, u.byRows[1:]
	for ; len(outer) > 0; outer = outer[:len(outer)-1] {
		d := outer[len(outer)-1]
		if piece[d].Len() == 1 {
			continue
		}
		if u.colSteps[d] != width || width > 1 && u.strides[d] != width*stride {
			break
		}
		if width == 1 {
			stride = u.strides[d]
		}
		width *= piece[d].Len()
	}
	return width, stride, outer
}

// box returns the least box of the matrix that holds a region.
func (u *unfolding) box(r region) blocks.Box {
	box := blocks.Box{Rows: r[u.mode], Cols: blocks.Range{To: 1}}
	for d, step := range u.colSteps {
		box.Cols.From, box.Cols.To = box.Cols.From+r[d].From*step, box.Cols.To+(r[d].To-1)*step
	}
	return box
}

// eachTile puts a piece as tiles, which may have any strides.
func eachTile[T blocks.Float](u *unfolding, piece region, values []T, put func(row, col int64, cells blocks.Dense[T]) error) error {
	width, stride, outer := u.run(piece)
	corner, runs := u.box(piece), int64(1)
	for _, d := range outer {
		runs *= piece[d].Len()
	}
	for i := range runs {
		at, col := int64(0), corner.Cols.From
		for _, d := range slices.Backward(outer) {
			n := piece[d].Len()
			at, col, i = at+i%n*u.strides[d], col+i%n*u.colSteps[d], i/n
		}
		tile := blocks.Dense[T]{Data: values[at:], Rows: int(corner.Rows.Len()), Cols: int(width), RowStride: int(u.strides[u.mode]), ColStride: int(stride)}
		if err := put(corner.Rows.From, col, tile); err != nil {
			return err
		}
	}
	return nil
}
