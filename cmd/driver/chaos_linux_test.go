package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
)

// slowSamples take long enough to be hit, and between them have every stage.
var slowSamples = []sample{
	{"2500x2500 A.npy", "2500x2000 B.npy", "", "C.npy"},
	{"200000x50000 --density 3e-4 A.mtx", "200000x24 B.npy", "--transpose-a", "C.npy"},
	{"150x100000 A.npy", "100000x150 B.npy", "", "C.npy"},
	{"60000x50000 --density 2e-4 A.ijv", "50000x40000 --density 2e-4 B.npz", "", "C.npz"},
}

// start begins a job on a cluster, and returns once a worker has a seat for it.
func (j job) start(t *testing.T, c *testenv.Cluster) *process {
	p := newDriver(t, j.dir, slices.Concat(j.args, c.Flags(), []string{"--json", "--quiet"})...)
	require.NoError(t, p.Start())
	c.Workers[0].Await(t, "job started", 1)
	return p
}

// inFolder returns the job with its output in a new folder below its own.
func (j job) inFolder(t *testing.T) job {
	dir, err := os.MkdirTemp(j.dir, "run") //nolint:usetesting // It must lie beside the operands.
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	j.dir, j.args = dir, slices.Clone(j.args)
	for i, arg := range j.args[:len(j.args)-1] {
		if name, path, isBound := strings.Cut(arg, "="); isBound {
			j.args[i] = name + "=../" + path
		} else if j.args[0] == "multiply" && (i == 1 || i == 2) {
			j.args[i] = "../" + arg
		}
	}
	return j
}

// ends waits for a process that must not hang, and returns its exit status.
func (p *process) ends(within time.Duration) int {
	p.t.Helper()
	timer := time.AfterFunc(within, func() { _ = p.Process.Signal(syscall.SIGQUIT) })
	status := p.status()
	require.True(p.t, timer.Stop(), "it hangs: %s", &p.stderr)
	return status
}

// TestChaos runs $MAPMM_TEST_CHAOS rounds, or else a few.
func TestChaos(t *testing.T) {
	testenv.Long(t)
	rounds, err := strconv.Atoi(cmp.Or(os.Getenv("MAPMM_TEST_CHAOS"), "8"))
	require.NoError(t, err)
	shared, calm := t.TempDir(), testenv.NewCluster(t, 3, "--data-dir", os.TempDir())
	var jobs []job
	var took []time.Duration
	for i, s := range slowSamples {
		jobs = append(jobs, s.job(t, filepath.Join(shared, fmt.Sprint(i))))
	}
	newDriver(t, jobs[0].dir, "convert", "A.npy", "-o", "A.zarr").succeeds()
	jobs = append(jobs, newJob(t, jobs[0].dir, "multiply", "A.zarr", "B.npy", "-o", "C.zarr"))
	// The workers hold dense, sparse and summed results of this chain, turn its operands, and take one pass.
	newDriver(t, jobs[1].dir, "generate", "50000x50000", "--density", "1e-4", "-o", "S.npz").succeeds()
	jobs = append(jobs, newJob(t, jobs[1].dir, "eval", "A.T @ (A @ ((S @ S.T) @ ((A.T @ B) @ (B.T @ B))))", "A=A.mtx", "B=B.npy", "S=S.npz?normalize=l2", "-o", "C.npy"))
	for _, j := range jobs {
		took = append(took, time.Duration(j.on(t, calm).Seconds*float64(time.Second)))
	}
	for round := range rounds {
		t.Run(fmt.Sprint("seed ", round), func(t *testing.T) {
			t.Parallel()
			rng, kind := rand.New(rand.NewPCG(uint64(round), 7)), round%len(jobs)
			// All workers see the files, or none does, or only the first.
			sight, private := rng.IntN(4), t.TempDir()
			flags := []string{"--data-dir", []string{shared, shared, private, private}[sight], "--threads", fmt.Sprint(1 + rng.IntN(3))}
			c, j := testenv.NewCluster(t, 1, "--data-dir", []string{shared, shared, private, shared}[sight]), jobs[kind].inFolder(t)
			for range 2 {
				c.Workers[0].Await(t, c.Add(flags...).Name, 1)
			}
			p := j.start(t, c)
			var troubles sync.WaitGroup
			for range 1 + rng.IntN(4) {
				time.Sleep(time.Duration(rng.Float64() * float64(took[kind]) / 2))
				t.Log(trouble(c, rng, &troubles, flags))
			}
			troubles.Wait()
			if status := p.ends(2 * time.Minute); status != 0 && !slices.ContainsFunc(c.Workers, isRunning) {
				p.fails(1, "no worker is left: .*")
				assert.Empty(t, filesIn(t, j.dir))
				return
			}
			p.succeeds()
			t.Log(regexp.MustCompile(`"retries":\d+`).FindString(p.stdout.String()))
			// A worker that wakes only now must leave the finished output alone.
			for _, w := range c.Workers {
				_ = w.Process.Signal(syscall.SIGCONT)
			}
			time.Sleep(300 * time.Millisecond)
			for _, w := range c.Workers {
				_ = w.Process.Signal(syscall.SIGTERM)
				<-w.Exited
			}
			j.check(t)
		})
	}
}

