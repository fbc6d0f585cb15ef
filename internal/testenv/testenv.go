// Package testenv owns what tests need from outside the project: the shared
// public data, peer programs and our own, built as users get them.
// A test skips visibly where one is absent, but
// fails in CI, where all must run.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Full reports whether every test must run, and at its full size, as in CI.
func Full() bool { return os.Getenv("MAPMM_TEST_REQUIRE_ALL") != "" }

// Missing ends a test that cannot run here, and says why.
func Missing(t testing.TB, why string) {
	t.Helper()
	if Full() {
		t.Fatal(why)
	}
	t.Skip(why)
}

// Long skips, under -short, a test that spends its time in programs that it starts.
func Long(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("it is not short")
	}
}

// Shared returns the path of a file in the folder of public data that lies
// beside the project.
func Shared(t testing.TB, name ...string) string {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	shared := filepath.Join(filepath.Dir(source), "..", "..", "..", "shared")
	if _, err := os.Stat(shared); err != nil {
		Missing(t, "the public data in ../shared is absent")
	}
	return filepath.Join(append([]string{shared}, name...)...)
}

// Python runs a script on an interpreter that has NumPy and SciPy, and returns
// what it printed. The interpreter is $MAPMM_TEST_PYTHON, or else python3.
func Python(t testing.TB, script string, args ...string) string {
	t.Helper()
	python := os.Getenv("MAPMM_TEST_PYTHON")
	if python == "" {
		python = "python3"
		if exec.CommandContext(t.Context(), python, "-c", "import numpy, scipy").Run() != nil {
			Missing(t, "no Python with NumPy and SciPy: set MAPMM_TEST_PYTHON")
		}
	}
	out, err := exec.CommandContext(t.Context(), python, append([]string{"-c", script}, args...)...).CombinedOutput()
	if _, module, lacks := strings.Cut(string(out), "ModuleNotFoundError: "); err != nil && lacks {
		Missing(t, python+": "+module)
	}
	if err != nil {
		t.Fatalf("%s: %v\n%s", python, err, out)
	}
	return string(out)
}
