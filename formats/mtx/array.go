package mtx

import (
	"cmp"
	"context"
	"fmt"
	"sort"
	"sync"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text"
	"github.com/mapmm/mapmm/partition"
)

// maxArrayLine holds where the caller's limit is not known, in Open and Splits.
const maxArrayLine = text.MaxHeader

type run [16 << 10]float64

var runs = sync.Pool{New: func() any { return new(run) }}

// array is a file that lists one value on each line, column after column. With
// a symmetry, it lists only the lower triangle.
type array struct {
	source
	listed lazy[int64]
}

func openArray(ctx context.Context, s source) (formats.Source, error) {
	a := &array{source: s}
	// Nobody is to plan for a shape that the file is too small for.
	if _, size := s.body.Size(); a.declared() > (size+1)/2 {
		if _, err := a.countAll(ctx); err != nil {
			return nil, err
		}
	}
	a.info.Entries = s.rows * s.cols
	return a, nil
}

// declared returns the number of values that the header promises.
func (a *array) declared() int64 {
	switch a.symmetry {
	case symmetric:
		return triangular(a.rows)
	case skew:
		return triangular(a.rows) - a.rows
	}
	return a.rows * a.cols
}

func triangular(n int64) int64 { return n * (n + 1) / 2 }

// check accepts the declared count of values. It also accepts a skew-symmetric
// array that lists the zeros on its diagonal, as some writers do.
func (a *array) check(listed int64) error {
	if listed == a.declared() || a.symmetry == skew && listed == triangular(a.rows) {
		return nil
	}
	return a.miscount("values", a.declared(), listed)
}

// checkCount is check for lines that were counted but not parsed. If their count
// is wrong, a bad line is the likelier cause, such as one with several values.
func (a *array) checkCount(ctx context.Context, counted int64) error {
	miscount := a.check(counted)
	if miscount == nil {
		return nil
	}
	return cmp.Or(a.read(ctx, a.body.Span(), maxArrayLine, func([]float64) error { return nil }), miscount)
}

// Splits counts the values in each split, since their place follows from that.
func (a *array) Splits(ctx context.Context, size int64) ([]partition.Split, error) {
	splits := a.body.Splits(size)
	if len(splits) <= 1 {
		return splits, nil
	}
	counts, err := text.Survey(ctx, splits, func(ctx context.Context, split partition.Split) (int64, error) { return a.count(ctx, split.Span) })
	if err != nil {
		return nil, err
	}
	var total int64
	for i, count := range counts {
		splits[i].First, total = total, total+count
	}
	if _, err := a.listed.get(func() (int64, error) { return total, a.checkCount(ctx, total) }); err != nil {
		return nil, err
	}
	return splits, nil
}

func (a *array) count(ctx context.Context, span blocks.Range) (count int64, err error) {
	lines := a.body.Lines(ctx, span, maxArrayLine)
	defer lines.Close()
	for ; lines.More(); lines.Skip() {
		if text.HasData(lines.Line()) {
			count++
		}
	}
	return count, lines.Err()
}

// countAll returns the number of values in the file, once it is checked.
func (a *array) countAll(ctx context.Context) (int64, error) {
	return a.listed.get(func() (int64, error) {
		total, err := a.count(ctx, a.body.Span())
		if err != nil {
			return 0, err
		}
		return total, a.checkCount(ctx, total)
	})
}

func (a *array) Scan(ctx context.Context, split partition.Split, maxLine int64, yield func(formats.Batch) error) (tally formats.Tally, err error) {
	total := a.declared()
	if a.symmetry == skew {
		if total, err = a.countAll(ctx); err != nil {
			return tally, err
		}
	}
	err = a.read(ctx, split.Span, min(maxLine, maxArrayLine), func(values []float64) error {
		at := split.First + tally.Records
		tally = formats.Tally{Records: tally.Records + int64(len(values)), Rows: a.rows, Cols: a.cols}
		// Values past the end have no place. Finish reports how many there are.
		values = values[:max(0, min(int64(len(values)), total-at))]
		if a.symmetry == general {
			return a.yieldColumns(at, values, yield)
		}
		return a.yieldTriangle(at, values, total == triangular(a.rows), yield)
	})
	return tally, err
}

// read yields the values on the lines that start in span, in runs.
func (a *array) read(ctx context.Context, span blocks.Range, maxLine int64, yield func([]float64) error) error {
	lines := a.body.Lines(ctx, span, maxLine)
	defer lines.Close()
	values := runs.Get().(*run)
	defer runs.Put(values)
	for {
		n, err := fill(values[:], lines)
		if err != nil || n == 0 {
			return err
		}
		if err := yield(values[:n]); err != nil {
			return err
		}
	}
}

// fill reads values until dst is full or the lines end, and returns their count.
func fill(dst []float64, lines *text.Lines) (n int, err error) {
	for n < len(dst) && lines.More() {
		if taken := lines.Numbers(dst[n:]); taken > 0 {
			n += taken
			continue
		}
		var field [1][]byte
		if count := text.Fields(field[:], lines.Line()); count > 0 {
			var ok bool
			if dst[n], ok = text.ParseFloat(field[0]); !ok || count > 1 {
				return 0, lines.Expected("one number on each line", lines.Line())
			}
			n++
		}
		lines.Skip()
	}
	return n, lines.Err()
}

// yieldColumns yields the values from position at on: the rest of a column,
// whole columns, and the start of another.
func (a *array) yieldColumns(at int64, values []float64, yield func(formats.Batch) error) error {
	for len(values) > 0 {
		row, col := at%a.rows, at/a.rows
		height, width := int(min(a.rows-row, int64(len(values)))), 1
		if int64(height) == a.rows {
			width = len(values) / height
		}
		if err := yield(formats.Tile{Row: row, Col: col, Values: blocks.ColMajor(height, width, values[:height*width])}); err != nil {
			return err
		}
		at, values = at+int64(height*width), values[height*width:]
	}
	return nil
}

// yieldTriangle yields the lower triangle from position at on, each piece of a
// column followed by its mirror image.
func (a *array) yieldTriangle(at int64, values []float64, withDiagonal bool, yield func(formats.Batch) error) error {
	side := a.rows
	if !withDiagonal {
		side--
	}
	columnEnd := func(col int64) int64 { return triangular(side) - triangular(side-col-1) }
	col := int64(sort.Search(int(side), func(col int) bool { return columnEnd(int64(col)) > at }))
	for ; len(values) > 0; col++ {
		left := columnEnd(col) - at
		row, piece := a.rows-left, values[:min(left, int64(len(values)))]
		at, values = at+int64(len(piece)), values[len(piece):]
		if row == col && a.symmetry == skew && piece[0] != 0 {
			return fmt.Errorf("%s: its header declares %d values and it lists %d; with a diagonal that would fit, but cell (%d, %[4]d) would be %g and not 0",
				a.Name(), a.declared(), triangular(a.rows), col+1, piece[0])
		}
		if err := yield(formats.Tile{Row: row, Col: col, Values: blocks.ColMajor(len(piece), 1, piece)}); err != nil {
			return err
		}
		if row == col {
			row, piece = row+1, piece[1:]
		}
		if len(piece) == 0 {
			continue
		}
		if a.symmetry == skew {
			for i, v := range piece {
				piece[i] = 0 - v // Unlike -v, this keeps a zero positive.
			}
		}
		if err := yield(formats.Tile{Row: col, Col: row, Values: blocks.ColMajor(1, len(piece), piece)}); err != nil {
			return err
		}
	}
	return nil
}

func (a *array) Finish(total formats.Tally) (formats.Info, error) {
	return a.info, a.check(total.Records)
}
