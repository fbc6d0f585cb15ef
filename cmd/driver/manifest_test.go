package main

import (
	"encoding/csv"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
)

// figure is a number of the driver's JSON, where one that is not finite is a string.
type figure float64

func (f *figure) UnmarshalJSON(text []byte) error {
	v, err := strconv.ParseFloat(strings.Trim(string(text), `"`), 64)
	*f = figure(v)
	return err
}

type inspected struct {
	Rows, Cols, NNZ int64
	Sum, Frobenius  figure
	Sparse, Vector  bool
}

// manifestRow maps the manifest's columns to what they say of one file.
type manifestRow map[string]string

func (r manifestRow) number(t *testing.T, column string) float64 {
	v, err := strconv.ParseFloat(r[column], 64)
	require.NoError(t, err)
	return v
}

// check compares a figure that is a sum of terms whose sizes add up to at most
// magnitude. Rounding errors grow as the root of the number of terms, in the
// manifest as here, and a few more come from forming the terms.
func (r manifestRow) check(t *testing.T, column string, got figure, magnitude float64) {
	t.Helper()
	if want := r.number(t, column); math.IsNaN(want) || math.IsInf(want, 0) {
		assert.Equal(t, fmt.Sprint(want), fmt.Sprint(got), column)
	} else {
		assert.InDelta(t, want, float64(got), 0x1p-53*(math.Sqrt(r.number(t, "nnz"))+4)*magnitude, column)
	}
}

func TestManifest(t *testing.T) {
	data := testenv.Shared(t, "data")
	manifest, err := os.ReadFile(filepath.Join(data, "MANIFEST.tsv"))
	require.NoError(t, err)
	reader := csv.NewReader(strings.NewReader(string(manifest)))
	reader.Comma = '\t'
	records, err := reader.ReadAll()
	require.NoError(t, err)
	rows := map[string]manifestRow{}
	for _, record := range records[1:] {
		row := manifestRow{}
		for i, column := range records[0] {
			row[column] = record[i]
		}
		rows[row["file"]] = row
	}
	// Going by the folder, and not by formats, leaves no file out.
	entries, err := os.ReadDir(data)
	require.NoError(t, err)
	var files []string
	for _, entry := range entries {
		if file := entry.Name(); file != "MANIFEST.tsv" && filepath.Ext(file) != ".mtd" {
			files = append(files, file)
		}
	}
	require.ElementsMatch(t, slices.Collect(maps.Keys(rows)), files)
	for _, file := range files {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			path, row := filepath.Join(data, file), rows[file]
			switch format := row["format"]; {
			case format == "parquet" || format == "arrow":
				path += "?columns=numeric&missing=0"
			// Under this name, two columns are a table.
			case format == "edges" && filepath.Ext(file) == ".txt":
				path += "?format=edges"
			}
			checkFile(t, path, row)
		})
	}
}

func checkFile(t *testing.T, path string, row manifestRow) {
	dir := t.TempDir()
	path = settled(t, path)
	if refusal, refused := strings.CutPrefix(row["note"], "refuse: "); refused {
		cause, _, _ := strings.Cut(refusal, ";")
		message := regexp.QuoteMeta(path) + ".* " + cause + " .*"
		newDriver(t, dir, "inspect", path).fails(1, message)
		newDriver(t, dir, "multiply", path, path, "--transpose-a", "-o", "gram.npz").fails(1, message)
		assert.Empty(t, filesIn(t, dir))
		return
	}
	a, norm := decoded[inspected](t, dir, "inspect", path), row.number(t, "frob")
	assert.Equal(t, []string{row["rows"], row["cols"], row["nnz"]}, strings.Fields(fmt.Sprint(a.Rows, a.Cols, a.NNZ)))
	// By the Cauchy-Schwarz inequality, the entries' sizes add up to at most √nnz × norm.
	row.check(t, "sum", a.Sum, math.Sqrt(float64(a.NNZ))*norm)
	row.check(t, "frob", a.Frobenius, norm)

	gram := func(path string) figure {
		newDriver(t, dir, "multiply", path, path, "--transpose-a", "--dtype", "float64", "-o", "gram.npz").succeeds()
		return decoded[inspected](t, dir, "inspect", "gram.npz").Frobenius
	}
	if math.IsInf(norm, 1) && a.Sparse {
		// The manifest goes by dense rules, where 0 × Inf is NaN. Absent cells contribute nothing.
		assert.Equal(t, figure(math.Inf(1)), gram(path))
		newDriver(t, dir, "convert", path, "-o", "dense.npy").succeeds()
		path = "dense.npy"
	}
	// The norm of |A|ᵀ|A| is at most that of A, squared.
	row.check(t, "gram_frob", gram(path), norm*norm)

	if row["ramp"] == "" {
		return
	}
	ramp, magnitude := rampOfCopy(t, dir, path)
	row.check(t, "ramp", ramp, magnitude)
	if max(a.Rows, a.Cols) <= 1e6 {
		row.check(t, "ramp", rampByProducts(t, dir, path, a), magnitude)
	}
}

// rampOfCopy returns the sum of (i+1) × (j mod 7 + 1) × a[i,j] over a copy in
// text cells, and the sum of the terms' sizes.
func rampOfCopy(t *testing.T, dir, path string) (ramp figure, magnitude float64) {
	newDriver(t, dir, "convert", path, "--dtype", "float64", "-o", "copy.ijv").succeeds()
	cells, err := os.ReadFile(filepath.Join(dir, "copy.ijv"))
	require.NoError(t, err)
	for line := range strings.Lines(string(cells)) {
		var ijv [3]float64
		for n, field := range strings.Fields(line) {
			if ijv[n], err = strconv.ParseFloat(field, 64); err != nil {
				require.NoError(t, err)
			}
		}
		term := ijv[0] * float64(int64(ijv[1]-1)%7+1) * ijv[2]
		ramp, magnitude = ramp+figure(term), magnitude+math.Abs(term)
	}
	return ramp, magnitude
}

// rampByProducts returns the same sum as uᵀ × (A × w).
func rampByProducts(t *testing.T, dir, path string, a inspected) figure {
	writeColumn := func(name string, length, period int64) {
		text := fmt.Appendf(nil, "%%%%MatrixMarket matrix array integer general\n%d 1\n", length)
		for i := range length {
			text = append(strconv.AppendInt(text, i%period+1, 10), '\n')
		}
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	writeColumn("u.mtx", a.Rows, a.Rows)
	// A vector would be a row on the left. Its w is just 1.
	if !a.Vector {
		writeColumn("w.mtx", a.Cols, 7)
		newDriver(t, dir, "multiply", path, "w.mtx", "-o", "Aw.npy").succeeds()
		path = "Aw.npy"
	}
	return decoded[struct{ Values [1][1]figure }](t, dir, "multiply", "u.mtx", path, "--transpose-a").Values[0][0]
}
