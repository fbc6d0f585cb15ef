package csv

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/columns"
	"github.com/mapmm/mapmm/internal/text"
)

// layout is how the rows of a table become those of a matrix. It follows from
// the file and the options alone, so every process comes to the same one.
type layout struct {
	settings
	top
	// width is the cells in a row of the file, and values those that the matrix takes.
	width, values int
	// columns are the first maxJudged, and selection is the part that each plays.
	columns   []columns.Column
	selection columns.Selection
	// runs has, for each of columns, how many values follow each other from it on.
	runs []int
	// order is where in a row's values each column of the matrix is, or nil if in its place.
	order []int

	startsWithText bool
	// numbersAsNames says that the header looks like a row, but for its label.
	numbersAsNames bool
	// headerAt and bodyAt are offsets in the text.
	headerAt, bodyAt int64
	// small says that the sample was the whole file.
	small bool
	notes []string
}

// findLayout reads the first rows of file. Its errors may be faults.
func findLayout(ctx context.Context, file *text.File, set settings) (*layout, error) {
	y := &layout{settings: set}
	file, declaredSep, err := skipPreamble(ctx, file, set.skipLines)
	if err != nil {
		return nil, err
	}
	if y.sep = cmp.Or(y.sep, declaredSep); y.sep == "" {
		y.sep = findSeparator(ctx, file, set)
	}
	first, err := takeSample(ctx, file, y.dialect, y.missingWords, sampleRows)
	if first.sawBackslash && y.quoting == doubled {
		y.quoting = backslashed
		first, err = takeSample(ctx, file, y.dialect, y.missingWords, sampleRows)
	}
	if err != nil {
		return nil, err
	}
	rows := y.withoutComments(first.rows)
	if len(rows) > 0 {
		if y.top, err = newSurvey(rows, y.sep).findTop(set); err != nil {
			return nil, err
		}
	}
	body := rows[y.titles+y.headers:]
	y.small = first.whole
	y.place(file, rows)
	if err := y.measure(file, rows); err != nil {
		return nil, err
	}
	votes := countVotes(body, y.width)
	if err := y.chooseColumns(ctx, file, votes); err != nil {
		return nil, err
	}
	y.numbersAsNames = y.headers > 0 && y.run(0) == 0 && !y.shifted && !y.hasWords(rows[y.titles])
	if err := y.chooseNotation(body, votes); err != nil {
		return nil, err
	}
	y.chooseForEmptyRows(body)
	y.describe(votes)
	return y, nil
}

// withoutComments drops the rows that start with #, unless they have labels that
// do, or are a header such as "#id,x,y".
func (y *layout) withoutComments(rows []row) []row {
	plain := slices.DeleteFunc(slices.Clone(rows), func(w row) bool { return w.hash })
	if len(plain) == len(rows) {
		return rows
	}
	s := newSurvey(plain, y.sep)
	if s.filled == 0 {
		s = newSurvey(rows, y.sep)
	}
	labeled := len(s.votes) > 0 && !s.votes[0].numeric() && !y.matrix
	var kept []row
	for i, w := range rows {
		isHeader := len(kept) == 0 && y.sep != spaces && y.headerRows != 0 && w.numbers == 0 && i+1 < len(rows) && s.isData(rows[i+1])
		if !w.hash || w.cells == s.width && (labeled || isHeader) {
			kept = append(kept, w)
		}
	}
	return kept
}

// place finds where the header and the body start.
func (y *layout) place(file *text.File, rows []row) {
	above := y.titles + y.headers
	if y.bodyAt = file.Start(); y.headers > 0 {
		y.headerAt, y.bodyAt = rows[y.titles].start, rows[above-1].end
	}
	// pandas ends a header of several rows with an empty one.
	for y.headers > 1 && above < len(rows) && rows[above].filled == 0 {
		y.bodyAt, above = rows[above].end, above+1
	}
	if y.headers == 0 && y.meta == nil && above < len(rows) {
		y.bodyAt = rows[above].start
	}
}

// measure finds the width. Empty columns at the end that have no name are no part of it.
func (y *layout) measure(file *text.File, rows []row) error {
	body := rows[y.titles+y.headers:]
	most := usualWidth(body)
	if y.headers > 0 {
		header := rows[y.titles]
		if y.width, most = header.filled, header.cells; y.shifted {
			y.width, most = y.width+1, most+1
		}
	} else if y.Fills {
		most = math.MaxInt
	}
	cells := y.width
	for _, w := range body {
		y.width, cells = max(y.width, min(w.filled, most)), max(cells, min(w.cells, most))
	}
	switch {
	case y.meta != nil && y.meta.Cols > 0 && (len(rows) == 0 || y.meta.Cols >= int64(y.width) && y.meta.Cols <= int64(cells)):
		y.width = int(y.meta.Cols)
	case y.meta != nil && y.meta.Cols != formats.Unknown && len(rows) > 0:
		return fmt.Errorf("%s has %d columns, but %s says %d: correct or remove the metadata", file.Name(), cells, y.meta.Path, y.meta.Cols)
	case len(rows) == 0 && y.cols > 0:
		y.width = int(y.cols)
	case y.matrix || y.width == 0 || y.cols == int64(cells):
		y.width = cells
	}
	if y.width == 0 {
		return fmt.Errorf("%s is empty: it has no rows, and no header to tell its columns", file.Name())
	}
	return nil
}

func (y *layout) chooseNotation(body []row, votes []vote) error {
	if y.notation.mark != 0 {
		return nil
	}
	var seen kindSet
	for _, i := range y.selection.Values {
		seen |= votes[i].seen
	}
	var sure bool
	if y.notation, sure = notationOf(seen, y.sep); sure {
		return nil
	}
	for _, w := range body {
		for i, kind := range w.kinds[:min(len(w.kinds), len(votes))] {
			if y.run(i) > 0 && (kind == commaOrGroup || kind == pointOrGroup && y.notation.mixed) {
				return faultAt(w.start, "%s has a number like 1,234 or 1.234, and the other numbers do not show whether that is over a thousand or under two: add decimal=point or decimal=comma",
					y.columnName(i))
			}
		}
	}
	return nil
}

// chooseForEmptyRows tells spacing from rows whose cells are all missing, if the file shows which they are.
func (y *layout) chooseForEmptyRows(body []row) {
	switch {
	case y.emptyRows != ask:
	case y.selection.Label != columns.None:
		// A row would have a label.
		y.emptyRows = skip
	case y.Fills || slices.ContainsFunc(body, func(w row) bool {
		return w.filled > 0 && slices.Contains(w.kinds[:min(len(w.kinds), y.width)], emptyCell)
	}):
		y.emptyRows = keep
	}
}

func (y *layout) describe(votes []vote) {
	note := func(applies bool, note string) {
		if applies {
			y.notes = append(y.notes, note)
		}
	}
	note(y.meta != nil, "as .mtd says")
	note(y.sep != ",", "separated by "+separatorName(y.sep))
	note(y.titles > 0, english.Plural(y.titles, "title row", "")+" skipped")
	note(y.headers == 0, "no header")
	note(y.headers == 1, "header")
	note(y.headers > 1, fmt.Sprintf("header of %d rows", y.headers))
	note(y.notation.mark == ',', "decimal commas")
	note(y.notation.mixed, "decimal points and commas")
	y.notes = append(y.notes, y.selection.Notes()...)
	if i := slices.IndexFunc(votes, func(v vote) bool { return !v.numeric() && v.seen.has(unitCell) && !v.seen.has(textCell) }); i >= 0 {
		note(y.run(i) == 0, y.columnName(i)+" counts as text because its numbers have units")
	}
}
