package main

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
)

func TestMain(m *testing.M) {
	m.Run()
	testenv.RemovePrograms()
}

func driverBinary(t testing.TB) string { return testenv.Program(t, "cmd/driver") }

// process is a program that runs in a folder, with none of the caller's MAPMM_* variables.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr strings.Builder
}

func newProcess(t *testing.T, dir, program string, args ...string) *process {
	p := &process{Cmd: exec.CommandContext(t.Context(), program, args...), t: t}
	p.Dir, p.Stdout, p.Stderr = dir, &p.stdout, &p.stderr
	p.Env = testenv.Environment()
	return p
}

func newDriver(t *testing.T, dir string, args ...string) *process {
	return newProcess(t, dir, driverBinary(t), args...)
}

// status runs the process to its end, if it has not ended, and returns its exit status.
func (p *process) status() int {
	p.t.Helper()
	if p.Process == nil {
		require.NoError(p.t, p.Start())
	}
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}

func (p *process) succeeds() {
	p.t.Helper()
	status := p.status()
	require.Zero(p.t, status, "%s: %s", p, &p.stderr)
}

// fails checks the exit status, and that all the output is one line that matches a pattern.
func (p *process) fails(status int, pattern string) {
	p.t.Helper()
	assert.Equal(p.t, status, p.status())
	assert.Regexp(p.t, `\Adriver: `+pattern+`\n\z`, p.stderr.String())
	assert.Empty(p.t, p.stdout.String())
}

// decoded runs the driver with --json and returns what it prints.
func decoded[T any](t *testing.T, dir string, args ...string) (object T) {
	t.Helper()
	p := newDriver(t, dir, append(args, "--json")...)
	p.succeeds()
	require.NoError(t, json.Unmarshal([]byte(p.stdout.String()), &object))
	return object
}

// filesIn returns the contents of all files below a folder, hidden ones too.
func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(data)
		return err
	}))
	return files
}
