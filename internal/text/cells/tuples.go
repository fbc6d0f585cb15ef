package cells

import (
	"bytes"
	"context"
	"iter"
	"runtime"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text"
	"github.com/mapmm/mapmm/partition"
)

// ScanTuples yields the cells on the lines that start in span, in file order.
// Lines that are not plain tuples of the given shape are left to parse.
func ScanTuples(ctx context.Context, file *text.File, span blocks.Range, maxLine int64, shape *text.TupleShape, parse Parser, yield func(formats.Cells) error) (formats.Tally, error) {
	lines := file.Lines(ctx, span, maxLine)
	defer lines.Close()
	return Batches(func(dst []blocks.Cell[float64]) (int, error) { return fill(dst, lines, shape, parse) }, yield)
}

// DataLines yields the whole lines at the start of a text that hold data, each
// with the offset of the line after it.
func DataLines(head []byte) iter.Seq2[[]byte, int64] {
	return func(yield func([]byte, int64) bool) {
		for at := 0; ; {
			line, length := text.CutLine(head[at:])
			if at += length; length == len(line) || text.HasData(line) && !yield(line, int64(at)) {
				return
			}
		}
	}
}

// Line is a line that was kept, and the offset of the one after it.
type Line struct {
	Text []byte
	Next int64
}

// FirstLines returns the first lines of a file that hold data, at most count.
func FirstLines(file *text.File, count int) (first []Line, err error) {
	lines := file.Lines(context.Background(), file.Span(), text.MaxHeader)
	defer lines.Close()
	for len(first) < count && lines.More() {
		if lines.Offset() > text.MaxHeader {
			return nil, lines.Errorf("the comments before the data are longer than the limit of %d MiB", text.MaxHeader>>20)
		}
		var kept []byte
		if line := lines.Line(); text.HasData(line) {
			kept = bytes.Clone(line)
		}
		if lines.Skip(); kept != nil {
			first = append(first, Line{kept, lines.Offset()})
		}
	}
	return first, lines.Err()
}

// SeparatorOf returns what comes between the fields of a line: a comma or a
// semicolon if one follows the first field, and else blanks.
func SeparatorOf(line []byte) text.Separator {
	line = bytes.TrimLeft(line, " \t")
	if end := bytes.IndexAny(line, " \t,;"); end >= 0 {
		if rest := bytes.TrimLeft(line[end:], " \t"); len(rest) > 0 && (rest[0] == ',' || rest[0] == ';') {
			return text.Separator{rest[0], rest[0]}
		}
	}
	return text.Blanks
}

// Split is text.Fields for any separator. Empty fields at the end do not count.
func Split(dst [][]byte, line []byte, separator text.Separator) (count int) {
	if separator == text.Blanks {
		return text.Fields(dst, line)
	}
	if comment := bytes.IndexAny(line, "#%"); comment == 0 || comment > 0 && text.Fields(nil, line[comment-1:comment]) == 0 {
		line = line[:comment]
	}
	seen := 0
	for field := range bytes.SplitSeq(line, separator[:1]) {
		if field = bytes.Trim(field, " \t"); seen < len(dst) {
			dst[seen] = field
		}
		if seen++; len(field) > 0 {
			count = seen
		}
	}
	return count
}

// Estimate guesses the number of lines in a file from its first ones.
func Estimate(file *text.File) int64 {
	head := file.Head()
	return Extrapolate(file, max(1, bytes.Count(head, []byte("\n")), bytes.Count(head, []byte("\r"))))
}

// Extrapolate guesses how often a file has something that its head has count times.
func Extrapolate(file *text.File, count int) int64 {
	likely, _ := file.Size()
	return int64(float64(likely) * float64(count) / float64(max(1, len(file.Head()))))
}

// Base returns the option base=, which is 0, 1 or formats.Unknown.
func Base(opts formats.Options) (int64, error) {
	if _, err := opts.Choice("base", "0", "1"); err != nil {
		return 0, err
	}
	return opts.Count("base")
}

// Splits is file.Splits, but for a small file, which it still shares among the cores.
func Splits(file *text.File, size int64) []partition.Split {
	const leastShare = 96 << 10
	return file.Splits(min(size, max(leastShare, file.Span().Count(int64(8*runtime.GOMAXPROCS(0))))))
}
