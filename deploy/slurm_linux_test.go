package deploy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// batch is a folder that holds operands, and the job that was submitted from it.
type batch struct {
	slurm
	t        *testing.T
	work, id string
	product  string
}

// The names would not survive a shell that splits or expands them.
const fileA, fileB, fileC = "my $A.npy", "it's B.npy", "the  product.npy"

func (s slurm) newBatch(t *testing.T) *batch {
	b := &batch{slurm: s, t: t, work: filepath.Join(publicDir(t), "my work")}
	here.run(t, "install", "-d", "-o", slurmUser, b.work)
	b.product = operands(t, filepath.Join(b.work, fileA), filepath.Join(b.work, fileB))
	return b
}

// submit takes variables and sbatch's flags as words, and then the driver's arguments.
func (b *batch) submit(variables, flags string, args ...string) {
	// Temporary files go where they will be noticed.
	sbatch := b.login.then("env", "--chdir", b.work, "TMPDIR="+b.work).then(strings.Fields(variables)...).
		then("sbatch", "--parsable", "--output=log").then(strings.Fields(flags)...)
	b.id = strings.TrimSpace(sbatch.then(b.path("mapmm.sbatch")).run(b.t, args...))
	b.t.Cleanup(func() {
		if b.t.Failed() {
			b.t.Log(b.log())
		}
	})
}

func (b *batch) log() string { return contents(b.work, "log") }

// ends returns the job's state and exit code, and checks that it has left no process and no hidden or temporary file.
func (b *batch) ends() string {
	var fields []string
	await(b.t, "the job's end", func() bool {
		fields = regexp.MustCompile(`JobState=(\S+) .* ExitCode=(\S+)`).FindStringSubmatch(b.login.run(b.t, "scontrol", "--oneliner", "show", "job", b.id))
		return fields[1] != "PENDING" && fields[1] != "RUNNING" && fields[1] != "COMPLETING"
	})
	for node := range b.namespaces {
		await(b.t, "the job's processes to end", func() bool { return len(b.processes(b.t, node, b.id)) == 0 })
	}
	files, err := os.ReadDir(b.work)
	require.NoError(b.t, err)
	for _, file := range files {
		assert.Contains(b.t, []string{fileA, fileB, fileC, "log", "pipe"}, file.Name())
	}
	return fields[1] + " " + fields[2]
}

func (b *batch) succeeds() {
	require.Equal(b.t, "COMPLETED 0:0", b.ends())
	requireFile(b.t, b.product, b.work, fileC)
}

// hold submits a job whose driver waits for A, until release is called.
func (b *batch) hold(flags string) (release func()) {
	pipe := filepath.Join(b.work, "pipe")
	require.NoError(b.t, syscall.Mkfifo(pipe, 0o644))
	b.submit("", flags, "multiply", "pipe", fileB, "-o", fileC)
	var writer *os.File
	await(b.t, "the driver to open A", func() bool {
		writer, _ = os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return writer != nil
	})
	return func() {
		_, err := writer.WriteString(contents(b.work, fileA))
		require.NoError(b.t, errors.Join(err, writer.Close()))
	}
}

func resources(threads int, mebibytes int64) string {
	return fmt.Sprintf("threads=%d memory_bytes=%d ", threads, mebibytes<<20)
}

