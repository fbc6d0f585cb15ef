package csv

import (
	"bytes"
	"context"
	"slices"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
)

// maxTitles is how many rows of a later part are searched for its header.
const maxTitles = 50

// OpenPart implements formats.Leader. Spark repeats the header in each part, and
// SystemDS has it only in the first.
func (s *source) OpenPart(in *storage.Input) (formats.Source, error) {
	ctx := context.Background() // The sample is bounded.
	file, start, done, err := openText(in)
	if err != nil {
		return nil, err
	}
	defer done()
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
	// skip= is for a part that starts like the first one, or with what is no row.
	first, _ := takeSample(ctx, part, s.dialect, s.missingWords, 1)
	line, _ := text.CutLine(part.Head())
	own, _ := text.CutLine(s.file.Head())
	if bytes.Equal(line, own) || len(first.rows) == 0 || s.hasWords(first.rows[0]) || first.rows[0].cells < s.width {
		var err error
		if part, _, err = skipPreamble(ctx, part, s.skipLines); err != nil {
			return 0, err
		}
		first.rows = nil
	}
	if len(first.rows) == 0 || first.rows[0].numbers == 0 || s.headers > 1 {
		// The scan meets any fault again.
		first, _ = takeSample(ctx, part, s.dialect, s.missingWords, maxTitles+s.headers)
	}

	bodyAt := part.Start()
	for i, w := range first.rows {
		agreed, err := s.agreeingNames(ctx, part, w)
		switch isTitle := w.numbers == 0 && w.texts > 0 && (w.cells < s.width || w.filled == 1 && s.hasWords(w) && s.width > 1); {
		case err != nil:
			return 0, err
		case agreed == len(s.columns) && w.filled <= s.width:
			return first.rows[min(i+s.headers, len(first.rows))-1].end, nil
		case w.filled == 0, w.hash && !s.startsWithText:
		case isTitle && s.meta == nil:
			bodyAt = w.end
		case s.headers > 0 && (s.hasWords(w) && w.numbers == 0 || s.numbersAsNames && agreed > 0):
			return 0, faultAt(w.start, "this header differs from that of %s, at %s: the parts of a table must have the same columns in the same order",
				s.Name(), s.columnName(agreed))
		default:
			// The scan words whatever is wrong with it.
			return bodyAt, nil
		}
	}
	return bodyAt, nil
}

// hasWords reports whether w has text where the matrix has numbers.
func (y *layout) hasWords(w row) bool {
	return slices.ContainsFunc(y.selection.Values, func(i int) bool { return i < len(w.kinds) && w.kinds[i].isText() })
}

// agreeingNames returns for how many columns w repeats the header.
func (s *source) agreeingNames(ctx context.Context, part *text.File, w row) (agreed int, err error) {
	if s.headers == 0 {
		return 0, nil
	}
	err = s.readNames(ctx, part, w.start, func(column int, name []byte) bool {
		if column >= len(s.columns) || string(name) != s.columns[column].Name {
			return false
		}
		agreed = column + 1
		return true
	})
	return agreed, err
}
