package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestScoresKeepTheirIds(t *testing.T) {
	path := filepath.Join(t.TempDir(), "scores.csv")
	require.NoError(t, score(t.Context(), "../features.csv?id=user_id", "../weights.mtx", path))
	scores, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "user_id,C1,C2\n101,4.625,3\n102,21,8\n103,2.625,0\n", string(scores))
}
