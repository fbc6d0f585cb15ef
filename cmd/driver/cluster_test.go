package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/testenv"
)

// job is a driver's arguments in a folder, with the output last, and the digest that a local run gives.
type job struct {
	dir  string
	args []string
	want string
}

func newJob(t *testing.T, dir string, args ...string) job {
	newDriver(t, dir, args...).succeeds()
	j := job{dir: dir, args: args}
	j.want = digestOf(t, dir, j.output())
	require.NoError(t, os.RemoveAll(filepath.Join(dir, j.output())))
	return j
}

func (s sample) job(t *testing.T, dir string) job {
	require.NoError(t, os.MkdirAll(dir, 0o700))
	return newJob(t, dir, s.prepare(t, dir)...)
}

func (j job) output() string { return j.args[len(j.args)-1] }

// on runs the job on a cluster, and checks its output.
func (j job) on(t *testing.T, c *testenv.Cluster, flags ...string) productJSON {
	t.Helper()
	report := decoded[productJSON](t, j.dir, slices.Concat(j.args, c.Flags(), flags)...)
	j.check(t)
	return report
}

func (j job) check(t *testing.T) {
	t.Helper()
	assert.Equal(t, j.want, digestOf(t, j.dir, j.output()))
	assert.Empty(t, temporaries(t, j.dir))
}

func temporaries(t *testing.T, dir string) []string {
	names, err := storage.Local.List(dir)
	require.NoError(t, err)
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, ".") })
}

func sizeOf(t *testing.T, path ...string) int64 {
	info, err := os.Stat(filepath.Join(path...))
	require.NoError(t, err)
	return info.Size()
}

func TestClusterGivesTheLocalBytes(t *testing.T) {
	testenv.Long(t)
	shared, private := t.TempDir(), t.TempDir()
	var clusters []*testenv.Cluster
	for _, workers := range []int{1, 2, 5} {
		clusters = append(clusters, testenv.NewCluster(t, workers, "--data-dir", shared))
	}
	for name, s := range samples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			seen, unseen := s.job(t, filepath.Join(shared, name)), s.job(t, filepath.Join(private, name))
			for _, c := range clusters {
				report := seen.on(t, c)
				assert.Empty(t, report.Notes)
				assert.Len(t, report.Workers, len(c.Workers))
				assert.Less(t, report.DriverBytesSent, int64(60_000*len(c.Workers)), "only messages leave the driver")

				report = unseen.on(t, c)
				assert.Len(t, report.Notes, 3)
				assert.Contains(t, report.Notes[0], "it is outside the worker's --data-dir")
			}
		})
	}
}

func TestDuplicatesAreSummedInFileOrderAcrossWorkers(t *testing.T) {
	t.Parallel()
	c, rng := testenv.NewCluster(t, 3), rand.New(rand.NewPCG(4, 4))
	writeCells(t, filepath.Join(c.Dir, "A.mtx"), 40, 30, 300_000, func(int) (int64, int64, float64) {
		return rng.Int64N(40), rng.Int64N(30), rng.NormFloat64() * float64(rng.Int64N(1<<rng.IntN(50)))
	})
	for _, transpose := range []string{"--transpose-a", "--transpose-b"} {
		newJob(t, c.Dir, "multiply", "A.mtx", "A.mtx", transpose, "-o", "C.npz").on(t, c)
	}
}

func TestWorkersThatDoNotSeeTheFilesStillCompute(t *testing.T) {
	t.Parallel()
	c := testenv.NewCluster(t, 1)
	c.Workers[0].Await(t, c.Add("--data-dir", t.TempDir()).Name, 1)
	report := samples["sparse × dense"].job(t, c.Dir).on(t, c, "--partitions", "8")
	assert.Equal(t, []string{
		"the driver streamed B.npy for 1 of 2 workers: it is outside the worker's --data-dir",
		"the driver wrote C.npy for 1 of 2 workers: it is outside the worker's --data-dir",
	}, report.Notes)
	for _, w := range report.Workers {
		assert.Positive(t, w.Tasks)
	}
}

