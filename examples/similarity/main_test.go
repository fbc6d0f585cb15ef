package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNearestGoesByAngleAndNotByLength(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.csv")
	require.NoError(t, os.WriteFile(path, []byte("3,4\n100,0\n0,1\n"), 0o644))
	matches, err := nearest(t.Context(), path, 1)
	require.NoError(t, err)
	assert.Equal(t, []int64{2, 0, 0}, matches.Col)
	assert.Equal(t, []float32{0.8, 0.6, 0.8}, matches.Val)
}
