package reblock

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
)

const (
	// bounceCells is the size of the buffers that cells pass through when they
	// cannot go straight to their place. It fits the level 2 cache.
	bounceCells = 1 << 14
	// cheapGap is the bytes that cost as much to copy as a system call does.
	cheapGap = 4 << 10
)

// Dense reads a dense matrix by box. It is a small value that is safe for concurrent use.
type Dense[T blocks.Float] struct {
	lines *lines[T]
	// colMajor says that the lines are the columns.
	colMajor bool
	// borrowed says that closing it does nothing.
	borrowed bool
}

// lines is a matrix as it is stored: count lines of length cells, stride apart.
type lines[T blocks.Float] struct {
	count, length, stride int64
	// The cells are in memory, or else read fetches them.
	memory []T
	read   func(at int64, dst []T) error
	// remote, if it is set, takes the place of both.
	remote ReadBox[T]
	// file is the scratch that the cells lie in, if any.
	file    formats.ScratchFile
	bounces sync.Pool
}

// LoadDense gives the source's matrix, and its Info with the shape settled. A
// DenseSource is read in place, so it must stay open while the matrix is in use.
func LoadDense[T blocks.Float](ctx context.Context, src formats.Source, res Resources) (Dense[T], formats.Info, error) {
	switch src := src.(type) {
	case PreparedDense[T]:
		return src.Prepared(), src.Info(), nil
	case formats.DenseSource:
		d, err := denseInPlace[T](src)
		return d, src.Info(), err
	case formats.Scanner:
		return spoolTiles[T](ctx, src, res)
	}
	return Dense[T]{}, formats.Info{}, fmt.Errorf("%s cannot be read as a dense matrix", src.Info().Name)
}

func denseInPlace[T blocks.Float](src formats.DenseSource) (Dense[T], error) {
	info := src.Info()
	values, stride := src.Dense()
	l := &lines[T]{count: info.Rows, length: info.Cols, stride: stride}
	if info.ColMajor {
		l.count, l.length = l.length, l.count
	}
	if l.count <= 1 {
		l.stride = l.length
	}
	if l.count > 0 && l.length > 0 && (l.stride < l.length || values.Len() < l.length || (values.Len()-l.length)/l.stride < l.count-1) {
		return Dense[T]{}, fmt.Errorf("%s is malformed: %d values at a stride of %d do not make a %d × %d matrix",
			info.Name, values.Len(), stride, info.Rows, info.Cols)
	}
	if slice, ok := values.(formats.Slice[T]); ok {
		l.memory = slice
	} else {
		l.read = func(at int64, dst []T) error { return formats.ReadValues(values, at, dst) }
	}
	return Dense[T]{lines: l, colMajor: info.ColMajor}, nil
}

// T returns the transposed matrix, which shares d's storage.
func (d Dense[T]) T() Dense[T] { return Dense[T]{d.lines, !d.colMajor, d.borrowed} }

// Borrowed returns the matrix for one who must not close it.
func (d Dense[T]) Borrowed() Dense[T] { return Dense[T]{d.lines, d.colMajor, true} }

// Read returns the box in the layout that it is stored in. A matrix that is in
// memory gives a view, which must not be changed; any other is read into buf.
func (d Dense[T]) Read(box blocks.Box, buf *memory.Buffer[T]) (blocks.Dense[T], error) {
	if d.colMajor {
		tile, err := d.T().Read(box.T(), buf)
		return tile.T(), err
	}
	l := d.lines
	rows, cols := int(box.Rows.Len()), int(box.Cols.Len())
	if rows == 0 || cols == 0 {
		return blocks.RowMajor[T](rows, cols, nil), nil
	}
	if !l.holds(box) {
		return blocks.Dense[T]{}, errOutside
	}
	if l.remote != nil {
		return l.remote(box, buf)
	}
	at := box.Rows.From*l.stride + box.Cols.From
	if l.read == nil {
		return l.view(l.memory[at:], rows, cols), nil
	}
	if file, ok := l.file.(viewer); ok && int64(cols) == l.stride {
		size := blocks.TypeOf[T]().Size()
		if cells := file.View(at*size, rows*cols*int(size)); cells != nil {
			return blocks.RowMajor(rows, cols, memory.View[T](cells)), nil
		}
	}
	tile := blocks.RowMajor(rows, cols, buf.Take(rows*cols))
	return tile, l.fill(tile, at)
}

// viewer is a scratch file that can lend what it has in memory, which saves a copy.
type viewer interface {
	View(off int64, n int) []byte
}

// Close frees the matrix's scratch. It does not close the source.
func (d Dense[T]) Close() error {
	if d.lines == nil || d.lines.file == nil || d.borrowed {
		return nil
	}
	return d.lines.file.Close()
}

var errOutside = errors.New("a tile lies outside its matrix")

func (l *lines[T]) holds(box blocks.Box) bool {
	return box.Rows.From >= 0 && box.Rows.To <= l.count && box.Cols.From >= 0 && box.Cols.To <= l.length
}

// view returns the tile that starts with data, at the stride of the lines.
func (l *lines[T]) view(data []T, rows, cols int) blocks.Dense[T] {
	stride := int(l.stride)
	return blocks.Dense[T]{Data: data[:(rows-1)*stride+cols], Rows: rows, Cols: cols, RowStride: stride, ColStride: 1}
}

// fill reads the tile whose first cell is at the given position.
func (l *lines[T]) fill(tile blocks.Dense[T], at int64) error {
	gap, together := l.stride-int64(tile.Cols), bounceCells/l.stride
	if gap == 0 || tile.Rows == 1 {
		return l.read(at, tile.Data)
	}
	if gap > cheapGap/blocks.TypeOf[T]().Size() || together < 2 {
		for i := range tile.Rows {
			if err := l.read(at+int64(i)*l.stride, tile.Row(i)); err != nil {
				return err
			}
		}
		return nil
	}
	bounce := l.bounce()
	defer l.bounces.Put(bounce)
	for rows := range (blocks.Range{To: int64(tile.Rows)}).Steps(together) {
		stored := l.view(bounce[:], int(rows.Len()), tile.Cols)
		if err := l.read(at+rows.From*l.stride, stored.Data); err != nil {
			return err
		}
		tile.Slice(blocks.Box{Rows: rows, Cols: blocks.Range{To: int64(tile.Cols)}}).CopyFrom(stored)
	}
	return nil
}

// bounce returns a buffer that goes back to l.bounces after use.
func (l *lines[T]) bounce() *[bounceCells]T {
	if bounce, ok := l.bounces.Get().(*[bounceCells]T); ok {
		return bounce
	}
	return new([bounceCells]T)
}
