package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
)

func TestIDsOfTwiceTheCap(t *testing.T) {
	testenv.Long(t)
	const rows, limit = 2_500_000, 128 * mib
	dir := t.TempDir()
	file, err := os.Create(filepath.Join(dir, "A.csv"))
	require.NoError(t, err)
	out := bufio.NewWriterSize(file, mib)
	_, _ = out.WriteString("key,x,y\n")
	for i := range rows {
		_, _ = fmt.Fprintf(out, "k%0110d,%d,1\n", i, i)
	}
	require.NoError(t, out.Flush())
	require.NoError(t, file.Close())
	require.NoError(t, os.WriteFile(filepath.Join(dir, "B.csv"), []byte("feature,score\nx,2\ny,3\n"), 0o600))

	peakOf(t, dir, limit, "multiply", "A.csv?id=key", "B.csv", "-o", "C.csv")
	file, err = os.Open(filepath.Join(dir, "C.csv"))
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	lines, want := bufio.NewScanner(file), "key,score"
	for i := range rows + 1 {
		if !lines.Scan() || lines.Text() != want {
			t.Fatalf("line %d is %q, and not %q", i+1, lines.Text(), want)
		}
		want = fmt.Sprintf("k%0110d,%d", i, 2*i+3)
	}
	require.False(t, lines.Scan())
}
