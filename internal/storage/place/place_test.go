package place_test

import (
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/storage/place"
	"github.com/mapmm/mapmm/internal/testenv"
)

func TestMain(m *testing.M) {
	defer testenv.RemovePrograms()
	m.Run()
}

func inBoth(t *testing.T, test func(t *testing.T, path string)) {
	t.Run("folder", func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "out")) })
	t.Run("s3", func(t *testing.T) { test(t, testenv.StartS3(t).URL+"/out") })
}

func list(t *testing.T, path, dir string) []string {
	store, err := place.OpenStore(path)
	require.NoError(t, err)
	names, err := store.List(t.Context(), dir)
	require.NoError(t, err)
	return names
}

func TestAStoreKeepsWholeObjects(t *testing.T) {
	inBoth(t, func(t *testing.T, path string) {
		ctx := t.Context()
		store, err := place.OpenStore(path)
		require.NoError(t, err)
		assert.Empty(t, list(t, path, ""))
		for name, size := range map[string]int{"empty": 0, "c/0/1": 1, "c/1 +%é": 1000, "cc": 17 << 20} {
			want := make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{}).Read(want)
			require.NoError(t, storage.PutBytes(ctx, store, name, []byte("earlier")))
			require.NoError(t, storage.PutBytes(ctx, store, name, want))
			object, err := store.Get(ctx, name)
			require.NoError(t, err)
			got, err := io.ReadAll(object)
			require.NoError(t, err)
			require.NoError(t, object.Close())
			assert.Equal(t, want, got, name)
		}
		_, err = store.Get(ctx, "absent")
		require.ErrorIs(t, err, fs.ErrNotExist)
		assert.Equal(t, []string{"c/0/1", "c/1 +%é"}, list(t, path, "c"))
		for _, name := range []string{"c", "empty", "absent"} {
			require.NoError(t, store.Delete(ctx, name))
		}
		assert.Equal(t, []string{"cc"}, list(t, path, ""))
		require.NoError(t, store.Delete(ctx, ""))
		assert.Empty(t, list(t, path, ""))
	})
}

func TestATreeStaysOnlyIfItIsCommitted(t *testing.T) {
	inBoth(t, func(t *testing.T, path string) {
		for _, want := range [][]string{nil, {"c/0", "last"}} {
			tree, err := place.CreateTree(t.Context(), path)
			require.NoError(t, err)
			other, err := place.OpenStore(tree.Path())
			require.NoError(t, err)
			require.NoError(t, storage.PutBytes(t.Context(), other, "c/0", []byte("x")))
			if want != nil {
				require.NoError(t, tree.Commit(t.Context(), "last", nil))
			}
			tree.Abort()
			assert.Equal(t, want, list(t, path, ""))
		}
		tree, err := place.CreateTree(t.Context(), path)
		if storage.IsS3(path) {
			require.ErrorContains(t, err, "there are objects under that prefix")
			return
		}
		require.NoError(t, tree.Commit(t.Context(), "new", nil))
		tree.Abort()
		assert.Equal(t, []string{"new"}, list(t, path, ""))
	})
}
