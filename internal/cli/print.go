package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"
)

// Printable escapes, as Go does, whatever in text could break a line or steer a
// terminal: control characters, direction marks and bytes that are not UTF-8.
func Printable(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		piece := text[:size]
		if !unicode.IsGraphic(r) || r == utf8.RuneError {
			piece = strings.Trim(strconv.Quote(piece), `"`)
		}
		out.WriteString(piece)
		text = text[size:]
	}
	return out.String()
}

// Print writes a result to stdout. A reader that has had enough, as head(1)
// does, is not a failure.
func Print(result string) error {
	_, err := os.Stdout.WriteString(result)
	if err == nil || errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return fmt.Errorf("cannot write to standard output: %w", errors.Unwrap(err))
}

// PrintJSON prints an object on one line.
func PrintJSON(object any) error {
	encoded, err := json.Marshal(object)
	if err != nil {
		return err
	}
	var out strings.Builder
	for _, r := range string(encoded) {
		// JSON allows the control characters from DEL on, which terminals obey.
		if unicode.IsControl(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return Print(out.String() + "\n")
}
