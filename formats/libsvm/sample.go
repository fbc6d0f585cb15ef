package libsvm

import (
	"bytes"
	"errors"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/text"
	"github.com/mapmm/mapmm/internal/text/cells"
)

// leastCutHead is below the length of any head that is not a whole file.
const leastCutHead = 4 << 10

// sample is what the first lines of a file show, up to the first bad one.
type sample struct {
	bad bool
	// rows counts lines with data, and pairs and bare the features with and without values.
	rows, pairs, bare int
	multiLabelled     int
	// led counts the lines that start with a:b. Of them, indented start with a blank,
	// and ascending have an a that could be the first of the row's indices.
	led, indented, ascending int
	// firsts has the bit of each a below 63, and bit 63 for any other.
	firsts uint64
	// counts is the first line, if that is three whole numbers.
	counts []int64
}

func look(head []byte) (s sample) {
	// The last line may stop anywhere, but all its other fields are whole.
	if len(head) >= leastCutHead {
		head = head[:max(0, bytes.LastIndexAny(head, " \t,\r\n"))]
	}
	var p prefix
	for line := range cells.DataLines(append(slices.Clip(head), '\n')) {
		if s.rows++; s.rows == 1 {
			s.counts = threeCounts(line)
		}
		if s.bad = !s.add(line, &p); s.bad {
			break
		}
	}
	return s
}

// add reports whether the line is well formed.
func (s *sample) add(line []byte, p *prefix) bool {
	at, err := p.parse(line, labelAndWeight)
	if err != nil {
		return false
	}
	if len(p.labels) > 1 {
		s.multiLabelled++
	}
	first, _ := cutField(line, skipBlanks(line, 0), true)
	led := len(p.labels) == 1 && bytes.IndexByte(first, ':') >= 0
	ascending := led && !p.hasQueryID && p.labels[0] >= 0 && p.labels[0] == float64(int64(p.labels[0]))
	for {
		f, next, err := parseFeature(line, at, p.commas)
		if err != nil {
			return false
		}
		if next == at {
			break
		}
		if at = next; f.bare {
			s.bare++
		} else {
			s.pairs++
		}
		ascending = ascending && float64(f.index) > p.labels[0]
	}
	if led {
		s.led++
		if isBlank(line[0]) {
			s.indented++
		}
	}
	if ascending {
		s.ascending++
		s.firsts |= 1 << int(min(p.labels[0], 63))
	}
	return true
}

func threeCounts(line []byte) (counts []int64) {
	var fields [3][]byte
	if text.Fields(fields[:], line) != len(fields) {
		return nil
	}
	for _, field := range fields {
		n, ok := text.ParseWhole(field)
		if !ok || n < 0 || n > blocks.MaxDimension {
			return nil
		}
		counts = append(counts, n)
	}
	return counts
}

// leadingPair tells XGBoost's label:weight from the first feature of a row with no
// label, unless the option weights= does.
func (s sample) leadingPair(weights string) (leadingPair, error) {
	// A few rows may ascend by chance, and the labels 0 and 1 do so as a rule.
	const chance, binary = 4, 0b11
	switch {
	case weights == "true":
		return labelAndWeight, nil
	case weights == "false", s.multiLabelled > 0, s.led > 0 && s.indented == s.led && s.led < s.rows:
		return firstFeature, nil
	case s.led == 0:
		return byIndent, nil
	case s.ascending == s.led && s.firsts != binary && (s.led > chance || s.pairs > 16*chance || s.indented > 0):
		return 0, errors.New("its lines start with a:b, which could be label:weight or the first feature of a row with no label: add weights=true or weights=false")
	}
	return labelAndWeight, nil
}

// Recognize reports whether the start of a text is rows of labels and index:value.
func Recognize(head []byte) bool {
	s := look(head)
	if s.counts != nil {
		s.bare -= len(s.counts) - 1
	}
	return !s.bad && s.pairs > 0 && s.pairs >= s.bare
}