// trouble does one bad thing to a cluster, and says what.
func trouble(c *testenv.Cluster, rng *rand.Rand, troubles *sync.WaitGroup, flags []string) string {
	w := c.Workers[rng.IntN(len(c.Workers))]
	// A new worker knows all that there were, since any of them may be gone.
	for _, other := range c.Workers {
		flags = append(slices.Clip(flags), "--join", other.Address)
	}
	switch rng.IntN(7) {
	case 0, 1:
		w.Kill()
		return "killed " + w.Name
	case 2:
		pause := time.Duration(rng.IntN(9000)) * time.Millisecond
		_ = w.Process.Signal(syscall.SIGSTOP)
		troubles.Go(func() {
			time.Sleep(pause)
			_ = w.Process.Signal(syscall.SIGCONT)
		})
		return fmt.Sprint("stopped ", w.Name, " for ", pause)
	case 3:
		_ = w.Process.Signal(syscall.SIGSTOP)
		return "stopped " + w.Name
	case 4:
		_ = w.Process.Signal(syscall.SIGTERM)
		return "drained " + w.Name
	case 5:
		for _, other := range c.Workers {
			if other.Address == w.Address {
				other.Kill()
			}
		}
		return "restarted as " + c.Add(append(flags, "--listen", w.Address)...).Name
	}
	return "added " + c.Add(flags...).Name
}

// isRunning reports whether a worker is neither gone, stopped nor on its way out.
func isRunning(w *testenv.Worker) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.Process.Pid))
	return regexp.MustCompile(`State:\s+[RSD]`).Match(status) && !regexp.MustCompile(`"draining"`).MatchString(w.Log())
}

// slowCluster has workers that take seconds for the job that it returns.
func slowCluster(t *testing.T, workers int, s sample) (*testenv.Cluster, job) {
	testenv.Long(t)
	t.Parallel()
	c := testenv.NewCluster(t, 0)
	c.Prefix = []string{"env", "MAPMM_KERNEL=portable"}
	for i := range workers {
		if w := c.Add(); i > 0 {
			c.Workers[0].Await(t, w.Name, 1)
		}
	}
	return c, s.job(t, c.Dir)
}

var slowDense = sample{"6000x700 A.npy", "700x500 B.npy", "--partitions 24", "C.npy"}

func TestLosingAllWorkersIsAClearError(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		t.Run(signal.String(), func(t *testing.T) {
			c, j := slowCluster(t, 2, slowDense)
			p := j.start(t, c)
			time.Sleep(100 * time.Millisecond)
			for _, w := range c.Workers {
				require.NoError(t, w.Process.Signal(signal))
			}
			p.ends(30 * time.Second)
			p.fails(1, "no worker is left: .*")
			assert.Len(t, filesIn(t, j.dir), 2)
		})
	}
}

func TestALateWorkerTakesOverFromOneThatDrains(t *testing.T) {
	c, j := slowCluster(t, 1, slowDense)
	p := j.start(t, c)
	first, late := c.Workers[0], c.Add()
	late.Await(t, "job started", 1)
	require.NoError(t, first.Process.Signal(syscall.SIGTERM))
	<-first.Exited
	assert.Zero(t, first.Status)
	late.Await(t, "worker left", 1)
	p.succeeds()
	j.check(t)
	assert.Contains(t, p.stdout.String(), `"retries":0`)
	assert.NotContains(t, p.stdout.String(), `"tasks":0`)
}

