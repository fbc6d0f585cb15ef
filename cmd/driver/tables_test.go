package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
)

// settled adds the options under which a table is read as the manifest has it. If
// the table cannot be read without them, it checks the message that asks for them.
func settled(t *testing.T, path string) string {
	needs, found := map[string]struct{ options, message string }{
		"bikes.csv":          {"?missing=0", ":17: expected 10 cells, .* found 9; add missing=.*"},
		"brain_networks.csv": {"?header=4", ":1: the header seems to have several rows, .* add header= .*"},
		"penguins.csv":       {options: "?missing=0"},
	}[filepath.Base(path)]
	if found && needs.message != "" {
		newDriver(t, t.TempDir(), "inspect", path).fails(1, regexp.QuoteMeta(path)+needs.message)
	}
	return path + needs.options
}

func TestTablesFromSystemDS(t *testing.T) {
	samples := testenv.Shared(t, "systemds", "samples")
	paths, err := filepath.Glob(filepath.Join(samples, "*.csv"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		dir := t.TempDir()
		reference, _, _ := strings.Cut(strings.TrimSuffix(filepath.Base(path), ".csv"), "_")
		newDriver(t, dir, "convert", path, "-o", "got.mtx").succeeds()
		newDriver(t, dir, "convert", filepath.Join(samples, "npy", reference+".npy"), "-o", "want.mtx").succeeds()
		files := filesIn(t, dir)
		assert.Equal(t, files["want.mtx"], files["got.mtx"], path)
	}
}

func TestMismatchComesBeforeParsing(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "A.csv"), []byte(strings.Repeat("1,2\n", 2000)+"3,unread\n"), 0o600))
	newDriver(t, dir, "multiply", "A.csv", "A.csv?rows=2001").fails(1, `cannot multiply A.csv \(2001 × 2\) by A.csv \(2001 × 2\): .*`)
}

// Every cell of a table counts, so 0 × Inf is NaN. As cells, the zeros are absent.
func TestInfinitiesInATableAndInItsCells(t *testing.T) {
	dir, table := t.TempDir(), testenv.Shared(t, "data", "veterans_lung_cancer.csv")
	newDriver(t, dir, "convert", table, "-o", "cells.ijv").succeeds()
	gram := func(path, blockSize string) string {
		newDriver(t, dir, "multiply", path, path, "--transpose-a", "--block-size", blockSize, "-o", "gram.csv").succeeds()
		return regexp.MustCompile(`[0-9][-+.e0-9]*`).ReplaceAllString(filesIn(t, dir)["gram.csv"], "finite")
	}
	dense, sparse := gram(table, "1024"), gram("cells.ijv", "1024")
	assert.Contains(t, dense, "NaN")
	assert.NotContains(t, sparse, "NaN")
	for _, blockSize := range []string{"1", "7", "64"} {
		assert.Equal(t, dense, gram(table, blockSize))
		assert.Equal(t, sparse, gram("cells.ijv", blockSize))
	}
}

// What pandas and polars write is read to the same bits, and they read our result.
func TestTablesBesidePandasAndPolars(t *testing.T) {
	dir := t.TempDir()
	const frame = `
import os, sys, numpy as np, pandas as pd, polars as pl
os.chdir(sys.argv[1])
rng = np.random.default_rng(1)
a = rng.standard_normal((3000, 5)) * 10.0 ** rng.integers(-9, 9, (3000, 5))
a[rng.random(a.shape) < 0.05] = np.nan
ids = [str(i) + ['', ', x', ' "q"', '\nline', ';\t', ' é'][i % 6] + 'k' for i in range(len(a))]
df = pd.DataFrame(a, index=pd.Index(ids, name='key'), columns=list('vwxyz'))
`
	testenv.Python(t, frame+`
np.save('want.npy', a)
df.to_csv('in-pandas.csv')
df.to_csv('in-excel.csv', sep=';', decimal=',', encoding='utf-8-sig', lineterminator='\r\n', na_rep='#N/A')
df.to_csv('in-unicode.txt', sep='\t', encoding='utf-16', quoting=1)
df.to_csv('in-packed.csv.bz2', header=False, na_rep='NA')
pd.DataFrame(a).to_csv('in-defaults.csv.gz')
pl.DataFrame(a).fill_nan(None).with_columns(pl.Series('key', ids)).write_csv('in-polars.tsv', separator='\t')
np.savetxt('in-numpy.dat', a, header='v w x y z')
`, dir)
	newDriver(t, dir, "convert", "want.npy", "-o", "want.csv").succeeds()
	inputs, err := filepath.Glob(filepath.Join(dir, "in-*"))
	require.NoError(t, err)
	require.Len(t, inputs, 7)
	for _, path := range inputs {
		newDriver(t, dir, "convert", path, "-o", "got.csv").succeeds()
		files := filesIn(t, dir)
		assert.Equal(t, digest(files["want.csv"]), digest(files["got.csv"]), path)
	}

	newDriver(t, dir, "convert", "in-polars.tsv?id=key", "-o", "out.tsv").succeeds()
	newDriver(t, dir, "convert", "in-pandas.csv?id=key", "-o", "out.csv").succeeds()
	testenv.Python(t, frame+`
pd.testing.assert_frame_equal(pd.read_csv('out.csv', index_col='key', float_precision='round_trip'), df, check_exact=True)
back = pl.read_csv('out.tsv', separator='\t')
assert back['key'].to_list() == ids
np.testing.assert_array_equal(back.drop('key').to_numpy(), a)
np.testing.assert_array_equal(np.loadtxt('want.csv', delimiter=','), a)
`, dir)
}
