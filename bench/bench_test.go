package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/testenv"
)

// testFlags gives a tiny run that installs nothing, and in which MKL is absent.
func testFlags(t *testing.T, data string, more ...string) []string {
	t.Setenv("OPENBLAS_THREAD_TIMEOUT", "4") // No spinning to wait for.
	python := strings.TrimSpace(testenv.Python(t, "import sys; print(sys.executable)"))
	return append([]string{
		"--python", python, "--mkl-python", filepath.Join(data, "absent"),
		"--data", data, "--scale", "0.001", "--seed", "1",
	}, more...)
}

func TestEveryRoundIsChecked(t *testing.T) {
	data, path := t.TempDir(), filepath.Join(t.TempDir(), "report.json")
	var out, log strings.Builder
	flags := testFlags(t, data, "--rounds", "2", "--json", path, "--run", "^file/|odd/wide|/32|thin/outer|tiny")
	require.NoError(t, run(t.Context(), flags, &out, &log), &log)

	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var rep report
	require.NoError(t, json.Unmarshal(text, &rep))
	assert.Equal(t, out.String(), rep.markdown(), "the JSON holds all that is printed")

	require.Len(t, rep.Tables, 6)
	assert.Len(t, rep.Tables[0].Rows, len(workloads))
	assert.Equal(t, len(workloads), rep.Tables[0].Means[0].Workloads)
	for _, tab := range rep.Tables {
		for _, r := range tab.Rows {
			for _, result := range r.Results {
				id := tab.Name + "/" + r.Workload.Name + ": " + result.Name
				if result.Name == "MKL" || result.Name == gonumPeer && r.Workload.Type == blocks.Float32 {
					assert.Equal(t, "not run", result.text(), id)
				} else {
					assert.Len(t, result.Checked, 2, id)
				}
			}
		}
	}
	left, err := os.ReadDir(data)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestWrongDriverFailsTheRun(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		testenv.Missing(t, "no sh")
	}
	driver := filepath.Join(t.TempDir(), "driver")
	// A has the result's shape and type.
	require.NoError(t, os.WriteFile(driver, []byte("#!/bin/sh\ncp \"$2\" \"$5\"\n"), 0o755))
	var out strings.Builder
	err := run(t.Context(), testFlags(t, t.TempDir(), "--run", "tiny", "--driver", driver), &out, io.Discard)
	require.EqualError(t, err, "tiny/10: mapmm: wrong result: row 0 is outside the rounding bound")
	assert.Contains(t, out.String(), "FAILED")
}

func TestWrongLibraryFailsItsRound(t *testing.T) {
	cfg, err := parseFlags(testFlags(t, t.TempDir(), "--driver", "unused"), io.Discard)
	require.NoError(t, err)
	s := &suite{config: cfg, log: io.Discard}
	defer s.close()
	require.NoError(t, s.open(t.Context()))

	enter := func(s *suite, in *inputs) ([]contender, error) {
		p, err := loadProduct[float64](s.judge, in)
		return []contender{
			{name: "right", round: p.round(p.multiply)},
			{name: "idle", round: p.round(func(context.Context) error { return nil })},
			{name: "one cell off", round: p.round(func(ctx context.Context) error {
				defer func() { p.c.Set(7, 3, p.c.At(7, 3)+1e-9) }()
				return p.multiply(ctx)
			})},
		}, err
	}
	r, err := s.runWorkload(t.Context(), section{enter: enter}, square(10, blocks.Float64))
	require.NoError(t, err)
	assert.Len(t, r.Results[0].Checked, s.rounds)
	assert.Contains(t, r.Results[1].Failure, "wrong result: row 0 ")
	assert.Contains(t, r.Results[2].Failure, "wrong result: row 7 ")
}

func TestPythonScripts(t *testing.T) {
	t.Setenv("PYTHONDONTWRITEBYTECODE", "1")
	out := testenv.Python(t, `import sys, unittest; sys.path[:0] = "python", "testdata"; unittest.main("test_peer")`)
	assert.Regexp(t, `Ran [1-9]\d* tests`, out)
}

