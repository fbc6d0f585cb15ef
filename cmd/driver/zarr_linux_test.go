package main

import (
	"maps"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/internal/testenv/s3server"
)

func TestZarrStaysUnderTheCapWhateverItsChunks(t *testing.T) {
	testenv.Long(t)
	const rows, cols, limit = 60_000, 300, 128 * mib
	dir := t.TempDir()
	newDriver(t, dir, "generate", "60000x300", "-o", "A.npy").succeeds()
	newDriver(t, dir, "generate", "300x20", "-o", "B.npy").succeeds()
	for _, options := range []string{"chunks=60000&codec=zstd", "chunks=60000x70", "chunks=6000x20&codec=gzip"} {
		t.Run(options, func(t *testing.T) {
			peakOf(t, dir, limit, "convert", "A.npy", "--threads", "16", "-o", "A.zarr?"+options)
			peakOf(t, dir, limit, "multiply", "A.zarr", "B.npy", "--threads", "16", "-o", "C.npy")
			checkSomeRows(t, dir, rows, cols, 20)
		})
	}
}

func TestWorkersWriteTheirOwnChunks(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	c := testenv.NewCluster(t, 0)
	// The mode of a chunk then shows who wrote it.
	c.Prefix = []string{"sh", "-c", `umask 070 && exec "$@"`, "sh"}
	c.Add().Await(t, c.Add().Name, 1)
	for name, s := range map[string]struct {
		sample
		// least is the share of the chunks that the workers must write.
		least float64
	}{
		"square":         {sample{"1600x60 A.zarr", "60x1500 B.zarr", "", "C.zarr"}, 1},
		"tall":           {sample{"400000x8 --dtype float32 A.zarr", "8x8 --dtype float32 B.npy", "", "C.zarr"}, 1},
		"dense × sparse": {sample{"900x300 A.npy", "300x2600 --density 0.02 B.npz", "", "C.zarr"}, 1},
		"long inner":     {sample{"9x150000 A.zarr", "150000x11 B.zarr", "", "C.zarr"}, 1},
		"sparse":         {sample{"2000x300 --density 0.004 A.npz", "300x1100 --density 0.005 B.npz", "", "C.zarr"}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			j := s.job(t, filepath.Join(c.Dir, name))
			report := j.on(t, c)
			assert.Less(t, report.DriverBytesSent, int64(200_000), "only messages leave the driver")
			chunks, err := filepath.Glob(filepath.Join(j.dir, "C.zarr/c/*/*"))
			require.NoError(t, err)
			byDriver := slices.DeleteFunc(slices.Clone(chunks), func(path string) bool {
				info, err := os.Stat(path)
				return err == nil && info.Mode().Perm() == 0o606
			})
			assert.GreaterOrEqual(t, float64(len(chunks)-len(byDriver))/float64(len(chunks)), s.least)
			newDriver(t, j.dir, slices.Concat([]string{"verify"}, j.args[1:3], []string{"C.zarr"})...).succeeds()
		})
	}
	dir := filepath.Join(c.Dir, "square")
	newJob(t, dir, "multiply", "A.zarr", "A.zarr", "--transpose-b", "-o", "Gram.zarr").on(t, c)

	// Where the workers see neither the operand nor the output, the driver reads and writes them.
	report := sample{"700x60 A.zarr", "60x1100 B.npy", "", "C.zarr"}.job(t, t.TempDir()).on(t, c)
	assert.Contains(t, strings.Join(report.Notes, "\n"), "the driver wrote C.zarr for 2 of 2 workers: it is outside the worker's --data-dir")
}

func TestWorkersWriteTheirOwnChunksToS3(t *testing.T) {
	t.Parallel()
	bucket, c, dir := testenv.StartS3(t), testenv.NewCluster(t, 0), t.TempDir()
	isChunk := func(r *http.Request) bool { return strings.Contains(r.URL.Path, ".zarr/c/") }
	var byDriver, allowed atomic.Int64
	ofDriver := endpoint(bucket.Proxy(t, func(r *http.Request) s3server.Fault {
		if isChunk(r) && r.Method != http.MethodDelete {
			byDriver.Add(1)
		}
		return s3server.None
	}))
	flaky := s3server.Flaky()
	c.Prefix = []string{"env", endpoint(bucket.Proxy(t, func(r *http.Request) s3server.Fault {
		if isChunk(r) && r.Method == http.MethodPut && allowed.Add(-1) < 0 {
			return s3server.Denied
		}
		return flaky(r)
	}))}
	c.Add().Await(t, c.Add().Name, 1)
	sample{"1600x20 A.zarr?chunks=300", "20x1500 B.zarr", "", "C.zarr"}.prepare(t, dir)
	upload(t, bucket, dir)
	inputs := bucket.Keys(t)
	multiply := func() *process {
		return newDriver(t, dir, slices.Concat([]string{"multiply", bucket.URL + "/A.zarr", bucket.URL + "/B.zarr", "-q", "-o", bucket.URL + "/C.zarr"}, c.Flags())...).with(ofDriver)
	}

	allowed.Store(3)
	multiply().fails(1, `.*cannot write s3://\w+/C.zarr/c/\d/\d: access is denied.*`)
	assert.Equal(t, inputs, bucket.Keys(t))

	allowed.Store(math.MaxInt64)
	multiply().succeeds()
	assert.Zero(t, byDriver.Load())
	newDriver(t, dir, "multiply", "A.zarr", "B.zarr", "-o", "C.zarr").succeeds()
	multiply().fails(1, `cannot write s3://\w+/C.zarr: there are objects under that prefix.*`)
	assert.True(t, maps.Equal(filesIn(t, dir), objectsIn(t, bucket)), "the objects differ from a local run's files")
}