func TestTheDriverSendsTheBroadcastOnce(t *testing.T) {
	testenv.Long(t)
	c, private := testenv.NewCluster(t, 16, "--memory", "512MiB"), t.TempDir()
	for file, shapes := range map[string][2]string{"B.npy": {"4000x3000", "3000x500"}, "B.npz": {"40000x30000 --density 1e-3", "30000x2000 --density 0.01"}} {
		a, b := "A"+filepath.Ext(file), filepath.Join(private, file)
		newDriver(t, c.Dir, append([]string{"generate", "-o", a}, strings.Fields(shapes[0])...)...).succeeds()
		newDriver(t, c.Dir, append([]string{"generate", "-o", b}, strings.Fields(shapes[1])...)...).succeeds()
		j, size := newJob(t, c.Dir, "multiply", a, b, "-o", "C"+filepath.Ext(file)), sizeOf(t, b)
		first := j.on(t, c)
		t.Logf("%s: the driver sent %.2f times its size", file, float64(first.DriverBytesSent)/float64(size))
		assert.InDelta(t, 1.2, float64(first.DriverBytesSent)/float64(size), 0.3)
		require.Len(t, first.Workers, 16)
		for _, w := range first.Workers {
			assert.Greater(t, w.BytesReceived, size*9/10)
		}
		assert.Less(t, j.on(t, c).DriverBytesSent, size/5, "the pieces are still on the workers")
	}
}

func TestBadInputFailsAClusterJobAtOnce(t *testing.T) {
	t.Parallel()
	c := testenv.NewCluster(t, 2)
	require.NoError(t, os.WriteFile(filepath.Join(c.Dir, "A.mtx"), []byte("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n2 2 two\n"), 0o600))
	newDriver(t, c.Dir, append(c.Flags(), "multiply", "A.mtx", "A.mtx", "-o", "C.npz")...).fails(1, `A.mtx.*4.*"two".* \(on worker .*\)`)
	assert.Len(t, filesIn(t, c.Dir), 1)
	for _, w := range c.Workers {
		w.Await(t, "job ended", 1)
	}
	assert.Equal(t, 1, strings.Count(c.Workers[0].Log()+c.Workers[1].Log(), "request failed"), "it is not tried again")
}

func TestWorkersFindEachOtherInAnyOrder(t *testing.T) {
	t.Parallel()
	c := testenv.NewCluster(t, 1)
	seed := c.Workers[0]
	seed.Kill()
	_, port, _ := strings.Cut(seed.Address, ":")
	early := c.Add("--join", "localhost:"+port, "--zone", "north", "--threads", "3")
	early.Await(t, "cannot join yet", 1)
	late := c.Add("--listen", seed.Address)
	late.Await(t, early.Name, 1)

	status := decoded[map[string][]workerStatusJSON](t, c.Dir, append(c.Flags(), "status")...)["workers"]
	require.Len(t, status, 2)
	found := status[slices.IndexFunc(status, func(w workerStatusJSON) bool { return w.Name == early.Name })]
	assert.Equal(t, workerStatusJSON{Name: early.Name, Address: early.Address, Zone: "north", Kernel: found.Kernel, Threads: 3, Memory: 128 << 20}, found)
}

func TestNoWorkerAtTheAddress(t *testing.T) {
	t.Parallel()
	c := testenv.NewCluster(t, 1)
	c.Workers[0].Kill()
	newDriver(t, c.Dir, append(c.Flags(), "status")...).fails(1, `cannot reach 127.0.0.1:\d+: connection refused; start a worker there, or give another address`)
}

