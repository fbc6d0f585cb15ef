package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/ignitetest"
	"github.com/mapmm/mapmm/internal/testenv"
)

const ignitePassword = "s3cr3t"

var igniteLogin = []string{"MAPMM_IGNITE_USER=ada", "MAPMM_IGNITE_PASSWORD=" + ignitePassword}

// newCaches returns a dense and a sparse cache, and a folder that has the same in rows.csv and cells.ijv.
func newCaches(t *testing.T) (*ignitetest.Cluster, string) {
	const rows, cols = 600, 20
	c, dir, rng := &ignitetest.Cluster{User: "ada", Password: ignitePassword}, t.TempDir(), rand.New(rand.NewPCG(3, 4))
	key := c.NewClass("Key", "i", 0, "j", 0)
	var dense, sparse [][]byte
	var csv, ijv []byte
	for i := range rows {
		row := make([]float64, cols)
		for j := range row {
			row[j] = rng.NormFloat64()
		}
		dense, csv = append(dense, ignitetest.Entry(i, row)), fmt.Appendln(csv, strings.Trim(fmt.Sprint(row), "[]"))
		sparse, ijv = append(sparse, ignitetest.Entry(key.New(i%cols, i), row[0])), fmt.Appendln(ijv, i%cols+1, i+1, row[0])
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "rows.csv"), csv, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "cells.ijv"), ijv, 0o600))
	c.Caches = map[string]ignitetest.Cache{"rows": ignitetest.Spread(32, dense...), "cells": ignitetest.Spread(32, sparse...)}
	return c, dir
}

func loggedIn(t *testing.T, dir string, args ...string) *process {
	p := newDriver(t, dir, args...)
	p.Env = append(p.Env, igniteLogin...)
	return p
}

// workersBeside starts a worker on the host of each node.
func workersBeside(t *testing.T, c *ignitetest.Cluster) *testenv.Cluster {
	workers := testenv.NewCluster(t, 0)
	workers.Prefix = append([]string{"env"}, igniteLogin...)
	for i, address := range c.Addresses {
		host, _, _ := strings.Cut(address, ":")
		if w := workers.Add("--listen", host+":0", "--verbose", "--ignite", c.Addresses[0]+","+address); i > 0 {
			workers.Workers[0].Await(t, w.Name, 1)
		}
	}
	return workers
}

func TestIgniteGivesTheBytesOfFiles(t *testing.T) {
	testenv.Long(t)
	c, dir := newCaches(t)
	workers := workersBeside(t, c.Start(t, "127.0.0.1", "127.0.0.2"))
	files, caches := strings.NewReplacer("ROWS", "rows.csv", "CELLS", "cells.ijv"), strings.NewReplacer("ROWS", c.URL("rows"), "CELLS", c.URL("cells"))
	run := func(flags ...string) func(string) {
		return func(command string) {
			p := loggedIn(t, dir, append(strings.Fields(caches.Replace(command)), flags...)...)
			p.succeeds()
			assert.NotContains(t, p.stdout.String()+p.stderr.String(), ignitePassword)
			assert.NotContains(t, p.stdout.String()+p.stderr.String(), "streamed")
		}
	}
	ways := []func(string){run("--verbose"), run(workers.Flags()...)}
	for _, command := range []string{
		"multiply ROWS ROWS --transpose-a -o out.npy", "multiply ROWS?normalize=l2 CELLS --dtype float32 -o out.npy", "convert ROWS -o out.csv",
		"multiply CELLS CELLS --transpose-b -o out.mtx", "eval X.T@(X@(S@X)) X=ROWS S=CELLS -o out.npy",
	} {
		j := newJob(t, dir, strings.Fields(files.Replace(command))...)
		for _, way := range ways {
			way(command)
			j.check(t)
			require.NoError(t, os.Remove(filepath.Join(dir, j.output())))
		}
	}
	for _, way := range ways {
		way("multiply CELLS ROWS -o out.npy")
		way("verify CELLS ROWS out.npy")
		way("explain ROWS CELLS")
		way("inspect CELLS")
	}
	for _, w := range workers.Workers {
		assert.NotContains(t, w.Log(), ignitePassword)
	}

	// Workers that were not given a cluster leave it alone.
	other, _ := newCaches(t)
	j := newJob(t, dir, "multiply", "cells.ijv", "rows.csv", "-o", "out.npy")
	p := loggedIn(t, dir, slices.Concat([]string{"multiply", other.Start(t).URL("cells"), other.URL("rows"), "-o", "out.npy", "--threads", "1"}, workers.Flags())...)
	p.succeeds()
	j.check(t)
	assert.Contains(t, p.stdout.String()+p.stderr.String(), "give it --ignite "+other.Addresses[0])
	assert.EqualValues(t, 2, other.Accepted.Load())

	before := filesIn(t, dir)
	newDriver(t, dir, "convert", c.URL("rows"), "-o", "x.npy").fails(1, `ignite://\S+/rows: \S+ asks for a login: .*`)
	loggedIn(t, dir, "convert", c.URL("nope"), "-o", "x.npy").fails(1, `ignite://\S+: there is no cache "nope".*`)
	loggedIn(t, dir, "eval", "X@X", "ignite://ada:"+ignitePassword+"@"+c.Addresses[0]+"/rows").fails(2, `"ignite://\*\*\*@127.*`)
	assert.Equal(t, before, filesIn(t, dir))
}

