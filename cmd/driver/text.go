package main

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/cli"
)

// number is a value in the fewest digits that read back as the same value.
type number string

func newNumber[T blocks.Float](value T) number {
	v, format := float64(value), byte('g')
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return "NaN"
	case math.IsInf(v, 1):
		return "Infinity"
	case math.IsInf(v, -1):
		return "-Infinity"
	case size >= 1e-4 && size < 1e16:
		format = 'f'
	}
	return number(strconv.FormatFloat(v, format, -1, 8*int(blocks.TypeOf[T]().Size())))
}

// MarshalJSON gives a string for what JSON has no number for.
func (n number) MarshalJSON() ([]byte, error) {
	if json.Valid([]byte(n)) {
		return []byte(n), nil
	}
	return json.Marshal(string(n))
}

// numbers returns the rows of cells, or for a vector its cells as one column.
func numbers[T blocks.Float](cells blocks.Dense[T], vector bool) [][]number {
	if vector && cells.Cols != 1 {
		cells = cells.T()
	}
	rows := make([][]number, cells.Rows)
	for i := range rows {
		rows[i] = make([]number, cells.Cols)
		for j := range rows[i] {
			rows[i][j] = newNumber(cells.At(i, j))
		}
	}
	return rows
}

// grid lays numbers out in columns that are aligned to the right.
func grid(rows [][]number) string {
	if len(rows) == 0 || len(rows[0]) == 0 {
		return ""
	}
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for j, n := range row {
			widths[j] = max(widths[j], len(n))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		gap := ""
		for j, n := range row {
			fmt.Fprintf(&out, "%s%*s", gap, widths[j], n)
			gap = "  "
		}
		out.WriteByte('\n')
	}
	return out.String()
}

// table lays text out in columns that are aligned to the left, and makes it printable.
func table(rows [][]string) string {
	var out strings.Builder
	columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cli.Printable(cell)
		}
		_, _ = fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	_ = columns.Flush() // Writing to memory cannot fail.
	return out.String()
}

func shapeText(rows, cols int64, vector bool) string {
	if vector {
		return fmt.Sprintf("a vector of %d", rows*cols)
	}
	return fmt.Sprintf("%d × %d", rows, cols)
}

func matrixText(info formats.Info) string {
	storage := "dense"
	if info.Sparse {
		storage = "sparse"
	}
	return fmt.Sprintf("%s, %s %s", shapeText(info.Rows, info.Cols, info.Vector), storage, info.Type)
}

// operandText says what an operand is and how it was read.
func operandText(info formats.Info) string {
	text := info.Name + ": " + matrixText(info)
	if info.Format != "" {
		text += ", read as " + info.Format
	}
	if len(info.Notes) > 0 {
		text += " (" + strings.Join(info.Notes, "; ") + ")"
	}
	return text
}

func secondsText(seconds float64) string {
	switch {
	case seconds < 1:
		return fmt.Sprintf("%.1f ms", seconds*1e3)
	case seconds < 60:
		return fmt.Sprintf("%.2f s", seconds)
	}
	return (time.Duration(math.Round(seconds)) * time.Second).String()
}

// matrixJSON says what a matrix is and how it was read.
type matrixJSON struct {
	Name   string      `json:"name"`
	Format string      `json:"format,omitzero"`
	Rows   int64       `json:"rows"`
	Cols   int64       `json:"cols"`
	Type   blocks.Type `json:"dtype"`
	Sparse bool        `json:"sparse"`
	Vector bool        `json:"vector"`
	Notes  []string    `json:"notes"`
}

func newMatrixJSON(info formats.Info) matrixJSON {
	return matrixJSON{info.Name, info.Format, info.Rows, info.Cols, info.Type, info.Sparse, info.Vector, append([]string{}, info.Notes...)}
}
