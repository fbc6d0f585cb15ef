package all

import (
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/csv"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
)

// hasTextExtension reports whether a name ends in .txt, which says little but that it is text.
func hasTextExtension(path string) bool {
	return strings.EqualFold(filepath.Ext(text.TrimCompression(path)), ".txt")
}

// guessedTable returns the format of text that nothing says is a table. It
// names the formats that the first lines could also be in.
func guessedTable(head []byte) *format {
	guess := *byName(csv.Name)
	var options []string
	for _, f := range table {
		if f.resembles != nil && f.resembles(head) {
			options = append(options, "format="+f.name)
		}
	}
	if len(options) > 0 {
		hint := "the lines were taken as rows of a table, so if they list cells or edges, add " + english.WordSeries(options, "or")
		guess.open = func(in *storage.Input, opts formats.Options) (formats.Source, error) {
			return csv.OpenHinted(in, opts, hint)
		}
	}
	return &guess
}
