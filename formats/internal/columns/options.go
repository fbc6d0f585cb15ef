// Package columns owns the rules that all formats with named columns share:
// which columns are the matrix, which one labels the rows, and what a missing
// cell reads as.
package columns

import (
	"cmp"
	"fmt"
	"math"

	"github.com/dustin/go-humanize/english"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text"
)

// OptionNames are the options that Parse reads.
var OptionNames = []string{"columns", "id", "missing"}

// Options are what the user said about columns.
type Options struct {
	// Missing is the value of a missing cell. It is NaN unless Fills is set.
	Missing float64
	// Fills says that missing= was given.
	Fills bool

	columns, id string
}

// Parse reads the options in OptionNames. Errors do not name the file.
func Parse(opts formats.Options) (Options, error) {
	o := Options{Missing: math.NaN(), columns: opts["columns"], id: opts["id"]}
	for _, name := range OptionNames {
		if value, given := opts[name]; given && value == "" {
			return o, fmt.Errorf("option %s= needs a value", name)
		}
	}
	if value, given := opts["missing"]; given {
		if o.Missing, o.Fills = text.ParseFloat([]byte(value)); !o.Fills {
			return o, fmt.Errorf("option missing=%s must be the number that fills missing cells, such as 0 or nan", value)
		}
	}
	return o, nil
}

// KeepingIDs returns the options with columns=numeric as the default.
func (o Options) KeepingIDs() Options {
	o.columns = cmp.Or(o.columns, "numeric")
	return o
}

// MissingNotes returns what the summary says of so many missing cells.
func (o Options) MissingNotes(count int64) []string {
	if count == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s read as %s", english.Plural(int(count), "missing cell", ""), text.AppendFloat(nil, o.Missing))}
}
