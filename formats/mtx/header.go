package mtx

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/text"
)

type symmetry string

const (
	general   symmetry = "general"
	symmetric symmetry = "symmetric"
	skew      symmetry = "skew-symmetric"
)

// header is what the banner and the size line say.
type header struct {
	vector, array, pattern bool
	symmetry               symmetry
	// entries is declared only by the coordinate form.
	rows, cols, entries int64
}

// Recognize reports whether the start of a text has a MatrixMarket banner
// before any data.
func Recognize(head []byte) bool {
	for len(head) > 0 {
		line, length := text.CutLine(head)
		if _, ok := bannerWords(line); ok {
			return true
		}
		if text.HasData(line) {
			break
		}
		head = head[length:]
	}
	return false
}

// bannerWords returns, in lower case, the words that follow "%%MatrixMarket".
// Published files have one % too, and blanks around it.
func bannerWords(line []byte) (words []string, ok bool) {
	const tag, longest = "matrixmarket", 1024
	rest := bytes.TrimLeft(line, "% \t")
	if len(rest) < len(tag) || len(rest) > longest || !bytes.EqualFold(rest[:len(tag)], []byte(tag)) {
		return nil, false
	}
	plain, _, _ := strings.Cut(strings.ToLower(string(rest[len(tag):])), "%")
	words = strings.Fields(plain)
	// A comment may begin with the same word.
	return words, bytes.HasPrefix(line, []byte("%%")) || len(words) > 0 && (words[0] == "matrix" || words[0] == "vector")
}

// readHeader reads through the size line, and returns the text after it. A
// symmetry that is given replaces the banner's.
func readHeader(file *text.File, given symmetry) (h header, body *text.File, err error) {
	lines := file.Lines(context.Background(), file.Span(), text.MaxHeader)
	defer lines.Close()
	for ; lines.More(); lines.Skip() {
		if lines.Offset() > text.MaxHeader {
			return h, nil, lines.Errorf("the header is longer than the limit of %d MiB", text.MaxHeader>>20)
		}
		line := lines.Line()
		words, isBanner := bannerWords(line)
		switch seenBanner := h.symmetry != ""; {
		case isBanner && !seenBanner:
			if err := h.parseBanner(lines, words); err != nil {
				return h, nil, err
			}
			h.symmetry = cmp.Or(given, h.symmetry)
		case !text.HasData(line):
		case !seenBanner:
			return h, nil, lines.Errorf("expected a %%%%MatrixMarket banner, found %s; for bare cells, add format=ijv", text.Quote(line))
		default:
			if err := h.parseSize(lines); err != nil {
				return h, nil, err
			}
			lines.Skip()
			return h, file.From(lines.Offset()), nil
		}
	}
	if err := lines.Err(); err != nil {
		return h, nil, err
	}
	if len(file.Head()) == 0 {
		return h, nil, fmt.Errorf("%s is empty", file.Name())
	}
	return h, nil, fmt.Errorf("%s ends before its size line, so it may be cut off", file.Name())
}

func (h *header) parseBanner(lines *text.Lines, words []string) error {
	if len(words) == 3 {
		words = append(words, string(general))
	}
	if len(words) != 4 {
		return lines.Expected("a banner such as %%MatrixMarket matrix coordinate real general", lines.Line())
	}
	object, form, field, mirror := words[0], words[1], words[2], words[3]
	if field == "complex" {
		return lines.Errorf("complex values are not supported: save the real and imaginary parts as two matrices")
	}
	for i, choices := range [][]string{
		{"matrix", "vector"},
		{"coordinate", "array"},
		{"real", "double", "float", "integer", "unsigned-integer", "pattern"},
		{string(general), string(symmetric), string(skew), "hermitian"},
	} {
		if !slices.Contains(choices, words[i]) {
			return lines.Expected("one of "+strings.Join(choices, ", ")+" in the banner", []byte(words[i]))
		}
	}
	h.vector, h.array, h.pattern, h.symmetry = object == "vector", form == "array", field == "pattern", symmetry(mirror)
	if mirror == "hermitian" {
		h.symmetry = symmetric // As the values are real.
	}
	if h.array && h.pattern {
		return lines.Errorf("the banner says both array and pattern, but a pattern has to be in coordinate form")
	}
	return nil
}

func (h *header) parseSize(lines *text.Lines) error {
	h.cols = 1
	sizes, what := []*int64{&h.rows, &h.cols}, "the numbers of rows and columns"
	if h.vector {
		sizes, what = sizes[:1], "the length"
	}
	if !h.array {
		sizes, what = append(sizes, &h.entries), what+", then of entries"
	}
	var fields [3][]byte
	if text.Fields(fields[:], lines.Line()) != len(sizes) {
		return lines.Expected(what, lines.Line())
	}
	for i, size := range sizes {
		var ok bool
		if *size, ok = text.ParseWhole(fields[i]); !ok || *size < 0 || *size > blocks.MaxDimension {
			return lines.Expected("a size from 0 to 2^62", fields[i])
		}
	}
	if h.symmetry != general && (h.rows != h.cols || h.vector) {
		return lines.Errorf("a %s matrix has to be square, and this one is %d x %d", h.symmetry, h.rows, h.cols)
	}
	if h.array && h.rows > 0 && h.cols > blocks.MaxDimension/h.rows {
		return lines.Errorf("an array of %d x %d is above the limit of 2^62 values", h.rows, h.cols)
	}
	return nil
}

func (h *header) notes() []string {
	notes := []string{"coordinate"}
	if h.array {
		notes[0] = "array"
	}
	if h.pattern {
		notes = append(notes, "pattern")
	}
	if h.symmetry != general {
		notes = append(notes, string(h.symmetry))
	}
	return notes
}
