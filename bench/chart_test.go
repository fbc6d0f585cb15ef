package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
)

// tableOfRatios has a row for each ratio, where 0 stands for a peer with no time.
func tableOfRatios(p panel, ratios ...float64) table {
	tab := table{Name: p.table}
	for i, ratio := range ratios {
		results := []result{{Name: ours, Seconds: 1}, {Name: "peer", Seconds: ratio}}
		tab.add(row{Workload: square(int64(i+1), blocks.Float64), Results: results}, []rival{{p.rival, []string{"peer"}}})
	}
	return tab
}

func TestChartFromASavedReport(t *testing.T) {
	saved, chart := filepath.Join(t.TempDir(), "report.json"), filepath.Join(t.TempDir(), "chart.svg")
	rep := report{Tables: []table{tableOfRatios(panels[0], 0.5, 8), tableOfRatios(panels[1], 0, 3)}}
	require.NoError(t, writeJSON(saved, rep))
	var out strings.Builder
	require.NoError(t, run(t.Context(), []string{"--from", saved, "--chart", chart}, &out, io.Discard))
	assert.Equal(t, rep.markdown(), out.String())

	svg, err := os.ReadFile(chart)
	require.NoError(t, err)
	for _, text := range []string{panels[0].title, panels[1].title, "0.50×", "8.00×", "2.00×", "–", "3.00×", "geometric mean", "mean of 1 of 2"} {
		assert.Contains(t, string(svg), ">"+text+"<")
	}
}

func TestReportsThatGiveNoChart(t *testing.T) {
	saved, chart := filepath.Join(t.TempDir(), "report.json"), filepath.Join(t.TempDir(), "chart.svg")
	for text, want := range map[string]string{
		`{`:                            "unexpected end",
		`{}`:                           "is not a report",
		`{"tables":[{"rows":[{}]}]}`:   "is not a report",
		`{"tables":[{"name":"file"}]}`: "has no ratio",
	} {
		require.NoError(t, os.WriteFile(saved, []byte(text), 0o666))
		require.ErrorContains(t, run(t.Context(), []string{"--from", saved, "--chart", chart}, io.Discard, io.Discard), want)
		assert.NoFileExists(t, chart)
	}
}

func TestProgramsDoNotLinkThePlotter(t *testing.T) {
	packages, err := output(t.Context(), "go", "list", "-deps", module+"/cmd/...")
	require.NoError(t, err)
	assert.Contains(t, string(packages), module+"/cmd/worker")
	assert.NotContains(t, string(packages), "gonum.org/v1/plot")
}
