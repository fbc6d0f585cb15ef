package csv

import (
	"bytes"
	"context"
	"slices"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
)

// OpenPart implements formats.Leader. Spark repeats the header in each part, and
// SystemDS has it only in the first.
func (s *source) OpenPart(in *storage.Input) (formats.Source, error) {
	ctx := context.Background() // The sample is bounded.
	file, start, err := openText(in)
	if err != nil {
		return nil, err
	}
	bodyAt, err := s.findPartBody(ctx, start)
	if err != nil {
		return nil, locate(ctx, start, err)
	}
	part := newSource(in, file, s.layout, bodyAt)
	part.isPart = true
	return part, nil
}

// findPartBody returns where the rows of another part start.
func (s *source) findPartBody(ctx context.Context, part *text.File) (int64, error) {
	first, err := takeSample(ctx, part, s.dialect, s.missingWords, 1)
	if err != nil && s.skipLines <= 0 {
		return 0, err
	}
	// A part that starts with a row has no titles, whatever the first one has.
	line, _ := text.CutLine(part.Head())
	if own, _ := text.CutLine(s.file.Head()); bytes.Equal(line, own) || len(first.rows) == 0 || !s.fits(first.rows[0]) {
		if part, _, err = skipPreamble(ctx, part, s.skipLines); err != nil {
			return 0, err
		}
	}
	if first, err = takeSample(ctx, part, s.dialect, s.missingWords, s.titles+s.headers+1); err != nil {
		return 0, err
	}
	for i, w := range first.rows {
		same, difference, err := s.compareHeader(ctx, part, w)
		switch {
		case err != nil:
			return 0, err
		case same:
			return first.rows[min(i+s.headers, len(first.rows))-1].end, nil
		case w.hash && !s.startsWithText:
		case s.fits(w) && difference <= 0 && i == 0:
			return part.Start(), nil
		case s.fits(w) && difference <= 0:
			return w.start, nil
		case i >= s.titles && s.headers > 0 && (w.numbers == 0 || difference > 0):
			return 0, faultAt(w.start, "this header differs from that of %s, at %s: the parts of a table must have the same columns in the same order",
				s.Name(), s.columnName(difference))
		case i >= s.titles:
			// The scan words what is wrong with it.
			return part.Start(), nil
		}
	}
	return part.Start(), nil
}

// fits reports whether w could be a row of the table.
func (y *layout) fits(w row) bool {
	if w.cells < y.width && w.numbers == 0 && w.texts > 0 || w.filled == 1 && w.texts == 1 && y.titles > 0 {
		return false
	}
	return !slices.ContainsFunc(y.selection.Values, func(i int) bool { return i < len(w.kinds) && w.kinds[i].isText() })
}

// compareHeader reports whether w repeats the header. If not, it returns the first column that differs.
func (s *source) compareHeader(ctx context.Context, part *text.File, w row) (same bool, difference int, err error) {
	if s.headers == 0 {
		return false, 0, nil
	}
	agreed := 0
	err = s.readNames(ctx, part, w.start, func(column int, name []byte) bool {
		if column >= len(s.columns) || string(name) != s.columns[column].Name {
			return false
		}
		agreed = column + 1
		return true
	})
	if agreed == 1 && s.columns[0].Name == "" {
		// A missing first cell is no sign of a header.
		agreed = 0
	}
	return agreed == len(s.columns) && w.filled <= s.width, agreed * min(1, w.texts), err
}
