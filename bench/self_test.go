package main

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/mapmm"
)

func TestSelfAndLarge(t *testing.T) {
	rep := runForReport(t, "--scale", "0.0002", "--run", "^(self/.*|large)/(tall|spmm)$")
	var names []string
	for _, tab := range rep.Tables {
		names = append(names, tab.Name)
		for _, r := range tab.Rows {
			if tab.Name != "self/disk" || canEvict(r.Workload) == nil {
				assert.Len(t, r.Ratios, 1, tab.Name)
			}
		}
	}
	require.Equal(t, []string{"self/threads", "self/growth", "self/cap", "self/disk", "large"}, names)
	growth := rep.Tables[1].Rows[1].Results
	assert.InEpsilon(t, 10*growth[0].Checked[0].OutputBytes, growth[1].Checked[0].OutputBytes, 0.05)
	assert.Equal(t, "--memory=128MiB", rep.Tables[2].Rows[0].Results[0].Variant)
}

func TestWorkloadBeyondMemoryIsNotRun(t *testing.T) {
	r := runForReport(t, "--scale", "10000", "--run", "^large/tall").Tables[0].Rows[0]
	assert.Equal(t, "mapmm not run, OpenBLAS not run, MKL not run", r.summary())
	assert.Contains(t, r.Results[0].NotRun, "of memory")
}

func TestTenfoldIsOfTheFlops(t *testing.T) {
	flops := func(w workload) int64 {
		if w.A.Entries == 0 {
			return w.Rows * w.Inner * w.Cols
		}
		if w.B.Entries == 0 {
			return w.A.Entries * w.Cols
		}
		return w.A.Entries * w.B.Entries / w.Inner
	}
	for _, w := range workloads {
		assert.InEpsilon(t, 10*flops(w), flops(w.tenfold()), 0.001, w.Name)
	}
}

func TestTheJobOnDiskIsTenTimesItsCap(t *testing.T) {
	cfg, err := parseFlags([]string{"--run", "^self/disk/"}, io.Discard)
	require.NoError(t, err)
	w := chooseSections(cfg)[0].workloads[0]
	assert.GreaterOrEqual(t, (w.Rows+w.Cols)*w.Inner*w.Type.Size(), int64(10*mapmm.MinMemory))
}
