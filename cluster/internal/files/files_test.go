package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/storage"
)

// twoHosts returns a worker's folders, and a file in each of two of them with equal size and time.
func twoHosts(t *testing.T) (roots Roots, driver, worker string) {
	dir, err := Resolve(t.TempDir())
	require.NoError(t, err)
	driver, worker = filepath.Join(dir, "driver", "x"), filepath.Join(dir, "worker", "x")
	for _, path := range []string{driver, worker} {
		require.NoError(t, os.Mkdir(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(path), 0o600))
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
	}
	roots, err = OpenRoots([]string{dir})
	require.NoError(t, err)
	t.Cleanup(roots.Close)
	return roots, driver, worker
}

func record(t *testing.T, path string, sharedDirs ...string) Manifest {
	r := Recorder{SharedDirs: sharedDirs}
	_, err := r.Stat(path)
	require.NoError(t, err)
	return r.Manifest()
}

func TestSizeAndTimeAreNoProof(t *testing.T) {
	roots, driver, worker := twoHosts(t)
	manifest, nonces := record(t, driver), NewNonces()
	nonces.PlantBeside(manifest)
	// On the worker's host, the driver's path leads to another file.
	manifest[0].Path = worker
	_, err := roots.Prove(manifest, nonces.Name)
	require.ErrorIs(t, err, ErrUnproved)
	_, err = roots.Prove(manifest, "x")
	require.ErrorIs(t, err, ErrUnproved)
}

func TestEachKindOfProof(t *testing.T) {
	roots, driver, _ := twoHosts(t)
	proves := func(m Manifest, nonce string) bool {
		_, err := roots.Prove(m, nonce)
		return err == nil
	}
	manifest, nonces := record(t, driver), NewNonces()
	assert.Equal(t, runtime.GOOS == "linux", proves(manifest, nonces.Name))

	manifest[0].Identity = "of another boot"
	assert.False(t, proves(manifest, nonces.Name))
	nonces.PlantBeside(manifest)
	assert.True(t, proves(manifest, nonces.Name))
	nonces.Remove()
	assert.False(t, proves(manifest, nonces.Name))

	for dir, want := range map[string]bool{filepath.Dir(driver): true, filepath.Dir(driver) + "2": false} {
		manifest = record(t, driver, dir)
		manifest[0].Identity = ""
		assert.Equal(t, want, proves(manifest, ""))
	}
}

func TestAViewHoldsOnlyTheDriversFilesAsTheyWere(t *testing.T) {
	roots, driver, _ := twoHosts(t)
	view, err := roots.Prove(record(t, driver, filepath.Dir(driver)), "")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(driver+".mtd", nil, 0o600))
	_, err = view.Open(driver + ".mtd")
	require.ErrorIs(t, err, fs.ErrNotExist)

	in, err := storage.OpenIn(view, driver)
	require.NoError(t, err)
	require.NoError(t, in.Verify())
	require.NoError(t, os.WriteFile(driver, []byte(driver), 0o600))
	require.Error(t, in.Verify())
	require.NoError(t, in.Close())
	_, err = view.Open(driver)
	assert.ErrorContains(t, err, "it changed during the job")
}
