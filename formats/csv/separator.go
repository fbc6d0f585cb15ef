package csv

import (
	"bytes"
	"context"
	"slices"

	"github.com/mapmm/mapmm/internal/text"
)

// trialRows is how many rows each separator is tried on.
const trialRows = 100

// trial is how well a separator explains the first rows.
type trial struct {
	sep   string
	width int
	// score is the bytes that it makes numbers of, in each row.
	score float64
	// even says that all rows have the same two or more cells, and some are numbers.
	even bool
}

func (t trial) beats(o trial) bool {
	switch {
	case t.sep == spaces:
		// Labels have spaces and numbers in them, so a narrow win is none.
		return t.score > 1.5*o.score && (t.even || !o.even)
	case t.even != o.even:
		return t.even
	}
	return t.score > o.score || t.score == o.score && t.width > o.width
}

// findSeparator returns the one that makes the most numbers of the first rows.
func findSeparator(ctx context.Context, file *text.File, s settings) string {
	best := trial{sep: ",", width: 1}
	// What the start of a file lacks is no separator, unless that is all comments.
	head, absent := file.Head(), false
	if tail := head[bytes.LastIndexByte(bytes.TrimRight(head, "\r\n"), '\n')+1:]; s.skipLines <= 0 && text.HasData(tail) {
		absent = true
	}
	for _, sep := range []string{",", "\t", ";", "|", spaces} {
		if absent && sep != "," && !bytes.Contains(head, []byte(sep)) && (sep != spaces || !slices.Contains(head, '\t')) {
			continue
		}
		if sep == "," && s.notation.mark == ',' && !slices.Contains(head, '"') {
			best.sep = ";"
			continue
		}
		// A wrong separator may well meet a bad quote. The right one meets it again.
		first, _ := takeSample(ctx, file, dialect{sep, s.quoting}, nil, trialRows)
		if t := judgeSeparator(sep, first.rows); sep == "," || t.width > 1 && t.beats(best) {
			best = t
		}
	}
	return best.sep
}

func judgeSeparator(sep string, rows []row) trial {
	t := trial{sep: sep, width: usualWidth(rows), even: true}
	usual, withNumbers := 0, 0
	for _, w := range rows {
		if w.hash && w.cells != t.width {
			continue
		}
		t.even = t.even && w.cells == t.width
		if w.numbers == 0 {
			continue
		}
		if withNumbers++; w.cells == t.width {
			usual++
		}
		// "Item 12,5" is a label and a number.
		if t.score += float64(w.numberBytes); sep == spaces && w.texts > 0 {
			t.score -= float64(w.commaBytes)
		}
	}
	if withNumbers > 0 {
		t.score *= float64(usual) / float64(withNumbers) / float64(len(rows))
	}
	t.even = t.even && t.width > 1 && t.score > 0
	return t
}

// skipPreamble returns the text after the lines that skip= names, or after a first
// line such as "sep=;". That is how Excel is told the separator, which it returns too.
func skipPreamble(ctx context.Context, file *text.File, lines int64) (rest *text.File, sep string, err error) {
	first, _ := text.CutLine(file.Head())
	if named, found := bytes.CutPrefix(bytes.Trim(first, `"`), []byte("sep=")); found && len(named) > 0 && lines <= 0 {
		if sep, err = checkSeparator(string(named[:1])); err == nil {
			lines = 1
		}
	}
	r := dialect{sep: ","}.read(ctx, file, file.Span(), text.MaxLine)
	defer r.Close()
	for ; lines > 0 && r.More(); lines-- {
		r.skipLine()
	}
	return file.From(r.Offset()), sep, r.err()
}
