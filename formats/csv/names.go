package csv

import (
	"bytes"

	"github.com/mapmm/mapmm/internal/text"
)

// appendName appends a user's text as one cell that every reader takes as text.
func (t style) appendName(dst, name []byte) []byte {
	guarded := !t.verbatim && isFormula(name)
	if !guarded && !t.needsQuotes(name) {
		return append(dst, name...)
	}
	if dst = append(dst, '"'); guarded {
		dst = append(dst, '\'')
	}
	for _, b := range name {
		if dst = append(dst, b); b == '"' {
			dst = append(dst, b)
		}
	}
	return append(dst, '"')
}

// isFormula reports whether a spreadsheet would compute a cell. A signed number
// such as -5 is a constant there, and a sign alone is text.
func isFormula(name []byte) bool {
	name = bytes.TrimLeft(name, " \t\r\n\x00")
	if len(name) < 2 {
		return false
	}
	switch name[0] {
	case '=', '@':
		return true
	case '+', '-':
		_, isNumber := text.ParseFloat(name)
		return !isNumber || len(bytes.Trim(name, "+-.0123456789eE")) > 0
	}
	return false
}

func (t style) needsQuotes(name []byte) bool {
	if len(name) == 0 {
		return t.sep == ' '
	}
	// A spreadsheet may cut at another separator than ours, and readers trim cells and skip comments.
	return bytes.ContainsAny(name, ",;\t\"\r\n") || bytes.IndexByte(name, t.sep) >= 0 ||
		name[0] == '#' || name[0] == ' ' || name[len(name)-1] == ' '
}
