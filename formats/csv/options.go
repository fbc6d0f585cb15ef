package csv

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/columns"
	"github.com/mapmm/mapmm/formats/mtd"
)

// settings are what the options and the metadata say. The file says the rest.
type settings struct {
	columns.Options
	// The separator is empty if it is not given, and the notation's mark is 0.
	dialect
	notation notation
	// These may be formats.Unknown.
	headerRows, skipLines, rows, cols int64

	emptyRows, totals choice
	missingWords      []string
	// listsColumns says that columns= picks some by name or number.
	listsColumns bool

	// meta is set if a .mtd describes the table, and matrix if it says that there is nothing but numbers.
	meta   *mtd.Metadata
	matrix bool
}

var optionNames = append([]string{"header", "skip", "sep", "decimal", "quote", "na", "blank", "totals", "rows", "cols"}, columns.OptionNames...)

var (
	separatorNames = map[string]string{"comma": ",", "semicolon": ";", "tab": "\t", `\t`: "\t", "space": spaces, "pipe": "|"}
	notationNames  = map[string]notation{"point": pointNotation, ".": pointNotation, "comma": commaNotation, ",": commaNotation}
	quotingNames   = map[string]quoting{"double": doubled, "backslash": backslashed, "none": unquoted}
	choiceNames    = map[string]choice{"skip": skip, "keep": keep}
	headerNames    = map[string]int64{"true": 1, "yes": 1, "false": 0, "no": 0, "none": 0}
)

func parseSettings(opts formats.Options, meta *mtd.Metadata) (s settings, err error) {
	if err := opts.Allow(Name, optionNames...); err != nil {
		return s, err
	}
	var errs [10]error
	s.Options, errs[0] = columns.Parse(opts)
	s.sep, errs[1] = separatorOption(opts)
	s.headerRows, errs[2] = headerOption(opts)
	s.skipLines, errs[3] = opts.Count("skip")
	s.rows, errs[4] = opts.Count("rows")
	s.cols, errs[5] = opts.Count("cols")
	s.notation, errs[6] = named(opts, "decimal", notationNames)
	s.quoting, errs[7] = named(opts, "quote", quotingNames)
	s.emptyRows, errs[8] = named(opts, "blank", choiceNames)
	s.totals, errs[9] = named(opts, "totals", choiceNames)
	if words, given := opts["na"]; given {
		s.missingWords = strings.Split(words, ",")
	}
	s.listsColumns = opts["columns"] != "" && opts["columns"] != "numeric"
	if err := cmp.Or(errs[:]...); err != nil || meta == nil || meta.Format != "" && meta.Format != Name {
		return s, err
	}
	return s, s.adopt(meta)
}

// adopt fills in what the options leave open, with SystemDS's defaults.
func (s *settings) adopt(meta *mtd.Metadata) (err error) {
	s.meta, s.matrix = meta, meta.DataType == mtd.Matrix
	if !s.matrix && meta.DataType != "frame" {
		return fmt.Errorf("%s says that it is a %q, and only matrices and frames are read as tables", meta.Path, meta.DataType)
	}
	if s.sep == "" {
		if s.sep, err = checkSeparator(cmp.Or(meta.Sep, ",")); err != nil {
			return fmt.Errorf("in %s, %w", meta.Path, err)
		}
	}
	if s.rows == formats.Unknown && s.headerRows == formats.Unknown && s.skipLines == formats.Unknown {
		s.rows = meta.Rows
	}
	if s.headerRows == formats.Unknown {
		if s.headerRows = 0; meta.Header != nil && *meta.Header {
			s.headerRows = 1
		}
	}
	s.skipLines, s.emptyRows = max(0, s.skipLines), cmp.Or(s.emptyRows, keepAll)
	s.missingWords = append(s.missingWords, meta.Missing...)
	return nil
}

// named returns the value that an option names, or the zero value if it is not set.
func named[T any](opts formats.Options, option string, values map[string]T) (T, error) {
	name, given := opts[option]
	value, known := values[strings.ToLower(name)]
	if given && !known {
		words := slices.DeleteFunc(slices.Sorted(maps.Keys(values)), func(name string) bool { return len(name) == 1 })
		return value, fmt.Errorf("option %s=%s must be %s", option, name, english.WordSeries(words, "or"))
	}
	return value, nil
}

func headerOption(opts formats.Options) (int64, error) {
	if rows, known := headerNames[strings.ToLower(opts["header"])]; known {
		return rows, nil
	}
	rows, err := opts.Count("header")
	if err != nil || rows > maxHeaderRows {
		return 0, fmt.Errorf("option header=%s must be true, false, or the number of header rows up to %d", opts["header"], maxHeaderRows)
	}
	return rows, nil
}

func separatorOption(opts formats.Options) (string, error) {
	sep, given := opts["sep"]
	if !given {
		return "", nil
	}
	return checkSeparator(cmp.Or(separatorNames[strings.ToLower(sep)], sep))
}

func checkSeparator(sep string) (string, error) {
	// Cells are trimmed, so ", " is ",".
	trimmed := cmp.Or(strings.Trim(sep, " "), spaces)
	if sep == "" || strings.ContainsAny(strings.ToLower(trimmed), "\r\n\x00\"#.+-0123456789abcdefghijklmnopqrstuvwxyz") {
		return "", fmt.Errorf("sep=%q must be comma, semicolon, tab, space, pipe, or characters that are no part of a number or a word", sep)
	}
	return trimmed, nil
}

// separatorName words a separator for a message.
func separatorName(sep string) string {
	for name, known := range separatorNames {
		if known == sep && name != `\t` {
			return name + "s"
		}
	}
	return fmt.Sprintf("%q", sep)
}
