// Package generate owns random matrices. Each number is a function of the seed
// and of its position, in integer arithmetic, so a matrix is the same however
// its reading is divided, and on every CPU.
package generate

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/saturate"
)

// maxEntries is more than any disk holds, and keeps offsets far from overflow.
const maxEntries = 1 << 48

// Shape is the size of a matrix. A vector is Rows × 1.
type Shape struct {
	Rows, Cols int64
	Vector     bool
}

// ParseShape reads "5000x10", or a vector's length.
func ParseShape(text string) (Shape, error) {
	sides := strings.Split(strings.NewReplacer("X", "x", "×", "x").Replace(text), "x")
	lengths := [2]int64{1, 1}
	for i, side := range sides {
		n, err := strconv.ParseUint(strings.TrimSpace(side), 10, 64)
		if err != nil || n > blocks.MaxDimension || i >= len(lengths) {
			return Shape{}, fmt.Errorf("%q is not a shape: write ROWSxCOLS, such as 5000x10, or a vector's length, in whole numbers up to 2^62", text)
		}
		lengths[i] = int64(n)
	}
	return Shape{Rows: lengths[0], Cols: lengths[1], Vector: len(sides) == 1}, nil
}

// ParseDensity reads the share of the cells that are not zero.
func ParseDensity(text string) (float64, error) {
	density, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(density) || density < 0 || density > 1 {
		return 0, fmt.Errorf("%q is not a density: use a number from 0 to 1, such as 0.01", text)
	}
	return density, nil
}

// Spec is everything that a random matrix depends on.
type Spec struct {
	Shape
	// Density is from 0 to 1. Below 1 the matrix is sparse, and has exactly this
	// share of its cells, rounded to a whole number.
	Density float64
	Seed    uint64
	Type    blocks.Type
}

// Info describes the matrix under the given name.
func (s Spec) Info(name string) formats.Info {
	info := formats.Info{Name: name, Rows: s.Rows, Cols: s.Cols, Type: s.Type, Vector: s.Vector, Sparse: s.Density < 1}
	if info.Sparse {
		info.Entries = saturate.Int(math.Round(float64(s.Rows) * float64(s.Cols) * s.Density))
	}
	return info
}

// Source returns the matrix. Its values are uniform between -1 and 1, and none is zero.
func (s Spec) Source() (formats.Source, error) {
	m := matrix{s.Info("the random matrix")}
	entries := m.info.Entries
	if !m.info.Sparse {
		entries = saturate.Mul(s.Rows, s.Cols)
	}
	if entries > maxEntries {
		return nil, fmt.Errorf("a %d × %d matrix of density %g has more than 2^48 entries: lower the density", s.Rows, s.Cols, s.Density)
	}
	keys := stream(s.Seed)
	numbers := newValues(stream(keys.at(0)), entries, s.Type)
	if m.info.Sparse {
		return &sparse{m, numbers, newPlaces(stream(keys.at(1)), s.Shape)}, nil
	}
	return dense{m, numbers}, nil
}

// matrix is the part of a Source that dense and sparse share.
type matrix struct{ info formats.Info }

func (m matrix) Info() formats.Info { return m.info }
func (matrix) Verify() error        { return nil }
func (matrix) Close() error         { return nil }

// Outline returns a source that has a matrix's Info and no cells: enough to plan with.
func (s Spec) Outline(name string) formats.Source { return matrix{s.Info(name)} }
