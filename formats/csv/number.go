package csv

import (
	"bytes"
	"slices"

	"github.com/mapmm/mapmm/internal/text"
)

// notation is how the numbers of a table are spelled.
type notation struct {
	// mark is the decimal mark.
	mark byte
	// grouped says that thousands may be set apart, as in 1,234.5 or 1.234,5.
	grouped bool
	// mixed says that a comma is a decimal mark too, where it can be nothing else.
	mixed bool
}

var (
	pointNotation = notation{mark: '.', grouped: true}
	commaNotation = notation{mark: ',', grouped: true}
)

func (n notation) parse(cell []byte) (v float64, ok bool) {
	if n.mixed && classify(cell) == commaCell {
		n = commaNotation
	}
	if n.mark == '.' {
		if v, ok = text.ParseFloat(cell); ok || !n.grouped {
			return v, ok
		}
	}
	var buffer [48]byte
	plain, rest := ungroup(buffer[:0], cell, '.'+','-n.mark)
	if n.mark == ',' && bytes.IndexByte(rest, '.') >= 0 {
		return 0, false
	}
	plain = append(plain, rest...)
	if i := bytes.IndexByte(plain, ','); i >= 0 && n.mark == ',' {
		plain[i] = '.'
	}
	return text.ParseFloat(plain)
}

func withoutSigns(cell []byte) []byte {
	for len(cell) > 0 && (cell[0] == '+' || cell[0] == '-') {
		cell = cell[1:]
	}
	return cell
}

func countDigits(b []byte) (n int) {
	for n < len(b) && b[n]-'0' <= 9 {
		n++
	}
	return n
}

// ungroup appends the sign and the integer part of a number to whole, without the
// marks between its thousands, and returns the rest.
func ungroup(whole, cell []byte, group byte) (_, rest []byte) {
	sign := len(cell) - len(withoutSigns(cell))
	digits := countDigits(cell[sign:])
	whole, rest = append(whole, cell[:sign+digits]...), cell[sign+digits:]
	if digits == 0 || digits > 3 || cell[sign] == '0' {
		return whole, rest
	}
	for _, mark := range []string{string(rune(group)), "'", "’", "\u00a0", "\u202f"} {
		for bytes.HasPrefix(rest, []byte(mark)) && countDigits(rest[len(mark):]) == 3 {
			whole, rest = append(whole, rest[len(mark):][:3]...), rest[len(mark)+3:]
		}
	}
	return whole, rest
}

var missingWords = []string{"NA", "N/A", "null", "#N/A"}

func isMissing(cell []byte, moreWords []string) bool {
	return slices.ContainsFunc(missingWords, func(word string) bool { return len(word) == len(cell) && bytes.EqualFold(cell, []byte(word)) }) ||
		slices.ContainsFunc(moreWords, func(word string) bool { return word == string(cell) })
}

// cellKind is what a cell holds, whatever the notation.
type cellKind uint8

const (
	emptyCell cellKind = iota
	missingCell
	textCell
	unitCell // 12 kg, $5, 10%: text too, but it is worth saying why.
	// The rest are numbers.
	wholeCell      // 12
	otherCell      // 1e3, nan
	pointCell      // 1.5, 1,234.5
	commaCell      // 1,5, 1.234,5
	pointOrGroup   // 1.234
	commaOrGroup   // 1,234
	unreadableCell // (1.5), 1.5-, 1 234: meant as a number, so it must not pass for a label.
)

func (k cellKind) isNumber() bool { return k >= wholeCell }

func (k cellKind) isText() bool { return k == textCell || k == unitCell }

var withUnit = text.Pattern(`^-?(\p{Sc} ?-?[0-9][0-9.,]*|[0-9][0-9.,]*( ?[%\p{Sc}]| [\pL°/²³]{1,5}))$`)

const numeral = `[0-9][0-9.,]*([eE][-+−]?[0-9]+)?`

var unreadable = text.Pattern(`^(` +
	`\(` + numeral + `\)|` + numeral + `-|[−–]` + numeral + // Negative, as accountants and typesetters have it.
	`|-?[0-9]{1,3}( [0-9]{3})+([.,][0-9]+)?` + // Spaces between the thousands.
	`|[\[({]+ *-?` + numeral + `|-?` + numeral + ` *[\])};]+` + // The ends of a row that was printed as an array.
	`)$`)

func classify(cell []byte) cellKind {
	if len(cell) == 0 {
		return emptyCell
	}
	unsigned := withoutSigns(cell)
	digits := countDigits(unsigned)
	// The shape of 1.234 and of 1,234.
	twoWays := digits >= 1 && digits <= 3 && unsigned[0] != '0' && len(unsigned) == digits+4 && countDigits(unsigned[digits+1:]) == 3
	if _, ok := text.ParseFloat(cell); ok {
		switch {
		case digits == len(unsigned):
			return wholeCell
		case unsigned[digits] != '.':
			return otherCell
		case twoWays:
			return pointOrGroup
		}
		return pointCell
	}
	if !bytes.ContainsAny(cell[:min(len(cell), 5)], "0123456789") {
		return textCell
	}
	_, withPoint := pointNotation.parse(cell)
	_, withComma := commaNotation.parse(cell)
	switch {
	case withPoint && withComma && bytes.IndexByte(cell, ',') >= 0:
		return commaOrGroup
	case withPoint && withComma:
		return otherCell
	case withPoint:
		return pointCell
	case withComma && cell[0] != ',' && cell[len(cell)-1] != ',':
		return commaCell
	case unreadable().Match(cell):
		return unreadableCell
	case withUnit().Match(cell):
		return unitCell
	}
	return textCell
}

// kindSet is a set of cellKinds.
type kindSet uint16

func (s kindSet) has(k cellKind) bool { return s>>k&1 != 0 }

// notationOf returns the notation that numbers of the given kinds are in, and
// whether they leave no doubt.
func notationOf(seen kindSet, sep string) (n notation, sure bool) {
	// Who separates by commas does not write 1.234 for a thousand and more.
	point := seen.has(pointCell) || sep == "," && seen.has(pointOrGroup)
	switch comma := seen.has(commaCell); {
	case point && comma && sep != ",":
		return notation{mark: '.', mixed: true}, !seen.has(pointOrGroup) && !seen.has(commaOrGroup)
	case point:
		return pointNotation, true
	case comma:
		return commaNotation, true
	}
	return notation{mark: '.'}, !seen.has(commaOrGroup)
}
