package normalize

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"unsafe"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/reblock"
)

const (
	// A box is scaled bandRows at a time, and rows are measured tileCells at a time.
	bandRows, tileCells = 1 << 10, 1 << 15
	// keptFrom is the least width at which a row costs more to measure again than to look up.
	keptFrom = 16
)

// Dense scales a dense matrix as it is read. A row is measured when it is first
// needed, so a process that reads some rows never touches the others.
type Dense[T blocks.Float] struct {
	ctx  context.Context
	raw  reblock.Dense[T]
	info formats.Info
	norm formats.Norm

	// divisors has one for each row, which is zero until the row has been measured.
	mu       sync.RWMutex
	divisors formats.ScratchFile
	rooms    sync.Pool
}

// room is what one read works in.
type room[T blocks.Float] struct {
	divisors [bandRows]divisor[T]
	lengths  [bandRows]length[T]
	// These are never outgrown, so nothing has to be freed.
	read, turned []T
}

// NewDense takes over raw, whose shape and layout info gives. Reads that have to
// measure rows end with ctx.
func NewDense[T blocks.Float](ctx context.Context, raw reblock.Dense[T], info formats.Info, norm formats.Norm, scratch formats.Scratch) *Dense[T] {
	if info.Vector {
		raw, info = raw.T(), asRow(info)
	}
	return &Dense[T]{ctx: ctx, raw: raw, info: info, norm: norm, divisors: scratch.NewFile()}
}

// asRow describes the transpose of a vector, which is given as a column but is scaled as one row.
func asRow(vector formats.Info) formats.Info {
	return formats.Info{Name: vector.Name, Rows: vector.Cols, Cols: vector.Rows, Vector: true, ColMajor: !vector.ColMajor}
}

// Matrix returns the scaled matrix, whose boxes have the layout of the raw one's.
func (d *Dense[T]) Matrix() reblock.Dense[T] {
	scaled := reblock.NewDense(d.info.Rows, d.info.Cols, d.read)
	if d.info.Vector {
		return scaled.T()
	}
	return scaled
}

// Close frees the scratch, that of the raw matrix included.
func (d *Dense[T]) Close() error { return cmp.Or(d.divisors.Close(), d.raw.Close()) }

func (d *Dense[T]) read(box blocks.Box, buf *memory.Buffer[T]) (blocks.Dense[T], error) {
	raw, err := d.raw.Read(box, buf)
	if err != nil {
		return raw, err
	}
	// The raw cells lie in buf, in just this form, or else are a view that must not change.
	layout := blocks.RowMajor[T]
	if !raw.IsRowMajor() {
		layout = blocks.ColMajor[T]
	}
	scaled := layout(raw.Rows, raw.Cols, buf.Take(raw.Rows*raw.Cols))
	r, ok := d.rooms.Get().(*room[T])
	if !ok {
		r = &room[T]{}
	}
	defer d.rooms.Put(r)
	for rows := range box.Rows.Steps(bandRows) {
		band := blocks.Box{Rows: rows, Cols: box.Cols}.Within(box)
		divisors, err := d.divisorsOf(rows, raw.Slice(band), r)
		if err != nil {
			return scaled, err
		}
		divideRows(scaled.Slice(band), raw.Slice(band), divisors)
	}
	return scaled, nil
}

func divideRows[T blocks.Float](dst, src blocks.Dense[T], divisors []divisor[T]) {
	if src.IsRowMajor() {
		for i, by := range divisors {
			by.divideAll(dst.Row(i), src.Row(i))
		}
		return
	}
	dst, src = dst.T(), src.T()
	for j := range src.Rows {
		column := dst.Row(j)
		for i, v := range src.Row(j) {
			column[i] = divisors[i].divide(v)
		}
	}
}

// divisorsOf is given some raw columns of the rows, which spare a read if they are all.
func (d *Dense[T]) divisorsOf(rows blocks.Range, given blocks.Dense[T], r *room[T]) (_ []divisor[T], err error) {
	divisors, at := r.divisors[:rows.Len()], rows.From*int64(unsafe.Sizeof(r.divisors[0]))
	if d.info.Cols < keptFrom {
		return divisors, d.measure(rows, given, r)
	}
	d.mu.RLock()
	_, err = d.divisors.ReadAt(memory.Bytes(divisors), at)
	d.mu.RUnlock()
	if err != nil || !slices.Contains(divisors, divisor[T]{}) {
		return divisors, err
	}
	if err := d.measure(rows, given, r); err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	_, err = d.divisors.WriteAt(memory.Bytes(divisors), at)
	return divisors, err
}

// measure fills r.divisors.
func (d *Dense[T]) measure(rows blocks.Range, given blocks.Dense[T], r *room[T]) (err error) {
	band, lengths := blocks.Box{Rows: rows, Cols: blocks.Range{To: d.info.Cols}}, r.lengths[:rows.Len()]
	clear(lengths)
	grid := band.Stretches(tileCells)
	if d.info.ColMajor {
		grid = blocks.Grid{Box: band, TileRows: rows.Len(), TileCols: tileCells / rows.Len()}
	}
	for box := range grid.Tiles() {
		var tile blocks.Dense[T]
		if int64(given.Cols) == d.info.Cols {
			tile = given.Slice(box.Within(band))
		} else if tile, err = d.raw.Read(box, tileBuffer(&r.read)); err != nil || d.ctx.Err() != nil {
			return cmp.Or(err, d.ctx.Err())
		}
		if !tile.IsRowMajor() {
			tile = blocks.RowMajor(tile.Rows, tile.Cols, tile.Flatten(tileBuffer(&r.turned)))
		}
		for i := range tile.Rows {
			lengths[int(box.Rows.From-rows.From)+i].add(tile.Row(i), d.norm)
		}
	}
	for i := range lengths {
		r.divisors[i] = lengths[i].divisor(d.norm)
	}
	return nil
}

func tileBuffer[T blocks.Float](storage *[]T) *memory.Buffer[T] {
	if *storage == nil {
		*storage = make([]T, tileCells)
	}
	return memory.Over(*storage)
}
