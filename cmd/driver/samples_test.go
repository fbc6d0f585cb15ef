package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
)

type printed struct{ Values [][]figure }

// TestSystemDSSamples reads every file and folder that SystemDS wrote, and
// compares it bit for bit with the array that it was written from.
func TestSystemDSSamples(t *testing.T) {
	samples := testenv.Shared(t, "systemds", "samples")
	entries, err := os.ReadDir(samples)
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		name := entry.Name()
		// The product is SystemDS's own sum, which has its test below.
		if name == "README.md" || name == "npy" || name == product || filepath.Ext(name) == ".mtd" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reference := name[:strings.IndexAny(name, "_.")] + ".npy"
			assert.Equal(t, cellsOf(t, filepath.Join(samples, "npy", reference)), cellsOf(t, filepath.Join(samples, name)))
		})
	}
}

// cellsOf returns the shape and the non-zeros of a matrix, in digits that show every bit.
func cellsOf(t *testing.T, path string) map[string]string {
	dir := t.TempDir()
	newDriver(t, dir, "convert", path, "-o", "cells.ijv").succeeds()
	return filesIn(t, dir)
}

const product = "product_b16_sparkparts.bin"

func TestProductOfSystemDS(t *testing.T) {
	samples := testenv.Shared(t, "systemds", "samples")
	want := decoded[printed](t, samples, "convert", "npy/product.npy").Values
	require.Len(t, want, 70)
	ours := filepath.Join(t.TempDir(), "C") + "?format=systemds"
	newDriver(t, samples, "run", "mapmm A B C RIGHT true MULTI_BLOCK", "A=mixed_b16_sparkparts.bin", "B=rhs_b16.bin", "C="+ours, "--block-size", "16").succeeds()
	for _, path := range []string{product, ours} {
		got := decoded[printed](t, samples, "convert", path).Values
		require.Len(t, got, len(want))
		for i, row := range want {
			require.Len(t, got[i], len(row))
			for j, v := range row {
				// The samples' own bound for SystemDS's result.
				assert.InDelta(t, float64(v), float64(got[i][j]), 4e-15, path)
			}
		}
	}
}
