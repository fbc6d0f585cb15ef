package storage

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/mapmm/mapmm/blocks"
)

func put(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

// files maps a file's name to its content, or a link's name to "-> target".
type files map[string]string

func contents(t *testing.T, dir string) files {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	found := files{}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if target, err := os.Readlink(path); err == nil {
			found[entry.Name()] = "-> " + target
		} else if !entry.IsDir() {
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			found[entry.Name()] = string(content)
		}
	}
	return found
}

func folderWith(t *testing.T, earlier files) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range earlier {
		if target, isLink := bytes.CutPrefix([]byte(content), []byte("-> ")); !isLink {
			put(t, filepath.Join(dir, name), content)
		} else if err := os.Symlink(string(target), filepath.Join(dir, name)); err != nil {
			t.Skip("symbolic links are not allowed here")
		}
	}
	return dir
}

func begin(t *testing.T, path string) *Output {
	t.Helper()
	out, err := Create(path, 0)
	require.NoError(t, err)
	t.Cleanup(out.Abort)
	_, err = out.Write([]byte("new"))
	require.NoError(t, err)
	return out
}

var commits = map[string]struct {
	before   files
	metadata []byte
	after    files
}{
	"first":            {files{}, nil, files{"a": "new"}},
	"first with .mtd":  {files{}, []byte("meta"), files{"a": "new", "a.mtd": "meta"}},
	"stale sidecars":   {files{"a": "old", "a.mtd": "m", ".a.crc": "c", ".a.mtd.crc": "c", "b": "b"}, nil, files{"a": "new", "b": "b"}},
	"replaced .mtd":    {files{"a": "old", "a.mtd": "", ".a.crc": "c", ".a.mtd.crc": "c"}, []byte("meta"), files{"a": "new", "a.mtd": "meta"}},
	"link":             {files{"a": "-> b", "b": "-> c", "c": "old"}, nil, files{"a": "-> b", "b": "-> c", "c": "new"}},
	"dangling link":    {files{"a": "-> b"}, nil, files{"a": "-> b", "b": "new"}},
	"target's .mtd":    {files{"a": "-> b", "b": "old", "b.mtd": "m", ".b.crc": "c"}, nil, files{"a": "-> b", "b": "new"}},
	"both .mtd":        {files{"a": "-> b", "b": "old", "b.mtd": "m"}, []byte("meta"), files{"a": "-> b", "b": "new", "a.mtd": "meta", "b.mtd": "meta"}},
	"linked .mtd goes": {files{"a": "-> b", "a.mtd": "-> b.mtd", "b": "old", "b.mtd": "m"}, nil, files{"a": "-> b", "b": "new"}},
	"linked .mtd stays": {files{"a": "-> b", "a.mtd": "-> b.mtd", "b": "old", "b.mtd": "m"}, []byte("meta"),
		files{"a": "-> b", "a.mtd": "-> b.mtd", "b": "new", "b.mtd": "meta"}},
	"another's .mtd": {files{"a": "old", "a.mtd": "-> b.mtd", "b": "b", "b.mtd": "m"}, nil, files{"a": "new", "b": "b", "b.mtd": "m"}},
}

func TestCommit(t *testing.T) {
	for name, c := range commits {
		t.Run(name, func(t *testing.T) {
			dir := folderWith(t, c.before)
			t.Chdir(dir)
			out := begin(t, "a")
			require.NoError(t, out.Commit(c.metadata))
			out.Abort()
			assert.Equal(t, c.after, contents(t, dir))
		})
	}
}

func TestAbortChangesNothing(t *testing.T) {
	for name, c := range commits {
		dir := folderWith(t, c.before)
		out := begin(t, filepath.Join(dir, "a"))
		out.Abort()
		_, err := out.Write([]byte("late"))
		require.Error(t, err)
		require.Error(t, out.Commit(c.metadata))
		assert.Equal(t, c.before, contents(t, dir), name)
	}
}

func TestFailedRenameRestoresTheMetadata(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be removed")
	}
	for name, c := range commits {
		dir := folderWith(t, c.before)
		out := begin(t, filepath.Join(dir, "a"))
		require.NoError(t, os.Remove(out.temp.Name()))
		require.ErrorContains(t, out.Commit(c.metadata), "cannot write "+filepath.Join(dir, "a"))
		after := contents(t, dir)
		for file, content := range c.before {
			if filepath.Ext(file) == ".crc" { // Nothing needs these.
				after[file] = content
			}
		}
		assert.Equal(t, c.before, after, name)
	}
}

func TestCreateRefuses(t *testing.T) {
	dir := folderWith(t, files{"loop": "-> loop"})
	for path, want := range map[string]string{"": "not a regular file", "loop": "not a regular file", "absent/a": "cannot write"} {
		_, err := Create(filepath.Join(dir, path), 0)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), ".mapmm-")
	}
	if _, known := freeSpace(dir); known {
		_, err := CreateSized(filepath.Join(dir, "a"), 1<<60)
		require.ErrorContains(t, err, "it needs 1.0 EiB and its disk has")
	}
	assert.Len(t, contents(t, dir), 1)
}

func TestPermissionsAreKept(t *testing.T) {
	for _, mode := range []os.FileMode{0o600, 0o666} {
		path := filepath.Join(folderWith(t, files{"a": "old"}), "a")
		require.NoError(t, os.Chmod(path, mode))
		before, err := os.Stat(path)
		require.NoError(t, err)
		require.NoError(t, begin(t, path).Commit(nil))
		after, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, before.Mode(), after.Mode())
	}
}

// checkLargeWrites fills files of many windows in each way that there is.
func checkLargeWrites(t *testing.T, dir string) {
	const rows, width = 701, 30011
	source := rand.NewChaCha8([32]byte{})
	random, data := rand.New(source), make([]byte, rows*width)
	_, _ = source.Read(data)
	clear(data[len(data)-width:])
	all := blocks.Range{To: int64(len(data))}
	shuffled := func(r blocks.Range, step int64, write func(blocks.Range) error) error {
		var group errgroup.Group
		group.SetLimit(7)
		for _, i := range random.Perm(int(r.Count(step))) {
			group.Go(func() error { return write(r.Step(step, int64(i))) })
		}
		return group.Wait()
	}
	pieces := func(step int64) func(*Output) error {
		return func(out *Output) error {
			return shuffled(all, step, func(r blocks.Range) error {
				_, err := out.WriteAt(data[r.From:r.To], r.From)
				return err
			})
		}
	}
	for name, c := range map[string]struct {
		size int64
		fill func(*Output) error
	}{
		"small pieces": {all.To, pieces(10007)},
		"large pieces": {0, pieces(3<<20 + 1)},
		"strips above an unwritten row": {all.To, func(out *Output) error {
			return shuffled(blocks.Range{To: width}, 2500, func(r blocks.Range) error {
				return out.WriteRows(r.From, width, rows-1, func(i int) []byte { return data[i*width:][r.From:r.To] })
			})
		}},
		"stream": {0, func(out *Output) error {
			for r := range all.Steps(77777) {
				if _, err := out.Write(data[r.From:r.To]); err != nil {
					return err
				}
			}
			return nil
		}},
	} {
		path := filepath.Join(dir, "a")
		out, err := CreateSized(path, c.size)
		require.NoError(t, err)
		require.NoError(t, c.fill(out), name)
		require.NoError(t, out.Commit(nil))
		got, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(data, got), name)
	}
}

func TestLargeWrites(t *testing.T) { checkLargeWrites(t, t.TempDir()) }
