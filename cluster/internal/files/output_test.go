package files

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/testenv"
)

func TestAStaleWriterLeavesACommittedFolderAlone(t *testing.T) {
	dir := t.TempDir()
	roots, err := OpenRoots([]string{dir})
	require.NoError(t, err)
	defer roots.Close()
	path := filepath.Join(dir, "out")
	tree, err := storage.CreateTree(path)
	require.NoError(t, err)
	folder, err := roots.OpenTempFolder(tree.Path(), "out")
	require.NoError(t, err)
	require.NoError(t, folder.Put(t.Context(), "c/0/0", strings.NewReader("early"), 5))
	require.NoError(t, tree.Commit(t.Context(), "last", nil))
	tree.Abort()

	for _, name := range []string{"c/0/0", "c/1/0"} {
		require.ErrorIs(t, folder.Put(t.Context(), name, strings.NewReader("stale"), 5), os.ErrNotExist)
	}
	names, err := storage.FolderStore(dir).List(t.Context(), "")
	require.NoError(t, err)
	assert.Equal(t, []string{"out/c/0/0", "out/last"}, names)
	names, err = storage.Local.List(dir)
	require.NoError(t, err)
	assert.Equal(t, []string{"out"}, names)
	content, err := os.ReadFile(filepath.Join(path, "c/0/0"))
	require.NoError(t, err)
	assert.Equal(t, "early", string(content))

	_, err = roots.OpenTempFolder(path, "out")
	require.EqualError(t, err, "it is not a temporary folder")
}

func TestAStaleWriterLeavesACommittedPrefixAlone(t *testing.T) {
	bucket, marker := testenv.StartS3(t), storage.TempName("out")
	bucket.Put(t, marker, nil)
	prefix, err := OpenMarkedPrefix(t.Context(), bucket.URL+"/"+marker, false)
	require.NoError(t, err)
	require.NoError(t, prefix.Put(t.Context(), "c/0", strings.NewReader("early"), 5))
	require.NoError(t, prefix.store.Delete(t.Context(), prefix.marker))
	require.ErrorIs(t, prefix.Put(t.Context(), "c/0", strings.NewReader("stale"), 5), os.ErrNotExist)
	assert.Equal(t, "early", string(bucket.Get(t, "out/c/0")))
}

func TestMain(m *testing.M) {
	defer testenv.RemovePrograms()
	m.Run()
}
