package main

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/testenv"
)

func TestSparkFromTheCommandLine(t *testing.T) {
	testenv.Long(t)
	testenv.Program(t, "cmd/worker") // It lies beside the driver.
	dir, scratch, home := t.TempDir(), t.TempDir(), filepath.Dir(filepath.Dir(testenv.SparkStandIn(t)))
	newDriver(t, dir, "generate", "900x300", "-o", "x.csv").succeeds()
	j := newJob(t, dir, "multiply", "x.csv", "x.csv", "--transpose-b", "-o", "y.npy")
	driver := func(flags ...string) *process {
		p := newDriver(t, dir, slices.Concat(j.args, flags)...)
		p.Env = append(p.Env, "SPARK_HOME="+home)
		return p
	}
	onSpark := func(flags ...string) *process {
		return driver(append([]string{"--spark", "local", "--scratch", scratch}, flags...)...)
	}

	driver("--spark", "local").fails(2, `--spark needs --scratch: .*`)
	driver("--spark-conf", "a=b").fails(2, `no Spark master was given; .*`)
	onSpark("--spark-conf", "open-sesame").fails(2, `--spark-conf: a setting is not KEY=VALUE, such as spark.cores.max=64`)
	onSpark("--cluster", "127.0.0.1:1").fails(2, `--spark and --cluster, .*`)
	onSpark("--spark-worker", "absent").fails(1, `cannot read absent: no such file or directory; Spark needs the worker program, .*`)
	noSpark := onSpark()
	noSpark.Env = append(noSpark.Env, "SPARK_HOME=", "PATH="+dir)
	noSpark.fails(1, `cannot find spark-submit; .*`)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	onSpark("--spark", "spark://"+listener.Addr().String()).fails(1, `cannot reach the Spark master at spark://127.0.0.1:\d+: .*refused`)

	hanging, started := filepath.Join(t.TempDir(), "worker"), filepath.Join(t.TempDir(), "started")
	require.NoError(t, os.WriteFile(hanging, []byte("#!/bin/sh\n: >'"+started+"'\ncat >/dev/null\n"), 0o777))
	interrupted := onSpark("--spark-worker", hanging, "--quiet")
	require.NoError(t, interrupted.Start())
	require.Eventually(t, func() bool { return storage.Exists(storage.Local, started) }, time.Minute, 10*time.Millisecond)
	require.NoError(t, interrupted.Process.Signal(os.Interrupt))
	interrupted.fails(130, `interrupted; no file was changed`)
	assert.NoFileExists(t, filepath.Join(dir, j.output()))

	p := onSpark("--spark-conf", "standin.lose=true")
	p.succeeds()
	assert.Regexp(t, `(?s)the driver sent 0 B; \d+ retries.* on 1 Spark host `, p.stderr.String())
	j.check(t)
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
}
