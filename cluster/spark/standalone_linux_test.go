package spark_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/cluster/spark"
	"github.com/mapmm/mapmm/internal/testenv"
)

const patience, poll = 4 * time.Minute, 20 * time.Millisecond

// startStandalone starts a master and two one-core workers, and returns how to use them.
// $MAPMM_TEST_SPARK is a conda environment with pyspark and openjdk.
func startStandalone(t *testing.T) spark.Options {
	testenv.Long(t)
	prefix := os.Getenv("MAPMM_TEST_SPARK")
	homes, _ := filepath.Glob(filepath.Join(prefix, "lib", "python3*", "site-packages", "pyspark"))
	if prefix == "" || len(homes) == 0 {
		testenv.Missing(t, "no Spark: set MAPMM_TEST_SPARK to a conda environment with pyspark and openjdk")
	}
	dir := t.TempDir()
	// Spark runs a speculative copy only on another host, so each worker has an address of its own. No name is looked up.
	hostname, err := os.Hostname()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "hosts"), []byte("127.0.0.1 localhost "+hostname+"\n"), 0o666))
	for name, value := range map[string]string{
		"SPARK_HOME": homes[0], "JAVA_HOME": filepath.Join(prefix, "lib", "jvm"), "PYSPARK_PYTHON": filepath.Join(prefix, "bin", "python"),
		"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "127.0.0.1", "SPARK_LOCAL_DIRS": dir, "SPARK_CONF_DIR": dir, "PYTHONDONTWRITEBYTECODE": "1",
		"SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
		"JAVA_TOOL_OPTIONS": fmt.Sprintf("-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Djava.io.tmpdir=%s -Djdk.net.hosts.file=%[1]s/hosts", dir),
	} {
		t.Setenv(name, value)
	}
	master := startDaemon(t, dir, "127.0.0.1", "master.Master")(`Starting Spark master at (\S+)`)
	var workers []func(string) string
	for _, host := range []string{"127.0.0.2", "127.0.0.3"} {
		workers = append(workers, startDaemon(t, dir, host, "worker.Worker", "--cores", "1", "--memory", "1g", "--work-dir", filepath.Join(dir, host), master))
	}
	for _, await := range workers {
		await(`(Successfully registered)`)
	}
	return spark.Options{Master: master, Conf: []string{
		"spark.ui.enabled=false", "spark.executor.memory=512m", "spark.cores.max=2", "spark.scheduler.minRegisteredResourcesRatio=1",
	}}
}

// startDaemon returns what waits for a pattern in the log, and gives its group.
func startDaemon(t *testing.T, dir, host, class string, args ...string) (await func(pattern string) string) {
	log, err := os.Create(filepath.Join(dir, host+".log"))
	require.NoError(t, err)
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	args = append([]string{"org.apache.spark.deploy." + class, "--host", host, "--port", "0", "--webui-port", "0"}, args...)
	daemon := exec.CommandContext(ctx, filepath.Join(os.Getenv("SPARK_HOME"), "bin", "spark-class"), args...)
	daemon.Env, daemon.Stdout, daemon.Stderr = append(os.Environ(), "SPARK_LOCAL_IP="+host, "SPARK_LOCAL_HOSTNAME="+host), log, log
	// On SIGTERM a worker ends its executors.
	daemon.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	daemon.Cancel, daemon.WaitDelay = func() error { return daemon.Process.Signal(syscall.SIGTERM) }, time.Minute
	t.Cleanup(func() {
		stop()
		_, _ = daemon.Wait(), log.Close()
	})
	require.NoError(t, daemon.Start())
	return func(pattern string) string {
		for began := time.Now(); ; time.Sleep(poll) {
			text, err := os.ReadFile(log.Name())
			require.NoError(t, err)
			if found := regexp.MustCompile(pattern + `\s`).FindSubmatch(text); found != nil {
				return string(found[1])
			}
			require.Less(t, time.Since(began), patience, "%s", text)
		}
	}
}

// trap is a worker program of which one run, each time that it is set, does its work and then hangs.
type trap struct{ program, bait, caught string }