// spreadParts makes a folder of parts in whole, and deals copies of them out to some disks.
func spreadParts(t *testing.T, disks []string, whole, folder, extension string, copies int) {
	const parts, rows, cols = 5, 700, 60
	for part := range parts {
		name := fmt.Sprint("part-", part, extension)
		density := map[string]string{".npy": "1", ".mtx": "0.1", ".npz": "0.1", ".csv": "1", ".parquet": "1"}[extension]
		require.NoError(t, os.MkdirAll(filepath.Join(whole, folder), 0o700))
		newDriver(t, whole, "generate", fmt.Sprint(rows, "x", cols), "--density", density, "--seed", fmt.Sprint(part), "-o", filepath.Join(folder, name)).succeeds()
		content, err := os.ReadFile(filepath.Join(whole, folder, name))
		require.NoError(t, err)
		for replica := range copies {
			dir := filepath.Join(disks[(part+replica)%len(disks)], folder)
			require.NoError(t, os.MkdirAll(dir, 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		}
	}
}

func TestSpreadTablesAreReadAsTheFirstPartDecides(t *testing.T) {
	t.Parallel()
	c, disks := testenv.NewCluster(t, 0), []string{t.TempDir(), t.TempDir()}
	c.Add("--data-dir", disks[0])
	c.Workers[0].Await(t, c.Add("--data-dir", disks[1]).Name, 1)
	for i, k := range []struct {
		first, second, options string
		status                 int
	}{
		{"1.5,2;3,4", "oops,bad;7,8", "", 1},
		{"1.5,2,x;3,4,y", "z,5,6;w,7,8", "", 1},
		{"a,b;1,2;3,4", "b,a;5,6", "", 1},
		{"a,b;1,2;3,4", "5,6;7,8", "skip=1", 0},
		{"a,b;1,2;3,4", "5,6;7,8", "header=true", 0},
		{"a,b;1,2;3,4", "5,6;7,8", "columns=b,a", 0},
		{"a,b;" + strings.Repeat("1.5,2;", 3000), "a,b;5,6", "", 0},
	} {
		folder := fmt.Sprint("t", i)
		for part, content := range []string{k.first, k.second} {
			for _, dir := range []string{filepath.Join(c.Dir, folder), filepath.Join(disks[part], folder)} {
				require.NoError(t, os.MkdirAll(dir, 0o700))
				require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint("part-", part, ".csv")), []byte(strings.ReplaceAll(content, ";", "\n")), 0o600))
			}
		}
		local := newDriver(t, c.Dir, "convert", folder+"?format=csv&"+k.options)
		spread := newDriver(t, c.Dir, append(c.Flags(), "convert", "worker:"+folder+"?parts=2&"+k.options)...)
		assert.Equal(t, [2]int{k.status, k.status}, [2]int{local.status(), spread.status()}, "%d: %s", i, &spread.stderr)
		assert.Equal(t, local.stdout.String(), spread.stdout.String(), i)
	}
}

