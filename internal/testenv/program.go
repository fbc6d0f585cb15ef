package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
)

var programs struct {
	sync.Mutex
	dir   string
	built map[string]string
}

// Program returns the path of one of the project's programs, such as
// "cmd/driver". It is built once, and without the race detector.
func Program(t testing.TB, pkg string) string {
	t.Helper()
	return build(t, pkg, false)
}

// racing reports whether this test runs under the race detector.
func racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func build(t testing.TB, pkg string, race bool) string {
	t.Helper()
	programs.Lock()
	defer programs.Unlock()
	if programs.built == nil {
		dir, err := os.MkdirTemp("", "mapmm-programs-") //nolint:usetesting // It outlives the test.
		if err != nil {
			t.Fatal(err)
		}
		programs.dir, programs.built = dir, map[string]string{}
	}
	if programs.built[pkg] == "" {
		file := filepath.Join(programs.dir, path.Base(pkg))
		if runtime.GOOS == "windows" {
			file += ".exe"
		}
		if output, err := exec.Command("go", "build", fmt.Sprint("-race=", race), "-o", file, "github.com/mapmm/mapmm/"+pkg).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		programs.built[pkg] = file
	}
	return programs.built[pkg]
}

// RemovePrograms removes what Program built, and stops what StartS3 started. TestMain calls it last.
func RemovePrograms() {
	stopS3()
	_ = os.RemoveAll(programs.dir)
}
