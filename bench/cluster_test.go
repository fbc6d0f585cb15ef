package main

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
)

func TestMain(m *testing.M) {
	defer testenv.RemovePrograms()
	m.Run()
}

// prebuilt gives testFlags with programs that are built once for all tests.
func prebuilt(t *testing.T, data string, more ...string) []string {
	return append(testFlags(t, data, "--driver", testenv.Program(t, "cmd/driver"), "--worker", testenv.Program(t, "cmd/worker")), more...)
}

// runForReport makes a tiny run, which must leave no file behind.
func runForReport(t *testing.T, more ...string) report {
	data, path := t.TempDir(), filepath.Join(t.TempDir(), "report.json")
	var log strings.Builder
	flags := append(prebuilt(t, data, "--rounds", "1", "--disk", data, "--json", path), more...)
	require.NoError(t, run(t.Context(), flags, io.Discard, &log), &log)
	left, err := os.ReadDir(data)
	require.NoError(t, err)
	assert.Empty(t, left)
	rep, err := readJSON(path)
	require.NoError(t, err)
	return rep
}

func TestClusterWithoutItsPeers(t *testing.T) {
	rep := runForReport(t, "--run", "^cluster/", "--peers", "dask", "--dask-python", filepath.Join(t.TempDir(), "absent"))
	require.Len(t, rep.Tables, 1)
	assert.Equal(t, []int{0, 8}, []int{rep.Tables[0].Means[0].Workloads, rep.Tables[0].Means[1].Workloads})
	for _, r := range rep.Tables[0].Rows {
		assert.Regexp(t, `^mapmm [\d.]+, local [\d.]+, Dask not run, Spark not run$`, r.summary())
	}
}

func TestClusterRunsOnItsDaemonsAndStopsThem(t *testing.T) {
	cfg, err := parseFlags(prebuilt(t, t.TempDir(), "--peers", "openblas", "--rounds", "1"), io.Discard)
	require.NoError(t, err)
	s := &suite{config: cfg, log: io.Discard}
	defer s.close()
	require.NoError(t, s.open(t.Context()))

	c := &clusters{}
	_, err = c.start(t.Context(), s)
	require.NoError(t, err)
	address := c.daemons.flags[1]
	host, _, err := net.SplitHostPort(address)
	require.NoError(t, err)
	assert.Equal(t, "127.0.0.1", host)

	// With another key, only a run that goes to the daemons can fail.
	c.daemons.flags[3] += ".other"
	_, err = output(t.Context(), s.driver, "keygen", c.daemons.flags[3])
	require.NoError(t, err)
	r, err := s.runWorkload(t.Context(), section{enter: c.enter}, workloads[0].scaled(s.scale))
	require.NoError(t, err)
	assert.Regexp(t, `^mapmm FAILED, local [\d.]+,`, r.summary())

	c.stop(s)
	require.Len(t, c.daemons.processes, clusterWorkers)
	for _, worker := range c.daemons.processes {
		assert.NotNil(t, worker.ProcessState)
	}
}