func TestTheDriverTakesOverFromTheOnlyWorkerThatSawAFile(t *testing.T) {
	for _, pause := range []time.Duration{0, 500 * time.Millisecond} {
		t.Run(pause.String(), func(t *testing.T) {
			c, j := slowCluster(t, 1, sample{"6000x700 A.csv", "700x500 B.npy", "--partitions 24", "C.npy"})
			other := c.Add("--data-dir", t.TempDir())
			c.Workers[0].Await(t, other.Name, 1)
			p := j.start(t, c)
			other.Await(t, "job started", 1)
			time.Sleep(pause + 20*time.Millisecond)
			c.Workers[0].Kill()
			p.succeeds()
			j.check(t)
		})
	}
}

func TestAWorkerThatSleepsThroughTheCommitCannotTouchTheOutput(t *testing.T) {
	c, j := slowCluster(t, 2, slowDense)
	p, sleeper := j.start(t, c), c.Workers[1]
	var temp *os.File
	require.Eventually(t, func() bool {
		links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", sleeper.Process.Pid))
		for _, link := range links {
			if target, _ := os.Readlink(link); filepath.Ext(target) == ".tmp" {
				temp, _ = os.OpenFile(target, os.O_WRONLY, 0)
			}
		}
		return temp != nil
	}, time.Minute, time.Millisecond)
	require.NoError(t, sleeper.Process.Signal(syscall.SIGSTOP))
	p.succeeds()
	// This stands for anything that the worker might yet write through its descriptor.
	_, err := temp.WriteAt([]byte("late"), 1000)
	require.NoError(t, cmp.Or(err, temp.Close(), sleeper.Process.Signal(syscall.SIGCONT)))
	sleeper.Await(t, "job ended", 1)
	j.check(t)
}

func TestADeadDriverLeavesNothingOnTheWorkers(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		t.Run(signal.String(), func(t *testing.T) {
			c, j := slowCluster(t, 2, sample{"6000x700 A.mtx", "700x500 B.npy", "", "C.mtx"})
			p := j.start(t, c)
			require.Eventually(t, func() bool { return len(temporaries(t, j.dir)) > 2 }, time.Minute, time.Millisecond)
			require.NoError(t, p.Process.Signal(signal))
			for _, w := range c.Workers {
				w.Await(t, "its driver has gone", 1)
				links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", w.Process.Pid))
				for _, link := range links {
					target, _ := os.Readlink(link)
					assert.NotRegexp(t, `mapmm-|\.npy|\.mtx`, target)
				}
			}
			if _ = p.Process.Signal(syscall.SIGCONT); signal == syscall.SIGSTOP {
				p.succeeds()
				j.check(t)
			} else {
				p.status()
				assert.Len(t, temporaries(t, j.dir), 2, "only the driver's own output and nonce are left")
			}
		})
	}
}

func peakOfWorker(t *testing.T, w *testenv.Worker) int64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.Process.Pid))
	require.NoError(t, err)
	kib, err := strconv.ParseInt(string(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status)[1]), 10, 64)
	require.NoError(t, err)
	t.Logf("%s: peak %d MiB", w.Name, kib>>10)
	return kib << 10
}

func TestAHugeInnerDimensionIsSharedByAllWorkers(t *testing.T) {
	testenv.Long(t)
	c := testenv.NewCluster(t, 3)
	report := sample{"8x5000000 A.npy", "5000000x8 B.npy", "", "C.npy"}.job(t, c.Dir).on(t, c)
	require.Len(t, report.Workers, 3)
	for i, w := range c.Workers {
		assert.Positive(t, report.Workers[i].Tasks)
		assert.Less(t, peakOfWorker(t, w), int64(128*mib))
	}
}

func TestConcurrentJobsShareAWorkersCap(t *testing.T) {
	testenv.Long(t)
	c := testenv.NewCluster(t, 2, "--threads", "4")
	var jobs []job
	for i, s := range slowSamples {
		jobs = append(jobs, s.job(t, filepath.Join(c.Dir, fmt.Sprint(i))), s.job(t, t.TempDir()))
	}
	var running []*process
	for _, j := range jobs {
		running = append(running, j.start(t, c))
	}
	for i, p := range running {
		p.ends(3 * time.Minute)
		p.succeeds()
		jobs[i].check(t)
	}
	for _, w := range c.Workers {
		assert.Less(t, peakOfWorker(t, w), int64(128*mib))
	}
}
