package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
)

func TestMissingCellsDoNotDependOnTheFormat(t *testing.T) {
	dir, table := t.TempDir(), testenv.Shared(t, "data", "penguins.csv")
	testenv.Python(t, `
import os, sys, pandas, polars
os.chdir(sys.argv[1])
pandas.read_csv(sys.argv[2]).to_parquet("pandas.parquet")
polars.read_csv(sys.argv[2], null_values=["", "NA"]).write_parquet("polars.parquet")
polars.read_csv(sys.argv[2], null_values=["", "NA"]).write_ipc("polars.arrow")
`, dir, table)
	read := func(operand string) (product, missing string) {
		newDriver(t, dir, "multiply", operand, operand, "--transpose-b", "-o", "C.npy").succeeds()
		notes := decoded[struct{ Notes []string }](t, dir, "inspect", operand).Notes
		at := slices.IndexFunc(notes, func(note string) bool { return strings.Contains(note, "missing cells") })
		require.NotEqual(t, -1, at, notes)
		return digest(filesIn(t, dir)["C.npy"]), notes[at]
	}
	for _, query := range []string{"", "?missing=0"} {
		wantProduct, wantMissing := read(table + query)
		for _, name := range []string{"pandas.parquet", "polars.parquet", "polars.arrow"} {
			product, missing := read(name + query)
			assert.Equal(t, wantProduct, product, name)
			assert.Equal(t, wantMissing, missing, name)
		}
	}
}
