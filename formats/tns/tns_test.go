package tns

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

type (
	options = formats.Options
	rows    = [][]float64
)

const (
	name   = "x.tns"
	cube   = "1 1 2 5\n2 3 1 7\n"
	tensor = `{"data_type": "tensor", "format": "text", "rows": 2, "cols": 2, "value_type": "%s"}`
)

func TestReads(t *testing.T) {
	for title, c := range map[string]struct {
		content, metadata string
		opts              options
		want              rows
	}{
		"mode 1":              {cube, "", nil, rows{{0, 5, 0, 0, 0, 0}, {0, 0, 0, 0, 7, 0}}},
		"mode 2":              {cube, "", options{"mode": "2"}, rows{{0, 5, 0, 0}, {0, 0, 0, 0}, {0, 0, 7, 0}}},
		"mode 3":              {cube, "", options{"mode": "3"}, rows{{0, 0, 0, 0, 0, 7}, {5, 0, 0, 0, 0, 0}}},
		"a zero at the end":   {"1 1 1 5\n1 1 1 1\n1 1 0 7\n", "", nil, rows{{0, 0, 0, 0}, {0, 0, 7, 6}}},
		"base=0":              {"1 1 5\n", "", options{"base": "0"}, rows{{0, 0}, {0, 5}}},
		"shape=":              {"1 2 1 5\n", "", options{"shape": "2x2x2"}, rows{{0, 0, 5, 0}, {0, 0, 0, 0}}},
		"all declared":        {"1 2 1 5\n", "", options{"shape": "1,2,2", "base": "1"}, rows{{0, 0, 5, 0}}},
		"rows= and cols=":     {"1 2 5\n", "", options{"rows": "3", "cols": "2", "mode": "2"}, rows{{0, 0}, {5, 0}, {0, 0}}},
		"a vector":            {"3 5\n1 7\n", "", nil, rows{{7}, {0}, {5}}},
		"loose lines":         {"# a\n\n 1\t1  2.0 5 % b\n+2 00000000001 1e0 7\n", "", nil, rows{{0, 5}, {7, 0}}},
		"commas":              {"1,1,2,5\n2, 1 ,1,7 # a\n", "", nil, rows{{0, 5}, {7, 0}}},
		"ParTI's header":      {"3\n1 2 2\n1 2 1 5\n", "", nil, rows{{0, 0, 5, 0}}},
		"MLIR's header":       {"# extended\n2 1\n2 3\n1 2 5\n", "", nil, rows{{0, 5, 0}, {0, 0, 0}}},
		"SystemDS's shape":    {"1 1 2 5\n", fmt.Sprintf(tensor, "double"), nil, rows{{0, 5, 0, 0}, {0, 0, 0, 0}}},
		"SystemDS's zeros":    {"0 0 0 0\n", fmt.Sprintf(tensor, "int"), options{"shape": "1x1x2"}, rows{{0, 0}}},
		"booleans":            {"1 1 true\n1 2 False\n2 1 1\n", fmt.Sprintf(tensor, "boolean"), nil, rows{{1, 0}, {1, 0}}},
		"float32":             {"1 1 0.1\n", "", options{"type": "fp32"}, rows{{float64(float32(0.1))}}},
		"large integers":      {"1 1 -9223372036854775808\n1 2 3.0\n", "", options{"type": "int64"}, rows{{-1 << 63, 3}}},
		"a type for a column": {"1 1 1 0.5\n1 2 1 true\n", "", options{"type": "double,bool,int32"}, rows{{0.5, 1, 0}}},
	} {
		t.Run(title, func(t *testing.T) {
			m := texttest.Case{Content: c.content, Metadata: c.metadata, Options: c.opts}.ReadEveryWay(t, Open, name)
			assert.Equal(t, c.want, m.Dense())
			assert.Equal(t, title == "a vector", m.Vector)
			assert.Equal(t, title == "float32", m.Type == blocks.Float32)
		})
	}
}

func TestFaults(t *testing.T) {
	for _, c := range []struct {
		content, metadata string
		opts              options
		want              string
	}{
		{"# nothing\n", "", nil, "x.tns: it has no cells"},
		{"5\n", "", nil, "expected indices and a value on its first line"},
		{strings.Repeat("1 ", 34), "", nil, "the limit is 32 dimensions"},
		{cube + "1 1 1\n", "", nil, `x.tns:3: expected 3 indices and a value, found "1 1 1"`},
		{cube + "1 1 1 1 1\n", "", nil, "x.tns:3: expected 3 indices and a value"},
		{cube + "1 -1 1 1\n", "", nil, `x.tns:3: expected an index from 0 to 2^62 for dimension 2, found "-1"`},
		{cube + "1 1 1.5 1\n", "", nil, `dimension 3, found "1.5"`},
		{cube + "1 1 18446744073709551617 1\n", "", nil, "dimension 3"},
		{cube + "1 1 0 1\n", "", options{"base": "1"}, "x.tns:3: expected an index from 1"},
		{cube + "1 1 1 0,5\n", "", nil, `x.tns:3: expected a number`},
		{"1 4294967296 4294967296 1\n", "", nil, "unfolds to more than 2^62 columns"},
		{cube, "", options{"shape": "2x2x2"}, "x.tns:2: index 3 is outside the declared size 2 of dimension 2"},
		{cube, "", options{"shape": "2x3"}, "expected 2 indices and a value"},
		{cube, "", options{"shape": "2xy"}, "option shape=2xy must be"},
		{cube, "", options{"cols": "5"}, "unfolds to 6 columns, which is more than the declared 5"},
		{cube, "", options{"mode": "4"}, "option mode=4 must be one of its dimensions, from 1 to 3"},
		{"2 2\n2 3\n1 2 5\n", "", nil, "its header declares 2 entries and it lists 1"},
		{"1 1 1\n1 2 1.5\n", fmt.Sprintf(tensor, "int"), nil, `x.tns:2: expected a value of type int64, found "1.5"`},
		{"1 1 a\n", fmt.Sprintf(tensor, "string"), nil, `values of type "string" cannot be multiplied`},
		{"1 1 2147483648\n", "", options{"type": "int32"}, "of type int32"},
		{"1 1 9223372036854775808\n", "", options{"type": "int64"}, "of type int64"},
		{"1 1 nan\n", "", options{"type": "int64"}, "of type int64"},
		{"1 1 1e39\n", "", options{"type": "float32"}, "of type float32"},
		{"1 1 2\n1 2 2\n", "", options{"type": "int,bool"}, "x.tns:2: expected a value of type bool"},
		{"1 3 2\n", "", options{"type": "int,bool"}, "outside the declared size 2 of dimension 2"},
		{"1 1 2\n", fmt.Sprintf(tensor, "int"), options{"type": "int,int,int"}, "it is given 3 types"},
	} {
		_, err := texttest.Case{Content: c.content, Metadata: c.metadata, Options: c.opts}.ReadInSplits(t, Open, name, 4)
		assert.ErrorContains(t, err, c.want)
	}
}

