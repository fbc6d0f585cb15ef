package formats

import "fmt"

// Norm is the measure by which rows are scaled to a length of 1. The zero value is none.
type Norm string

// The norms.
const (
	L1 Norm = "l1" // The sum of the magnitudes.
	L2 Norm = "l2" // The Euclidean length.
)

// Validate fails for a norm that is not known.
func (n Norm) Validate() error {
	if n != "" && n != L1 && n != L2 {
		return fmt.Errorf("a norm must be l1 or l2, not %q", string(n))
	}
	return nil
}

// normalized hides all of its source's cells, so nothing can read them unscaled by mistake.
type normalized struct {
	Source
	norm Norm
}

// Normalize marks a source so that the engine scales its rows as it reads them. A
// vector counts as one row. The result owns src, and replaces any earlier mark.
func Normalize(src Source, norm Norm) Source {
	if src, _ = Unscaled(src); src == nil || norm == "" {
		return src
	}
	return normalized{src, norm}
}

// Unscaled takes apart what Normalize made, and returns any other source as it is.
func Unscaled(src Source) (Source, Norm) {
	if marked, ok := src.(normalized); ok {
		return marked.Source, marked.norm
	}
	return src, ""
}
