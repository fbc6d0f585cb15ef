package spill

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/mapmm/mapmm/internal/memory"
)

func TestFileActsLikeASliceUnderAnyBudget(t *testing.T) {
	const size = 5 * extentSize
	for _, budget := range []int64{0, 2*extentSize + 1, size + headCost} {
		source := rand.NewChaCha8([32]byte{})
		random, dir, mapped := rand.New(source), t.TempDir(), memory.Mapped()
		store := NewStore(dir, budget)
		file, model := store.NewFile(), make([]byte, size)
		for range 60 {
			off := random.IntN(size)
			p := make([]byte, min(size-off, random.IntN(1<<(15+random.IntN(8)))))
			_, _ = source.Read(p)
			if random.IntN(2) == 0 {
				copy(model[off:], p)
				n, err := file.WriteAt(p, int64(off))
				require.NoError(t, err)
				require.Equal(t, len(p), n)
			} else {
				n, err := file.ReadAt(p, int64(off))
				require.NoError(t, err)
				require.True(t, bytes.Equal(model[off:off+len(p)], p[:n]))
			}
			require.GreaterOrEqual(t, store.free.Load(), int64(0))
		}
		assert.Equal(t, budget < size, store.Spilled() > 0)
		require.NoError(t, file.Close())
		assert.Equal(t, budget, store.free.Load())
		assert.Equal(t, mapped, memory.Mapped())
		left, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}

func TestConcurrentWritesAcrossTheSpill(t *testing.T) {
	const pieces, pieceSize = 40, extentSize/7 + 1
	file := NewStore(t.TempDir(), 2*extentSize).NewFile()
	var want []byte
	var group errgroup.Group
	for i := range pieces {
		p := bytes.Repeat([]byte{byte(1 + i)}, pieceSize)
		want = append(want, p...)
		group.Go(func() error {
			_, err := file.WriteAt(p, int64(i*pieceSize))
			return err
		})
	}
	require.NoError(t, group.Wait())
	got := make([]byte, len(want))
	_, err := file.ReadAt(got, 0)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(want, got))
	require.NoError(t, file.Close())
}

func TestFilesShareTheBudgetAndABadFolderIsNamed(t *testing.T) {
	notAFolder := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(notAFolder, nil, 0o600))
	store := NewStore(notAFolder, headCost)
	first, second := store.NewFile(), store.NewFile()
	_, err := first.WriteAt([]byte{1, 1}, 0)
	require.NoError(t, err)
	_, err = second.WriteAt([]byte{2}, 0)
	require.ErrorContains(t, err, "cannot use the scratch folder "+notAFolder)

	require.NoError(t, first.Close())
	_, err = second.WriteAt([]byte{2}, 0)
	require.NoError(t, err)
	got := []byte{9, 9}
	_, err = second.ReadAt(got, 0)
	require.NoError(t, err)
	assert.Equal(t, []byte{2, 0}, got)
	require.NoError(t, second.Close())
}

func TestSmallFilesTakeNoHugePage(t *testing.T) {
	store, mapped := NewStore(t.TempDir(), 2*extentSize), memory.Mapped()
	for range 8 {
		_, err := store.NewFile().WriteAt(make([]byte, headSize), 0)
		require.NoError(t, err)
	}
	assert.Zero(t, store.Spilled())
	assert.Equal(t, mapped, memory.Mapped())
}

func TestLoansComeFromTheBudgetAndNeverFromTheDisk(t *testing.T) {
	store, mapped := NewStore(filepath.Join(t.TempDir(), "absent"), 2*extentSize), memory.Mapped()
	f := store.NewFile().(*file)
	for range 2 {
		assert.Len(t, f.Lend(), extentSize)
	}
	assert.Nil(t, f.Lend())
	assert.Zero(t, store.Spilled())
	require.NoError(t, f.Close())
	assert.Equal(t, int64(2*extentSize), store.free.Load())
	assert.Equal(t, mapped, memory.Mapped())
}