func TestIgniteLongRowsOnWorkers(t *testing.T) {
	testenv.Long(t)
	// A scan gives each of these rows in pieces.
	var entries [][]byte
	for i := range 5 {
		row := make([]float32, 110_000)
		for j := range row {
			row[j] = float32(i*len(row) + j)
		}
		entries = append(entries, ignitetest.Entry(i, row))
	}
	c := &ignitetest.Cluster{Caches: map[string]ignitetest.Cache{"long": ignitetest.Spread(2, entries...)}}
	workers, dir := workersBeside(t, c.Start(t, "127.0.0.1", "127.0.0.2")), t.TempDir()
	newJob(t, dir, "multiply", c.URL("long"), c.URL("long"), "--transpose-b", "-o", "gram.npy").on(t, workers)
	j := newJob(t, dir, "convert", c.URL("long"), "-o", "long.npy")
	newDriver(t, dir, slices.Concat(j.args, workers.Flags())...).succeeds()
	j.check(t)
}

func TestIgnitePartitionsGoToTheirHosts(t *testing.T) {
	testenv.Long(t)
	c, dir := newCaches(t)
	// The first node's partitions come first, and are held up. So the second worker reaches its own only by preferring them.
	waiting, reached := context.WithTimeout(t.Context(), time.Minute)
	defer reached()
	c.Tamper = func(r ignitetest.Request, _ *ignitetest.Reply) {
		if r.Op == ignitetest.Scan && r.Node == 1 {
			assert.Equal(t, 1, r.Partition%2)
			reached()
		} else if r.Op == ignitetest.Scan && r.Partition >= 0 {
			<-waiting.Done()
		}
	}
	workers := workersBeside(t, c.Start(t, "127.0.0.1", "127.0.0.2"))
	loggedIn(t, dir, append([]string{"inspect", c.URL("rows?timeout=1h")}, workers.Flags()...)...).succeeds()
	require.ErrorIs(t, waiting.Err(), context.Canceled)
}

func TestIgniteEntriesThatGoWithTheirWorker(t *testing.T) {
	testenv.Long(t)
	c, dir := newCaches(t)
	var first atomic.Pointer[testenv.Worker]
	var lost atomic.Bool
	// Both shapes are unknown, so A is loaded before B. Its only holder dies during B's scan, and its one partition is empty after that.
	c.Caches["later"] = append(ignitetest.Cache{nil}, c.Caches["cells"]...)
	c.Caches["cells"] = c.Caches["cells"][:1]
	c.Tamper = func(r ignitetest.Request, reply *ignitetest.Reply) {
		switch {
		case r.Op == ignitetest.Scan && r.Partition == 1 && !lost.Swap(true):
			first.Load().Kill()
		case r.Op == ignitetest.Scan && r.Partition == 0 && lost.Load():
			reply.Body = make([]byte, 13)
		}
	}
	workers := workersBeside(t, c.Start(t))
	first.Store(workers.Workers[0])
	spare := workers.Add()
	first.Load().Await(t, spare.Name, 1)
	loggedIn(t, dir, slices.Concat([]string{"multiply", c.URL("cells?cols=600"), c.URL("later"), "--transpose-b", "-o", "out.npz"}, workers.Flags())...).
		fails(1, `ignite://\S+/cells changed during the job: .*`)
}
