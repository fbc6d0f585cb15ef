package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestScripts(t *testing.T) {
	path := filepath.Dir(driverBinary(t)) + string(os.PathListSeparator) + os.Getenv("PATH")
	testscript.Run(t, testscript.Params{
		Dir:  "testdata",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"refuses": scriptRefuses, "json": scriptJSON, "prints": scriptPrints},
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", path)
			return nil
		},
	})
}

// scriptRefuses is "refuses STATUS MESSAGE ARGS...": the driver exits with the
// status, and prints exactly the message.
func scriptRefuses(ts *testscript.TestScript, _ bool, args []string) {
	exit, failed := errors.AsType[*exec.ExitError](ts.Exec("driver", args[2:]...))
	if !failed || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("want exit status %s, got %v", args[0], exit)
	}
	if ts.ReadFile("stdout") != "" || ts.ReadFile("stderr") != "driver: "+args[1]+"\n" {
		ts.Fatalf("want only the message: %s", args[1])
	}
}

// scriptPrints is "prints LINE...": stdout is exactly these lines.
func scriptPrints(ts *testscript.TestScript, _ bool, lines []string) {
	if want := strings.Join(append(lines, ""), "\n"); ts.ReadFile("stdout") != want {
		ts.Fatalf("want on stdout:\n%s", want)
	}
}

// scriptJSON is "json KEY[=TEXT]...": stdout is one object that has the keys,
// with values written exactly as TEXT. "! json KEY" is for a key that is absent.
func scriptJSON(ts *testscript.TestScript, absent bool, args []string) {
	var object map[string]json.RawMessage
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &object))
	for _, arg := range args {
		key, want, exact := strings.Cut(arg, "=")
		if got, found := object[key]; found == absent || (exact && string(got) != want) {
			ts.Fatalf("%s does not hold: %s is %q", arg, key, got)
		}
	}
}
