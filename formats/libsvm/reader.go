package libsvm

import (
	"bytes"
	"context"
	"math"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text"
	"github.com/mapmm/mapmm/internal/text/cells"
)

// maxField bounds a stretch with no separator. Lines have no limit, as they are folded.
const maxField = 1 << 20

// reader walks over the rows that start in a span.
type reader struct {
	*layout
	lines *text.Lines
	// shape has the current row.
	shape text.PairShape
	prefix
	labelLast bool

	// line is the current line, or nil, and at is the position up to which it is read.
	line []byte
	at   int
	// folded says that the next line goes on from the current one, which may have
	// begun a row or a comment.
	folded, inRow, inComment bool
	// extra is the cells that the current row's prefix has yet to give.
	extra, storage []blocks.Cell[float64]
}

func (s *source) newReader(ctx context.Context, span blocks.Range, firstRow, base int64) *reader {
	return &reader{
		layout: &s.layout, lines: s.body.Lines(ctx, span, maxField),
		shape: text.PairShape{Row: firstRow - 1, Base: base, Cols: cells.Limit(s.cols)},
	}
}

// next moves to the next line that has a row or more of one. It reports whether
// there is such a line, and whether it starts a row.
func (r *reader) next() (more, starts bool, err error) {
	for {
		if r.line != nil {
			r.inComment = r.folded && (r.inComment || bytes.IndexByte(r.line, '#') >= 0)
			r.inRow, r.line = r.folded && r.inRow, nil
			r.lines.Skip()
		}
		if more, r.folded = r.lines.MoreFolded(); !more {
			return false, false, r.lines.Err()
		}
		switch r.line, r.at = r.lines.Line(), 0; {
		case r.inComment:
		case r.inRow:
			return true, false, nil
		case text.HasData(r.line):
			r.inRow = true
			r.shape.Row++
			return true, true, nil
		default:
			r.inComment = skipBlanks(r.line, 0) < len(r.line)
		}
	}
}

func (r *reader) explain(err *syntaxError) error { return r.lines.Expected(err.expected, err.found) }

// parsePrefix reads the start of a row.
func (r *reader) parsePrefix() error {
	at, err := r.parse(r.line, r.leading)
	if err != nil {
		return r.explain(err)
	}
	if r.at, r.shape.Separator = at, ' '; r.commas {
		r.shape.Separator = ','
	}
	return nil
}

// fill reads cells until dst is full or the lines end, and returns their count.
func (r *reader) fill(dst []blocks.Cell[float64]) (n int, err error) {
	for {
		if r.part == features && r.line != nil {
			taken, err := r.features(dst[n:])
			if n += taken; err != nil || n == len(dst) {
				return n, err
			}
		}
		// After the features, a label in the last column keeps the cells in order.
		taken := copy(dst[n:], r.extra)
		if n, r.extra = n+taken, r.extra[taken:]; n == len(dst) {
			return n, nil
		}
		more, starts, err := r.next()
		if starts {
			err = r.startRow()
		}
		if !more || err != nil {
			return n, err
		}
	}
}

// features reads the rest of the current line, as far as it fits in dst.
func (r *reader) features(dst []blocks.Cell[float64]) (n int, err error) {
	for r.at < len(r.line) {
		var taken int
		taken, r.at = r.lines.Pairs(dst[n:], r.at, &r.shape)
		if n += taken; n == len(dst) || r.at == len(r.line) {
			break
		}
		f, next, bad := parseFeature(r.line, r.at, r.commas)
		switch col := f.index - r.shape.Base; {
		case bad != nil:
			return 0, r.explain(bad)
		case next == r.at:
			return n, nil
		case col < 0:
			return 0, r.lines.Errorf("index 0 does not exist, as indices start at 1 here; add base=0 if they start at 0")
		case col >= r.shape.Cols:
			return 0, r.lines.Errorf("index %d is outside the declared %d columns, which count from %d", f.index, r.shape.Cols, r.shape.Base)
		default:
			dst[n], r.at = blocks.Cell[float64]{Row: r.shape.Row, Col: col, Val: f.value}, next
			n++
		}
	}
	return n, nil
}

// startRow reads a row's prefix, and keeps the cells that are wanted of it.
func (r *reader) startRow() error {
	if r.rows != formats.Unknown && r.shape.Row >= r.rows {
		return r.lines.Errorf("row %d is outside the declared %d rows", r.shape.Row+1, r.rows)
	}
	if err := r.parsePrefix(); err != nil {
		return err
	}
	r.storage = r.storage[:0]
	keep := func(col int64, v float64) {
		r.storage = append(r.storage, blocks.Cell[float64]{Row: r.shape.Row, Col: col, Val: v})
	}
	switch {
	case r.part == weight:
		keep(0, r.weight)
	case r.part == queryID && !r.hasQueryID:
		return r.lines.Expected("qid: after the label", r.line)
	case r.part == queryID:
		keep(0, r.queryID)
	case r.part == labelSet:
		for _, v := range r.labels {
			if v < 0 || v != math.Trunc(v) || v >= float64(min(r.shape.Cols, 1<<53)) {
				return r.lines.Errorf("the label %g is not one of the columns 0 to %d of a matrix of labels", v, min(r.shape.Cols, 1<<53)-1)
			}
			keep(int64(v), 1)
		}
	case r.part == features && !r.labelLast:
	case len(r.labels) != 1:
		return r.lines.Errorf("the row has %d labels, not one; part=labels gives a matrix with a column for each label", len(r.labels))
	case r.labelLast:
		keep(r.shape.Cols, r.labels[0])
	default:
		keep(0, r.labels[0])
	}
	r.extra = r.storage
	return nil
}
