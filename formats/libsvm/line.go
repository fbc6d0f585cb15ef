package libsvm

import (
	"bytes"
	"strconv"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/text"
)

// syntaxError says that a line has something in place of what was expected.
type syntaxError struct {
	expected string
	found    []byte
}

func isBlank(b byte) bool { return b == ' ' || b == '\t' }

func skipBlanks(line []byte, at int) int {
	for at < len(line) && isBlank(line[at]) {
		at++
	}
	return at
}

// cutField returns the field at position at, which ends at a blank, a comment or,
// if commas, a comma, and the position after it.
func cutField(line []byte, at int, commas bool) (field []byte, next int) {
	next = at
	for next < len(line) && !isBlank(line[next]) && line[next] != '#' && (!commas || line[next] != ',') {
		next++
	}
	return line[at:next], next
}

// prefix is what comes before a row's features.
type prefix struct {
	labels          []float64
	weight, queryID float64
	hasQueryID      bool
	// commas says that features are separated by commas, as SystemDS has it by default.
	commas bool
}

// parse reads the start of a line that has data, and returns the position after it.
func (p *prefix) parse(line []byte, leading leadingPair) (at int, err *syntaxError) {
	*p = prefix{labels: p.labels[:0], weight: 1}
	if at, err = p.parseLabels(line, leading); err != nil || p.commas {
		return at, err
	}
	for start := skipBlanks(line, at); start < len(line) && line[start] > '9'; start = skipBlanks(line, at) {
		field, next := cutField(line, start, false)
		name, number, _ := bytes.Cut(field, []byte(":"))
		v, ok := text.ParseFloat(number)
		switch {
		case ok && string(name) == "qid":
			p.queryID, p.hasQueryID = v, true
		case ok && string(name) == "cost": // SVMlight's name for a weight.
			p.weight = v
		default:
			return 0, &syntaxError{"index:value or qid:number", field}
		}
		at = next
	}
	return at, nil
}

func (p *prefix) parseLabels(line []byte, leading leadingPair) (at int, err *syntaxError) {
	for start := skipBlanks(line, 0); ; start = skipBlanks(line, at+1) {
		field, next := cutField(line, start, true)
		number, weight, paired := bytes.Cut(field, []byte(":"))
		if paired {
			if p.commas = len(p.labels) > 0; p.commas || field[0] == 'q' || leading == firstFeature || leading == byIndent && start > 0 {
				return at, nil
			}
			var ok bool
			if p.weight, ok = text.ParseFloat(weight); !ok {
				return 0, &syntaxError{"label:weight", field}
			}
		}
		v, ok := text.ParseFloat(number)
		if !ok {
			return 0, &syntaxError{"a label", line[start:]}
		}
		if p.labels, at = append(p.labels, v), next; at == len(line) || line[at] != ',' {
			return at, nil
		}
	}
}

// feature is a field after the prefix, with its index as it is written.
type feature struct {
	index int64
	value float64
	// bare says that it has no value.
	bare bool
}

// parseFeature reads the field that follows position at, and returns the position
// after it. At the end of the line or at a comment that is at itself.
func parseFeature(line []byte, at int, commas bool) (f feature, next int, err *syntaxError) {
	start := skipBlanks(line, at)
	separated := at == 0
	if commas && start < len(line) && line[start] == ',' {
		start, separated = skipBlanks(line, start+1), true
	}
	if start == len(line) || line[start] == '#' {
		return f, at, nil
	}
	field, next := cutField(line, start, commas)
	if commas && !separated {
		return f, 0, &syntaxError{"a comma between features, as there is one after the label", line}
	}
	digits, number, paired := bytes.Cut(field, []byte(":"))
	index, bad := strconv.ParseUint(string(digits), 10, 63)
	f = feature{index: int64(index), value: 1, bare: !paired}
	ok := !commas
	if paired {
		// SystemDS's files may double the colon.
		f.value, ok = text.ParseFloat(bytes.TrimPrefix(number, []byte(":")))
	}
	if bad != nil || !ok || index > blocks.MaxDimension {
		return f, 0, &syntaxError{"index:value, with an index up to 2^62", field}
	}
	return f, next, nil
}
