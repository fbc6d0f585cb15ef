package text

import (
	"encoding/binary"
	"math/bits"
	"strconv"
)

// CutLine returns the first line of text without its end, and its length with
// it. LF, CRLF and CR each end a line.
func CutLine(text []byte) (line []byte, length int) {
	i := 0
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		if low := lowBytes(word); low != 0 {
			if at := i + bits.TrailingZeros64(low)/8; text[at] == '\n' {
				return text[:at], at + 1
			}
			if hasByte(word, '\n') || hasByte(word, '\r') {
				break
			}
		}
	}
	for ; i < len(text); i++ {
		if isLineEnd(text[i]) {
			if text[i] == '\r' && i+1 < len(text) && text[i+1] == '\n' {
				return text[:i], i + 2
			}
			return text[:i], i + 1
		}
	}
	return text, len(text)
}

// lowBytes is 0 unless some byte is below 14, as both line ends and few others
// are. Its lowest bit is in the first of them.
func lowBytes(word uint64) uint64 { return (word - 0x0e0e0e0e0e0e0e0e) &^ word & 0x8080808080808080 }

func hasByte(word uint64, b byte) bool {
	word ^= 0x0101010101010101 * uint64(b)
	return (word-0x0101010101010101)&^word&0x8080808080808080 != 0
}

func isLineEnd(b byte) bool { return b == '\n' || b == '\r' }
func isBlank(b byte) bool   { return b == ' ' || b == '\t' }
func isComment(b byte) bool { return b == '%' || b == '#' }

// HasData reports whether a line holds more than blanks and a comment.
func HasData(line []byte) bool {
	for _, b := range line {
		if !isBlank(b) {
			return !isComment(b)
		}
	}
	return false
}

// Fields cuts a line at its blanks, up to a field that starts with % or #. It
// stores as many fields as fit in dst, and returns the count of all.
func Fields(dst [][]byte, line []byte) (count int) {
	for i := 0; ; count++ {
		for i < len(line) && isBlank(line[i]) {
			i++
		}
		if i == len(line) || isComment(line[i]) {
			return count
		}
		start := i
		for i < len(line) && !isBlank(line[i]) {
			i++
		}
		if count < len(dst) {
			dst[count] = line[start:i]
		}
	}
}

// Quote returns a piece of a file as it may be shown in a message.
func Quote(piece []byte) string {
	const longest = 60
	if len(piece) > longest {
		return strconv.Quote(string(piece[:longest])) + "..."
	}
	return strconv.Quote(string(piece))
}