func newTrap(t *testing.T) trap {
	dir := t.TempDir()
	tr := trap{filepath.Join(dir, "worker"), filepath.Join(dir, "bait"), filepath.Join(dir, "caught")}
	script := fmt.Sprintf("#!/bin/sh\nrmdir '%s' 2>/dev/null || exec '%s' \"$@\"\n'%[2]s' \"$@\"\nln -sf $$ '%s'\nread -r _\n", tr.bait, testenv.Program(t, "cmd/worker"), tr.caught)
	require.NoError(t, os.WriteFile(tr.program, []byte(script), 0o777))
	return tr
}

func (tr trap) set(t *testing.T) { require.NoError(t, os.Mkdir(tr.bait, 0o777)) }

// await returns the process that hangs, or 0.
func (tr trap) await(ctx context.Context) int {
	for began := time.Now(); time.Since(began) < patience && ctx.Err() == nil; time.Sleep(poll) {
		if text, err := os.Readlink(tr.caught); err == nil && os.Remove(tr.caught) == nil {
			pid, _ := strconv.Atoi(text)
			return pid
		}
	}
	return 0
}

// executorOf returns the JVM that a process descends from, or 0.
func executorOf(pid int) int {
	for pid > 1 {
		if command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); bytes.Contains(command, []byte("CoarseGrainedExecutorBackend")) {
			return pid
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, parent, _ := strings.Cut(string(status), "\nPPid:")
		pid = 0
		_, _ = fmt.Sscan(parent, &pid)
	}
	return 0
}

func TestOnAStandaloneCluster(t *testing.T) {
	opts := startStandalone(t)
	var jobs []prepared
	for _, j := range []job{plain, multiBlock, textInput, topK} {
		jobs = append(jobs, j.prepare(t))
	}

	t.Run("command line", func(t *testing.T) {
		p, scratch := jobs[2], t.TempDir()
		args := []string{"multiply", p.a.name, p.b.name, "-o", p.output, "--spark", opts.Master, "--scratch", scratch}
		for _, setting := range opts.Conf {
			args = append(args, "--spark-conf", setting)
		}
		testenv.Program(t, "cmd/worker") // It lies beside the driver.
		driver := exec.CommandContext(t.Context(), testenv.Program(t, "cmd/driver"), args...)
		driver.Env = testenv.Environment()
		out, err := driver.CombinedOutput()
		require.NoError(t, err, "%s", out)
		assert.Contains(t, string(out), "on 1 Spark host")
		assert.Equal(t, p.want, p.takeOutput(t))
		assert.Empty(t, namesIn(t, scratch))
	})

	tr := newTrap(t)
	opts.Worker = tr.program
	t.Run("steady, and with executors killed", func(t *testing.T) {
		client := newClient(t, opts)
		for _, p := range jobs {
			assert.Zero(t, p.check(t, client).Retries, p.name)
		}
		for _, p := range jobs {
			tr.set(t)
			killed := make(chan error, 1)
			go func() {
				if executor := executorOf(tr.await(t.Context())); executor != 0 {
					killed <- syscall.Kill(executor, syscall.SIGKILL)
				} else {
					killed <- os.ErrNotExist
				}
			}()
			assert.Positive(t, p.check(t, client).Retries, p.name)
			require.NoError(t, <-killed)
		}
		// A worker's own words must come through Spark's.
		broken := textInput.broken(t)
		_, err := broken.run(t, client)
		require.Error(t, err)
		assert.Regexp(t, `\A`+brokenText+`\z`, err.Error())
	})

	t.Run("speculation", func(t *testing.T) {
		client := newClient(t, opts, "spark.speculation=true", "spark.speculation.quantile=0.1", "spark.speculation.multiplier=1",
			"spark.speculation.efficiency.enabled=false", "spark.python.task.killTimeout=100ms")
		for _, p := range jobs {
			// Only a speculative copy can finish the task that hangs.
			tr.set(t)
			assert.Positive(t, p.check(t, client).Retries, p.name)
			assert.NoDirExists(t, tr.bait)
		}
	})
}
