package storage

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func openWith(t *testing.T, content string) *Input {
	t.Helper()
	path := filepath.Join(t.TempDir(), "in")
	put(t, path, content)
	in, err := Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, in.Close()) })
	return in
}

func TestOpenNamesTheCause(t *testing.T) {
	dir := t.TempDir()
	_, err := Open(dir)
	require.ErrorContains(t, err, "not a regular file")
	_, err = Open(filepath.Join(dir, "absent"))
	require.ErrorIs(t, err, os.ErrNotExist)
	require.ErrorContains(t, err, "cannot read "+filepath.Join(dir, "absent"))
}

func TestReadsEndAtTheOpenedSize(t *testing.T) {
	in := openWith(t, "abcd")
	put(t, in.Name(), "abcdefgh")
	p := make([]byte, 4)
	n, err := in.ReadAt(p, 2)
	require.ErrorIs(t, err, io.EOF)
	assert.Equal(t, "cd", string(p[:n]))
	n, err = in.ReadAt(p, 9)
	require.ErrorIs(t, err, io.EOF)
	assert.Zero(t, n)
}

func TestShrunkInputIsNotAnEnd(t *testing.T) {
	in := openWith(t, "abcd")
	put(t, in.Name(), "ab")
	_, err := in.ReadAt(make([]byte, 4), 0)
	require.ErrorContains(t, err, "changed while it was being read")
	require.NotErrorIs(t, err, io.EOF)
}

func TestVerifyNoticesChanges(t *testing.T) {
	changes := map[string]func(path string, opened time.Time){
		"rewritten": func(path string, opened time.Time) {
			put(t, path, "wxyz")
			require.NoError(t, os.Chtimes(path, opened, opened.Add(time.Second)))
		},
		"grown": func(path string, opened time.Time) {
			put(t, path, "abcde")
			require.NoError(t, os.Chtimes(path, opened, opened))
		},
	}
	if runtime.GOOS != "windows" { // There an open file cannot lose its name.
		changes["removed"] = func(path string, _ time.Time) { require.NoError(t, os.Remove(path)) }
		changes["replaced"] = func(path string, opened time.Time) {
			put(t, path+"2", "wxyz")
			require.NoError(t, os.Chtimes(path+"2", opened, opened))
			require.NoError(t, os.Rename(path+"2", path))
		}
	}
	for name, change := range changes {
		in := openWith(t, "abcd")
		require.NoError(t, in.Verify())
		change(in.Name(), in.opened.ModTime())
		require.ErrorContains(t, in.Verify(), "changed", name)
	}
}

func TestTempLeavesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	temp, err := NewTemp(dir)
	require.NoError(t, err)
	if runtime.GOOS != "windows" {
		assert.Empty(t, contents(t, dir))
	}
	require.NoError(t, temp.Close())
	assert.Empty(t, contents(t, dir))
}
