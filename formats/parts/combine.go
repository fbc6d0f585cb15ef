package parts

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/saturate"
)

// Combine describes the matrix that some parts make, in the given order. Parts
// that are Indexed are added together and must have one shape. All others are
// stacked, and must have the same columns. A dimension that is inferred is the
// largest of any part. What is not about shape, type or layout is taken from the first
// part that may have rows.
func Combine(name string, parts []formats.Info) (whole formats.Info, err error) {
	// A part without rows may know nothing of the columns either.
	filled := slices.DeleteFunc(slices.Clone(parts), func(p formats.Info) bool { return p.Rows == 0 && !p.Indexed })
	if len(filled) == 0 {
		filled = parts[:1]
	}
	first := filled[0]
	whole = first
	whole.Name, whole.Entries = name, 0
	for _, p := range filled {
		if kind(p) != kind(first) {
			return whole, fmt.Errorf("cannot read %s as one matrix: %s is %s, and %s is %s", name, first.Name, kind(first), p.Name, kind(p))
		}
		if p.Type != blocks.Float32 {
			whole.Type = blocks.Float64
		}
		whole.Entries = saturate.Add(whole.Entries, max(0, p.Entries))
		whole.Vector = whole.Vector && p.Vector
	}
	// A single row lies the same in either layout.
	tall := slices.DeleteFunc(slices.Clone(filled), func(p formats.Info) bool { return p.Rows == 1 })
	whole.ColMajor = len(tall) > 0 && !slices.ContainsFunc(tall, func(p formats.Info) bool { return !p.ColMajor })
	whole.Cols, whole.InferredCols, err = agree(filled, "column", func(p formats.Info) (int64, bool) { return p.Cols, p.InferredCols })
	switch {
	case err != nil:
	case whole.Indexed:
		whole.Rows, whole.InferredRows, err = agree(filled, "row", func(p formats.Info) (int64, bool) { return p.Rows, p.InferredRows })
	default:
		whole.Rows, err = stack(filled)
		whole.InferredRows = false
	}
	if err != nil {
		return whole, fmt.Errorf("cannot read %s as one matrix: %w", name, err)
	}
	whole.Notes = append([]string{summary(len(parts), whole.Indexed)}, whole.Notes...)
	return whole, nil
}

func kind(p formats.Info) string {
	switch {
	case p.Indexed:
		return "a list of cells"
	case p.Sparse:
		return "sparse"
	}
	return "dense"
}

func summary(count int, indexed bool) string {
	text := english.Plural(count, "part", "")
	switch {
	case count == 1:
		return text
	case indexed:
		return text + ", added together"
	}
	return text + ", stacked"
}

// agree returns a dimension that all parts declare alike, or that none declares.
func agree(parts []formats.Info, unit string, dimension func(formats.Info) (size int64, inferred bool)) (size int64, inferred bool, _ error) {
	declared := func(p formats.Info) string {
		if n, inferred := dimension(p); n != formats.Unknown && !inferred {
			return "has " + english.Plural(int(n), unit, "")
		}
		return "does not declare its " + unit + "s"
	}
	for _, p := range parts {
		if declared(p) != declared(parts[0]) {
			return 0, false, fmt.Errorf("%s %s, and %s %s", parts[0].Name, declared(parts[0]), p.Name, declared(p))
		}
		n, fromIndex := dimension(p)
		if inferred = inferred || fromIndex; n == formats.Unknown || size == formats.Unknown {
			size = formats.Unknown
		} else {
			size = max(size, n)
		}
	}
	return size, inferred, nil
}

var errTooTall = errors.New("its parts have more rows than the limit of 2^62")

func stack(parts []formats.Info) (rows int64, _ error) {
	for _, p := range parts {
		if p.Rows == formats.Unknown {
			return formats.Unknown, nil
		}
		if rows = saturate.Add(rows, p.Rows); rows > blocks.MaxDimension {
			return 0, errTooTall
		}
	}
	return rows, nil
}
