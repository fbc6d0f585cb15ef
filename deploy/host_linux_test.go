package deploy

import (
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
)

// patience is how long anything may take on a slow and busy machine.
const patience = 3 * time.Minute

func TestMain(m *testing.M) {
	defer testenv.RemovePrograms()
	m.Run()
}

// needs begins a test that runs some programs from PATH.
func needs(t *testing.T, programs ...string) {
	testenv.Long(t)
	t.Parallel()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(t, program+" is not on PATH")
		}
	}
}

// place is a command that runs its arguments somewhere, or as someone. Nil is here.
type place []string

// newHost returns a network namespace that has only loopback, and its name. Its ports are all the test's own.
func newHost(t *testing.T) (place, string) {
	name := "mapmm-test-" + rand.Text()
	testenv.Namespace(t, name)
	host := place{"ip", "netns", "exec", name}
	host.run(t, "ip", "link", "set", "lo", "up")
	return host, name
}

func (p place) then(args ...string) place { return slices.Concat(p, args) }

// process is a command whose stdout and stderr go to one file.
type process struct {
	*exec.Cmd
	log string
}

// start starts a command, which is killed when the test ends. It inherits no variable but PATH.
func (p place) start(t *testing.T, args ...string) process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 4*patience)
	all := p.then(args...)
	started := process{exec.CommandContext(ctx, all[0], all[1:]...), log.Name()}
	started.Env, started.Stdout, started.Stderr = []string{"PATH=" + os.Getenv("PATH")}, log, log
	// A test that is killed runs no clean-up.
	started.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(t, started.Start())
	require.NoError(t, log.Close())
	t.Cleanup(func() {
		cancel()
		if started.ProcessState == nil && started.wait() != 0 && t.Failed() {
			output := started.output()
			t.Logf("%q ends:\n%s", args, output[max(0, len(output)-2000):])
		}
	})
	return started
}

func (p process) output() string { return contents(p.log) }

// wait returns the exit status.
func (p process) wait() int {
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}

// stop checks that SIGTERM ends a worker in good order.
func (p process) stop(t *testing.T) {
	t.Helper()
	require.NoError(t, p.Process.Signal(syscall.SIGTERM))
	require.Zero(t, p.wait(), p.output())
	require.Contains(t, p.output(), "stopped")
}

// try returns a command's output and exit status.
func (p place) try(t *testing.T, args ...string) (string, int) {
	t.Helper()
	started := p.start(t, args...)
	status := started.wait()
	return started.output(), status
}

// run returns the output of a command that must succeed.
func (p place) run(t *testing.T, args ...string) string {
	t.Helper()
	output, status := p.try(t, args...)
	require.Zero(t, status, "%q: %s", args, output)
	return output
}

// await repeats a command until it succeeds.
func (p place) await(t *testing.T, args ...string) {
	t.Helper()
	await(t, strings.Join(args, " "), func() bool {
		_, status := p.try(t, args...)
		return status == 0
	})
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(100 * time.Millisecond) {
		require.Less(t, time.Since(began), patience, "waited in vain for %s", what)
	}
}

// contents returns what a file holds, or nothing if it is not there.
func contents(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return string(text)
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// publicDir returns a temporary folder that other users can enter.
func publicDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "mapmm-") //nolint:usetesting // That of a test is private, and too long for a socket's name.
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o755))
	return dir
}

var here place

// install puts both programs in a folder, which it makes.
func install(t *testing.T, dir string) {
	here.run(t, "install", "-D", "-t", dir, testenv.Program(t, "cmd/driver"), testenv.Program(t, "cmd/worker"))
}

// operands writes two matrices, and returns the bytes of their product as one process computes it.
func operands(t *testing.T, a, b string) string {
	driver, product := place{testenv.Program(t, "cmd/driver")}, filepath.Join(t.TempDir(), "product.npy")
	driver.run(t, "generate", "3000x200", "--seed", "1", "-o", a)
	driver.run(t, "generate", "200x100", "--seed", "2", "-o", b)
	driver.run(t, "multiply", a, b, "-o", product)
	return contents(product)
}

func requireFile(t *testing.T, want string, path ...string) {
	t.Helper()
	if got := contents(path...); got != want {
		t.Fatalf("%s has %d bytes, which are not the %d of a local run", filepath.Join(path...), len(got), len(want))
	}
}

// jail is a root folder with both programs and little else, in which command lines run with their own absolute paths.
type jail string

func newJail(t *testing.T) jail {
	j := jail(publicDir(t))
	install(t, j.path("/usr/local/bin"))
	// The tests' programs are not static unless cgo is off.
	libraries, _ := here.try(t, "ldd", j.path("/usr/local/bin/driver"))
	for word := range strings.FieldsSeq(libraries) {
		if filepath.IsAbs(word) {
			here.run(t, "install", "-D", word, j.path(word))
		}
	}
	here.run(t, "mkdir", j.path("/proc"))
	return j
}

func (j jail) path(inside ...string) string {
	return filepath.Join(append([]string{string(j)}, inside...)...)
}

// give makes a folder, and gives it and all that it holds to a user.
func (j jail) give(t *testing.T, dir, user string) {
	here.run(t, "mkdir", "-p", j.path(dir))
	here.run(t, "chown", "-R", user, j.path(dir))
}

// enter runs commands in the jail, as a user who can write only what it was given.
func (j jail) enter(host place, user, dir string, variables ...string) place {
	return host.then("env").then(variables...).then("PATH=/usr/local/bin:"+os.Getenv("PATH"),
		"unshare", "--mount-proc", "--root", string(j), "--wd", dir, "--setuid", user, "--setgid", user)
}
