package testenv

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Cluster is some worker processes of a test, which are killed when it ends.
type Cluster struct {
	t testing.TB
	// Dir is the workers' working folder, and so their default data folder.
	Dir, KeyFile string
	// Prefix, if it is set, is the command that runs the next worker.
	Prefix  []string
	Workers []*Worker
}

// Worker is a process of cmd/worker.
type Worker struct {
	Name, Address string
	Process       *os.Process
	// Exited is closed once the process has ended, with Status.
	Exited chan struct{}
	Status int

	mu  sync.Mutex
	log strings.Builder
}

// NewCluster starts so many workers on loopback, and waits until the first knows all.
func NewCluster(t testing.TB, workers int, flags ...string) *Cluster {
	c := &Cluster{t: t, Dir: t.TempDir(), KeyFile: filepath.Join(t.TempDir(), "cluster.key")}
	if output, err := exec.Command(Program(t, "cmd/driver"), "keygen", c.KeyFile).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for i := range workers {
		if w := c.Add(flags...); i > 0 {
			c.Workers[0].Await(t, w.Name, 1)
		}
	}
	return c
}

// Add starts a worker with one thread and the least memory that joins the first, unless
// flags say otherwise. It has the race detector if the test has.
func (c *Cluster) Add(flags ...string) *Worker {
	c.t.Helper()
	args := slices.Concat(c.Prefix, []string{build(c.t, "cmd/worker", racing()), "--json", "--key-file", c.KeyFile, "--listen", "127.0.0.1:0", "--threads", "1", "--memory", "128MiB"})
	if len(c.Workers) > 0 && !slices.Contains(flags, "--join") {
		args = append(args, "--join", c.Workers[0].Address)
	}
	command := exec.Command(args[0], append(args[1:], flags...)...)
	command.Dir, command.Env = c.Dir, Environment()
	log, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		c.t.Fatal(err)
	}
	w := &Worker{Process: command.Process, Exited: make(chan struct{})}
	go func() {
		for lines := bufio.NewScanner(log); lines.Scan(); {
			w.mu.Lock()
			w.log.WriteString(lines.Text() + "\n")
			w.mu.Unlock()
		}
		_ = command.Wait()
		w.Status = command.ProcessState.ExitCode()
		close(w.Exited)
	}()
	c.t.Cleanup(func() {
		w.Kill()
		if at := max(strings.Index(w.Log(), "panic"), strings.Index(w.Log(), "DATA RACE")); at >= 0 {
			c.t.Errorf("a worker panicked or raced: %.4000s", w.Log()[at:])
		}
		if c.t.Failed() {
			c.t.Logf("the log of %s ends:\n%s", w.Name, w.Log()[max(0, len(w.Log())-12_000):])
		}
	})
	w.Await(c.t, `"listening"`, 1)
	for line := range strings.Lines(w.Log()) {
		if strings.Contains(line, `"listening"`) && json.Unmarshal([]byte(line), w) != nil {
			c.t.Fatalf("a worker's log is not JSON: %s", line)
		}
	}
	c.Workers = append(c.Workers, w)
	return w
}

// Flags returns the driver's flags for the cluster.
func (c *Cluster) Flags() []string {
	return []string{"--cluster", c.Workers[0].Address, "--key-file", c.KeyFile}
}

// Environment returns that of the test without its MAPMM_* variables.
func Environment() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "MAPMM_") })
}

// Log returns all that the worker has logged.
func (w *Worker) Log() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.String()
}

// Await waits until the log holds a text so many times.
func (w *Worker) Await(t testing.TB, text string, times int) {
	t.Helper()
	for began := time.Now(); strings.Count(w.Log(), text) < times; time.Sleep(2 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatalf("the worker did not log %s %d times:\n%s", text, times, w.Log())
		}
	}
}

// Kill ends the process at once.
func (w *Worker) Kill() {
	_ = w.Process.Kill()
	<-w.Exited
}