func TestPartsOnTheWorkersOwnDisks(t *testing.T) {
	t.Parallel()
	c, disks := testenv.NewCluster(t, 1), []string{t.TempDir(), t.TempDir(), t.TempDir()}
	for _, disk := range disks {
		c.Workers[0].Await(t, c.Add("--data-dir", disk, "--data-dir", c.Dir).Name, 1)
	}
	whole := t.TempDir()
	newDriver(t, c.Dir, "generate", "60x9", "-o", "W.npy").succeeds()
	w := filepath.Join(c.Dir, "W.npy")
	for _, extension := range []string{".npy", ".npz", ".mtx", ".csv", ".parquet"} {
		folder := "x" + extension[1:]
		spreadParts(t, disks, whole, folder, extension, 2)
		spread := "worker:" + folder + "?parts=5"
		j := newJob(t, whole, "multiply", folder, w, "-o", "C.npy")
		j.args[1] = spread
		j.on(t, c)
		j = newJob(t, whole, "multiply", folder, folder, "--transpose-a", "-o", "C.npy")
		j.args[1], j.args[2] = spread, spread
		j.on(t, c)
		j = newJob(t, whole, "convert", folder, "-o", "C.npz")
		j.args[1] = spread
		j.on(t, c)
	}

	fails := func(operand string, status int, pattern string) {
		t.Helper()
		newDriver(t, c.Dir, append(c.Flags(), "multiply", operand, w, "-o", "C.npy")...).fails(status, pattern)
		assert.NoFileExists(t, filepath.Join(c.Dir, "C.npy"))
	}
	fails("worker:xnpy", 1, `worker:xnpy must be given as 'worker:PATH\?parts=N'.*`)
	fails("worker:"+filepath.Join(whole, "xnpy")+"?parts=5", 1, `.*have 0 parts of it, and parts= says 5; on .*it is outside the worker's --data-dir`)
	fails("worker:../"+filepath.Base(whole)+"/xnpy?parts=5", 1, `.*it is outside the worker's --data-dir`)
	require.NoError(t, os.Symlink(filepath.Join(whole, "xnpy"), filepath.Join(disks[0], "link")))
	fails("worker:link?parts=5", 1, `.*have 0 parts of it.*escapes.*`)

	first := filepath.Join("xnpy", "part-0.npy")
	require.NoError(t, os.Rename(filepath.Join(disks[1], "xnpy", "part-1.npy"), filepath.Join(disks[1], first)))
	fails("worker:xnpy?parts=5", 1, `cannot read worker:xnpy: the copies of part-0.npy on .* and on .* differ; remove the wrong one`)
	for _, disk := range disks[:2] {
		require.NoError(t, os.Remove(filepath.Join(disk, first)))
	}
	fails("worker:xnpy?parts=5", 1, `cannot read worker:xnpy: the 4 workers have 4 parts of it, and parts= says 5.*`)
	newDriver(t, c.Dir, "multiply", "worker:xnpy?parts=5", w).fails(2, `.*only a job with --cluster can read it`)
}

// TestEveryPublicFileReadsAlikeOnACluster also holds the errors to those of a local run.
func TestEveryPublicFileReadsAlikeOnACluster(t *testing.T) {
	testenv.Long(t)
	data, samples := testenv.Shared(t, "data"), testenv.Shared(t, "systemds", "samples")
	out := t.TempDir()
	c := testenv.NewCluster(t, 2, "--data-dir", data, "--data-dir", samples, "--data-dir", out)
	for _, dir := range []string{data, samples} {
		names, err := storage.Local.List(dir)
		require.NoError(t, err)
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, ".mtd") }) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				dir, path := filepath.Join(out, filepath.Base(dir)+name), filepath.Join(dir, name)
				require.NoError(t, os.Mkdir(dir, 0o700))
				inspection := newDriver(t, dir, "inspect", path, "--json")
				if inspection.status() != 0 {
					newDriver(t, dir, append(c.Flags(), "inspect", path)...).fails(1, regexp.QuoteMeta(strings.TrimSpace(strings.TrimPrefix(inspection.stderr.String(), "driver: ")))+`( \(on worker .*\))?`)
					return
				}
				var found matrixJSON
				require.NoError(t, json.Unmarshal([]byte(inspection.stdout.String()), &found))
				assert.Equal(t, found, decoded[matrixJSON](t, dir, append(c.Flags(), "inspect", path)...))
				newJob(t, dir, "convert", path, "-o", "C.npz").on(t, c)
				smaller := map[bool]string{true: "--transpose-a", false: "--transpose-b"}[found.Cols <= found.Rows]
				report := newJob(t, dir, "multiply", path, path, smaller, "-o", "C.npz").on(t, c)
				assert.Empty(t, report.Notes)
			})
		}
	}
}

func TestAPatternInAHugeFolderIsStreamed(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	c := testenv.NewCluster(t, 1)
	for i := range 66_000 {
		require.NoError(t, os.WriteFile(filepath.Join(c.Dir, fmt.Sprint("other-", i)), nil, 0o600))
	}
	newDriver(t, c.Dir, "generate", "5x5", "-o", "x1.npy").succeeds()
	report := newJob(t, c.Dir, "multiply", "x*.npy", "x1.npy", "-o", "C.npy").on(t, c)
	assert.Equal(t, []string{"the driver streamed x*.npy for 1 of 1 workers: its folder has too many files to list"}, report.Notes)
}