func TestSlurm(t *testing.T) {
	needs(t, "ip", "unshare", "setpriv", "munged", "slurmctld", "slurmd", "sbatch")
	s := startSlurm(t)
	// Jobs mostly wait for Slurm, so more of them run at once than t.Parallel would allow.
	var group sync.WaitGroup
	defer group.Wait()
	scenario := func(name string, test func(t *testing.T, b *batch)) {
		group.Go(func() { t.Run(name, func(t *testing.T) { test(t, s.newBatch(t)) }) })
	}

	scenario("one node", func(t *testing.T, b *batch) {
		b.submit("", "--nodes=1 --cpus-per-task=3 --mem=800", "multiply", fileA, fileB, "-o", fileC, "--json")
		b.succeeds()
		assert.Contains(t, b.log(), resources(3, 500))
		assert.Contains(t, b.log(), `"notes":[]`, "the worker reaches the files")
		assert.Contains(t, b.log(), "msg=stopped")
		assert.NotContains(t, b.log(), "error")
	})

	scenario("two nodes, asked for by tasks", func(t *testing.T, b *batch) {
		b.submit("MAPMM_INTERFACE=eth0 MAPMM_QUIET=true MAPMM_JSON=true", "--nodes=2 --ntasks-per-node=2 --mem-per-cpu=400",
			"eval", "A @ B", "A="+fileA, "B="+fileB, "-o", fileC)
		b.succeeds()
		assert.Equal(t, 2, strings.Count(b.log(), resources(2, 500)))
		assert.Equal(t, 2, strings.Count(b.log(), "job started"))
	})

	scenario("jobs on one node have their own ports and keys", func(t *testing.T, b *batch) {
		release := b.hold("--nodelist=node1")
		for name, id := range s.processes(t, 0, b.id) {
			assert.NotRegexp(t, "[0-9a-f]{64}", contents("/proc", fmt.Sprint(id), "cmdline")+contents("/proc", fmt.Sprint(id), "environ"), "%s shows a key", name)
		}
		other := s.newBatch(t)
		other.submit("", "--nodelist=node1", "status", "--cluster", regexp.MustCompile(`address=(\S+)`).FindStringSubmatch(b.log())[1])
		assert.Equal(t, "FAILED 1:0", other.ends())
		assert.Contains(t, other.log(), "msg=listening")
		assert.Regexp(t, "driver: .* key", other.log())
		release()
		b.succeeds()
	})

	scenario("a worker dies", func(t *testing.T, b *batch) {
		release := b.hold("--nodes=2")
		worker := s.processes(t, 1, b.id)["worker"]
		require.Positive(t, worker)
		require.NoError(t, syscall.Kill(worker, syscall.SIGKILL))
		await(t, "srun to notice", func() bool { return strings.Contains(b.log(), "Killed") })
		release()
		b.succeeds()
	})

	t.Run("without sbatch", func(t *testing.T) {
		output, status := s.login.try(t, s.path("mapmm.sbatch"), "status")
		assert.Equal(t, 2, status)
		assert.Contains(t, output, "submit the script with sbatch")
	})

	// The first signals all of the job, as its time limit does, and the second only the script.
	for cancel, end := range map[string]string{"--quiet": "CANCELLED", "--batch --signal=TERM": "FAILED 130:0"} {
		scenario("scancel "+cancel, func(t *testing.T, b *batch) {
			big := filepath.Join(b.work, fileA)
			here.run(t, s.path("my programs/driver"), "generate", "4000x4000", "--dtype", "float32", "-o", big)
			b.submit("MAPMM_KERNEL=portable", "", "multiply", fileA, fileA, "-o", fileC)
			await(t, "the temporary output", func() bool {
				temporary, _ := filepath.Glob(filepath.Join(b.work, ".mapmm-*"))
				return len(temporary) > 0
			})
			s.login.then("scancel").then(strings.Fields(cancel)...).run(t, b.id)
			assert.Contains(t, b.ends(), end)
			assert.Contains(t, b.log(), "driver: interrupted")
			assert.NoFileExists(t, filepath.Join(b.work, fileC))
		})
	}

	for _, c := range []struct{ variables, flags, args, end, complaint string }{
		{"", "", "multiply none.npy none.npy", "FAILED 1:0", "driver: cannot read none.npy"},
		{"", "", "multiply --fast", "FAILED 2:0", "driver: unknown flag"},
		{"", "", "", "FAILED 2:0", "give the driver's arguments"},
		{"", "--mem=300", "status", "FAILED 2:0", "raise --mem"},
		{"PATH=/usr/bin:/bin", "", "status", "FAILED 1:0", "driver is not on PATH"},
		{"MAPMM_DATA_DIR=/none", "--nodes=2", "status", "FAILED 1:0", "a worker did not start"},
		// Only the second node lacks it.
		{"MAPMM_INTERFACE=fast0", "--nodes=2", "status", "FAILED 1:0", "node2 has no address on fast0"},
	} {
		scenario(c.complaint, func(t *testing.T, b *batch) {
			b.submit(c.variables, c.flags, strings.Fields(c.args)...)
			assert.Equal(t, c.end, b.ends())
			assert.Contains(t, b.log(), c.complaint)
		})
	}
}
