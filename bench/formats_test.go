package main

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
)

func TestEveryFormatIsReadAndWritten(t *testing.T) {
	data, path := t.TempDir(), filepath.Join(t.TempDir(), "report.json")
	var log strings.Builder
	flags := testFlags(t, data, "--rounds", "1", "--json", path, "--run", "^(read|write)/.*/small")
	require.NoError(t, run(t.Context(), flags, io.Discard, &log), &log)

	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var rep report
	require.NoError(t, json.Unmarshal(text, &rep))
	require.Len(t, rep.Tables, 2)
	assert.Len(t, rep.Tables[0].Rows, len(storedMatrices))
	for _, tab := range rep.Tables {
		for _, r := range tab.Rows {
			assert.Len(t, r.Results[0].Checked, 1, r.Workload.Name)
			if r.Workload.Name == "systemds/small" {
				assert.Equal(t, "not run", r.Results[1].text())
			} else {
				assert.Len(t, r.Results[1].Checked, 1, r.Workload.Name)
			}
		}
	}
}

func TestPageRankIsCheckedOnBothSides(t *testing.T) {
	var out, log strings.Builder
	require.NoError(t, run(t.Context(), testFlags(t, t.TempDir(), "--rounds", "1", "--run", "^pagerank/thin"), &out, &log), &log)
	assert.Regexp(t, `thin/job .*×.*SciPy on c.*\n.*thin/step .*×.*SciPy on c`, out.String())
}

func TestWrongCopyFailsTheRun(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		testenv.Missing(t, "no sh")
	}
	driver := filepath.Join(t.TempDir(), "driver")
	// The last byte is part of the last cell.
	require.NoError(t, os.WriteFile(driver, []byte("#!/bin/sh\n{ head -c $(($(wc -c <\"$2\") - 1)) \"$2\"; printf x; } >\"$4\"\n"), 0o755))
	err := run(t.Context(), testFlags(t, t.TempDir(), "--run", "write/npy/small", "--driver", driver), io.Discard, io.Discard)
	require.EqualError(t, err, "write/npy/small: mapmm: wrong result: the copy differs from the original")
}