// Each extreme is on one line of many, which the survey must not pass over.
func TestOneLineAnywhereDecidesTheShape(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 150 {
		end := []string{"\n", "\r\n", "\r"}[rng.IntN(3)]
		lines := make([]string, 1+rng.IntN(3000))
		for i := range lines {
			lines[i] = fmt.Sprintf("%d %d %d %.*f", 1+rng.IntN(9), 1+rng.IntN(999), 1+rng.IntN(99), rng.IntN(1+40*i/len(lines)), rng.Float64())
		}
		base, largest := rng.Int64N(2), 1000+rng.Int64N(1e9)>>rng.IntN(30)
		for _, line := range []string{"1 1 0100 1", fmt.Sprint("1 ", largest, " 1 1"), fmt.Sprint(base, " 1 1 1"), "# 0 9999999999 1 1"} {
			lines = slices.Insert(lines, rng.IntN(len(lines)+1), line)
		}
		m, err := texttest.Read(t, Open, texttest.File(t, name, strings.Join(lines, end)), nil, 1<<20)
		require.NoError(t, err)
		require.Equal(t, (largest+1-base)*(101-base), m.Cols)
	}
}

const unfoldByNumPy = `
import json, sys
import numpy as np
rng, cases = np.random.default_rng(1), {}
for shape in [(7,), (4, 5), (3, 4, 5), (2, 1, 6, 3), (3, 2, 4, 2, 3)]:
    t = rng.normal(size=shape) * (rng.random(shape) < 0.5)
    t.flat[0] = t.flat[-1] = 1
    at = rng.permutation(np.argwhere(t))
    for base in 0, 1:
        path = f"{sys.argv[1]}/{len(cases)}.tns"
        np.savetxt(path, np.column_stack([at + base, t[tuple(at.T)]]), fmt=["%d"] * t.ndim + ["%.17g"] if base else "%.18e")
        cases[path] = [np.moveaxis(t, mode, 0).reshape(n, -1).tolist() for mode, n in enumerate(shape)]
print(json.dumps(cases))
`

func TestUnfoldsAsNumPyDoes(t *testing.T) {
	var cases map[string][]rows
	require.NoError(t, json.Unmarshal([]byte(testenv.Python(t, unfoldByNumPy, t.TempDir())), &cases))
	require.Len(t, cases, 10)
	for path, modes := range cases {
		for mode, want := range modes {
			m, err := texttest.Read(t, Open, path, options{"mode": strconv.Itoa(mode + 1)}, 100)
			require.NoError(t, err)
			assert.Equal(t, want, m.Dense())
		}
	}
}

func TestRecognize(t *testing.T) {
	for head, want := range map[string]bool{cube: true, "1 2 3\n": false, cube + "1 2 3\n": false, "1 2.5 3 4\n": false, "": false} {
		assert.Equal(t, want, Recognize([]byte(head)), head)
	}
}

// FuzzRead holds the one-pass parsers to the one that takes lines apart, which
// gets every line whose first index has a sign.
func FuzzRead(f *testing.F) {
	f.Add(cube+"3\t123456789 0 1.5e3 \r\n% c\n1 1 1 nan", "", "", uint8(0))
	f.Add("2 1\n2 3\n1 2 5\n", "int,bool,float", "2x3", uint8(1))
	f.Add(strings.Repeat(cube+"12 345 6 0.5\n", 20), "", "", uint8(2))
	f.Add("1,2,3\n1, 2,true", "bool", "", uint8(1))
	f.Fuzz(func(t *testing.T, content, types, shape string, mode uint8) {
		opts := options{"mode": strconv.Itoa(int(mode%4) + 1)}
		for option, value := range (options{"type": types, "shape": shape}) {
			if value != "" {
				opts[option] = value
			}
		}
		texttest.Case{Content: content, Options: opts}.RequireSignsChangeNothing(t, Open, name)
	})
}

func BenchmarkRead(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, verb := range []string{"%.17g", "%.6f", "%.0f"} {
		b.Run(verb[2:], func(b *testing.B) {
			var content []byte
			for range 400_000 {
				content = fmt.Appendf(content, "%d %d %d "+verb+"\n", 1+rng.IntN(12_000), 1+rng.IntN(9000), 1+rng.IntN(300_000), 3*rng.ExpFloat64())
			}
			texttest.Benchmark(b, Open, texttest.File(b, name, string(content)))
		})
	}
}