func TestRaceInterleavesAndKeepsTheBest(t *testing.T) {
	var order string
	enter := func(name string, seconds ...float64) contender {
		return contender{name: name, round: func(context.Context) (sample, error) {
			order += name
			if len(seconds) == 0 {
				return sample{}, errors.New("wrong")
			}
			next := seconds[0]
			seconds = seconds[1:]
			return sample{Seconds: next}, nil
		}}
	}
	results := race(t.Context(), []contender{enter("a", 3, 1, 2), enter("b", 4), {name: "c", absent: errNotChosen}}, 3)
	assert.Equal(t, "ababa", order)
	assert.Equal(t, 1.0, results[0].Seconds)
	assert.Zero(t, results[1].Seconds, "one wrong round voids the right ones")
	assert.Equal(t, errNotChosen.Error(), results[2].NotRun)
}

func TestTable(t *testing.T) {
	var tab table
	for i, seconds := range [][3]float64{{1, 2, 3}, {0.5, 9, 4}, {0, 1, 1}} {
		results := []result{{Name: ours, Seconds: seconds[0]}, {Name: "p", Seconds: seconds[1]}, {Name: "q", Seconds: seconds[2]}}
		if seconds[0] == 0 {
			results[0].Failure = "wrong"
		}
		tab.add(row{Workload: square(int64(i+1), blocks.Float64), Results: results}, []rival{{"best", []string{"p", "q"}}})
	}
	assert.Equal(t, `
| Workload           | m × k × n | mapmm  | p    | q    | Ratio to best      |
| ---                | ---       | ---    | ---  | ---  | ---                |
| 1                  | 1 × 1 × 1 | 1.00   | 2.00 | 3.00 | 2.00×              |
| 2                  | 2 × 2 × 2 | 0.500  | 9.00 | 4.00 | 8.00×              |
| 3                  | 3 × 3 × 3 | FAILED | 1.00 | 1.00 | –                  |
| **Geometric mean** |           |        |      |      | **4.00×** (2 of 3) |
`, "\n"+tab.markdown())
}

func TestFloorAddsItsThreeParts(t *testing.T) {
	machine := rates{Flops: map[blocks.Type]float64{blocks.Float32: 100, blocks.Float64: 50}, ReadBytes: 10, WriteBytes: 2}
	results := []result{{Checked: []sample{{OutputBytes: 12}}}, {Checked: []sample{{OutputBytes: 8}}}, {}}
	assert.Equal(t, 1.0+2+4, machine.floor(row{Workload: square(1, blocks.Float32), Flops: 100, InputBytes: 20, Results: results}))
}

func TestOddShapesFollowTheSeed(t *testing.T) {
	draw := func(seed string) []workload {
		cfg, err := parseFlags([]string{"--run", "^odd/", "--seed", seed}, io.Discard)
		require.NoError(t, err)
		return chooseSections(cfg)[0].workloads
	}
	first := draw("1")
	assert.Equal(t, first, draw("1"))
	assert.NotEqual(t, first, draw("2"))
	for _, w := range first {
		assert.EqualValues(t, 1, w.Rows*w.Inner*w.Cols%2, w.shape())
	}
}

func TestScaleIsOfTheBytes(t *testing.T) {
	cells := func(w workload) float64 {
		a, b, c := cmp.Or(w.A.Entries, w.Rows*w.Inner), cmp.Or(w.B.Entries, w.Inner*w.Cols), w.Rows*w.Cols
		if w.resultFormat() != "npy" {
			c = 0
		}
		return float64(a + b + c)
	}
	for _, w := range workloads {
		assert.Equal(t, w, w.scaled(1))
		assert.InEpsilon(t, cells(w)*10, cells(w.scaled(10)), 0.05, w.Name)
		assert.InEpsilon(t, cells(w)/10, cells(w.scaled(0.1)), 0.05, w.Name)
	}
}

func TestPeersPickTheirOwnKernel(t *testing.T) {
	got := strings.Join(peerEnvironment([]string{"OPENBLAS_CORETYPE=Haswell", "HOME=/h", "OPENBLAS_L2_SIZE=512"}), " ")
	assert.Regexp(t, `^HOME=/h( \w+_NUM_THREADS=\d+)+$`, got)
}

func TestBadFlags(t *testing.T) {
	for flag, want := range map[string]string{
		"--rounds=0":    "--rounds must be at least 1",
		"--scale=NaN":   "--scale must be above 0",
		"--peers=ray":   `"ray" is not one of gonum, openblas, mkl, dask, spark`,
		"--chart=c.gif": "must end in .svg or .png",
		"--run=(":       "--run: error parsing regexp",
		"--run=nothing": "no workload matches",
		"tall":          "choose workloads with --run",
	} {
		assert.ErrorContains(t, run(t.Context(), []string{flag}, io.Discard, io.Discard), want)
	}
}
