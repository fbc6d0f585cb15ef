package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mapmm/mapmm/blocks"
)

// workload is a product of Rows × Inner by Inner × Cols.
type workload struct {
	Name  string      `json:"name"`
	Rows  int64       `json:"rows"`
	Inner int64       `json:"inner"`
	Cols  int64       `json:"cols"`
	Type  blocks.Type `json:"type"`
	A     operand     `json:"a"`
	B     operand     `json:"b"`
	use

	growth growth
}

// use is what is done other than a plain product.
type use struct {
	// Copy, if set, is a format that A is written in. Nothing is multiplied then.
	Copy string `json:"copy,omitempty"`
	// Twins says that B is the transpose of A, and in the same file.
	Twins bool  `json:"twins,omitempty"`
	TopK  int64 `json:"top_k,omitempty"`
	// Ranks says that A is a graph, and the result its highest PageRanks.
	Ranks bool `json:"ranks,omitempty"`
}

// operand says how a matrix is stored. Only a sparse one has Entries.
type operand struct {
	Format  string `json:"format"`
	Entries int64  `json:"entries,omitempty"`
	// Skewed draws the lengths of the rows from a power law.
	Skewed bool `json:"skewed,omitempty"`
	// Stored is empty, byColumns or transposed.
	Stored string `json:"stored,omitempty"`
}

// growth is the power of the scale by which each dimension grows, so that the bytes follow the scale.
type growth struct{ rows, inner, cols float64 }

// fileName marks a transposed file as python/inputs.py expects.
func (o operand) fileName(stem string) string {
	if o.Stored == transposed {
		stem += "-t"
	}
	return stem + "." + o.Format
}

var npy = operand{Format: "npy"}

var workloads = []workload{
	{"tall", 160_000, 500, 200, blocks.Float64, npy, npy, use{}, growth{rows: 1}},
	{"skinny", 200_000, 500, 16, blocks.Float64, npy, npy, use{}, growth{rows: 1}},
	{"matvec", 100_000, 1000, 1, blocks.Float64, npy, npy, use{}, growth{rows: 1}},
	{"wide", 100, 600, 150_000, blocks.Float64, npy, npy, use{}, growth{cols: 1}},
	{"inner", 96, 400_000, 96, blocks.Float64, npy, npy, use{}, growth{inner: 1}},
	{"outer", 11_000, 48, 11_000, blocks.Float64, npy, npy, use{}, growth{rows: 0.5, cols: 0.5}},
	{"square", 4000, 4000, 4000, blocks.Float64, npy, npy, use{}, growth{0.5, 0.5, 0.5}},
	{"embed32", 250_000, 768, 128, blocks.Float32, npy, npy, use{}, growth{rows: 1}},
	{"spmm", 600_000, 100_000, 48, blocks.Float64, operand{"npz", 15e6, true, ""}, npy, use{}, growth{rows: 1, inner: 1}},
	{"spgemm", 300_000, 200_000, 250_000, blocks.Float64, operand{"npz", 3e6, false, ""}, operand{"npz", 2e6, false, ""}, use{}, growth{1, 1, 1}},
	{"mtx", 500_000, 100_000, 8, blocks.Float64, operand{"mtx", 8e6, false, ""}, npy, use{}, growth{rows: 1, inner: 1}},
	{"csv", 120_000, 100, 16, blocks.Float64, operand{Format: "csv"}, npy, use{}, growth{rows: 1}},
}

func square(n int64, t blocks.Type) workload {
	return workload{Name: strconv.FormatInt(n, 10), Rows: n, Inner: n, Cols: n, Type: t, A: npy, B: npy}
}

// squares returns the smallest square, and those that are within the scale.
func squares(t blocks.Type, scale float64) []workload {
	list := []workload{square(32, t)}
	for _, n := range []int64{128, 500, 1000, 2000, 4000} {
		if float64(n) <= 4000*math.Sqrt(scale) {
			list = append(list, square(n, t))
		}
	}
	return list
}

func (w workload) scaled(scale float64) workload {
	grow := func(n int64, power float64) int64 {
		return int64(max(1, math.Round(float64(n)*math.Pow(scale, power))))
	}
	return w.resized(grow(w.Rows, w.growth.rows), grow(w.Inner, w.growth.inner), grow(w.Cols, w.growth.cols))
}

// odd moves each dimension by up to a quarter, to an odd number. A vector stays one.
func (w workload) odd(random *rand.Rand) workload {
	move := func(n int64) int64 { return int64(float64(n)*(0.75+random.Float64()/2)) | 1 }
	return w.resized(move(w.Rows), move(w.Inner), move(w.Cols))
}

// resized keeps the mean entries in a row of a sparse operand.
func (w workload) resized(rows, inner, cols int64) workload {
	w.A.Entries = min(w.A.Entries*rows/w.Rows, rows*inner/2)
	w.B.Entries = min(w.B.Entries*inner/w.Inner, inner*cols/2)
	w.Rows, w.Inner, w.Cols = rows, inner, cols
	return w
}

func (w workload) isDense() bool { return w.A == npy && w.B == npy }

func (w workload) isThin() bool {
	return w.isDense() && (w.Rows != w.Inner || w.Inner != w.Cols)
}

func (w workload) resultFormat() string {
	if w.TopK > 0 || w.A.Format != npy.Format && w.B.Format != npy.Format {
		return "npz"
	}
	return cmp.Or(w.Copy, "npy")
}

func (w workload) shape() string {
	parts := []string{fmt.Sprintf("%s × %s × %s", humanize.Comma(w.Rows), humanize.Comma(w.Inner), humanize.Comma(w.Cols))}
	if w.Copy != "" {
		parts[0] = humanize.Comma(w.Rows) + " × " + humanize.Comma(w.Inner)
	}
	if w.Type != blocks.Float64 {
		parts = append(parts, string(w.Type))
	}
	for i, o := range []operand{w.A, w.B} {
		if o.Entries > 0 {
			parts = append(parts, humanize.Comma(o.Entries)+" in ."+o.Format)
		} else if o.Format != npy.Format {
			parts = append(parts, "in ."+o.Format)
		}
		if o.Stored != "" {
			parts = append(parts, "AB"[i:i+1]+" "+o.Stored)
		}
	}
	return strings.Join(parts, ", ")
}
