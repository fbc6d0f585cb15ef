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
	require.NoError(t, os.WriteFile(path, []byte("x,y,year\n3,4,1990\n100,0,2005\n0,1,2020\n"), 0o644))
	matches, err := nearest(t.Context(), path+"?columns=x,y", 1)
	require.NoError(t, err)
	assert.Equal(t, []int64{2, 0, 0}, matches.Col)
	assert.Equal(t, []float32{0.8, 0.6, 0.8}, matches.Val)
}
