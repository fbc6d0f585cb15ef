package testenv

import (
	"cmp"
	_ "embed" // For the stand-in.
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

//go:embed pyspark.py
var sparkStandIn []byte

// SparkStandIn returns a spark-submit, in the bin folder of a SPARK_HOME, that runs mapmm's
// own launcher and workers without a JVM. pyspark.py lists the settings that make it misbehave.
func SparkStandIn(t testing.TB) string {
	t.Helper()
	python, err := exec.LookPath(cmp.Or(os.Getenv("MAPMM_TEST_PYTHON"), "python3"))
	if err != nil || runtime.GOOS == "windows" {
		Missing(t, "no Python and shell for the stand-in of Spark: set MAPMM_TEST_PYTHON")
	}
	bin := filepath.Join(t.TempDir(), "bin")
	submit := filepath.Join(bin, "spark-submit")
	if err := cmp.Or(
		os.Mkdir(bin, 0o777), os.WriteFile(filepath.Join(bin, "pyspark.py"), sparkStandIn, 0o666),
		os.WriteFile(submit, []byte("#!/bin/sh\nexec '"+python+"' -S \"${0%/*}/pyspark.py\" \"$@\"\n"), 0o777),
	); err != nil {
		t.Fatal(err)
	}
	return submit
}
