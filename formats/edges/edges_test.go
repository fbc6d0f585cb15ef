package edges

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

type (
	options = formats.Options
	rows    = [][]float64
)

const name = "x.edges"

func TestReads(t *testing.T) {
	for title, c := range map[string]struct {
		name, content string
		opts          options
		want          rows
	}{
		"square":              {name, "# a\n% b\n0\t2\n\n0 1 # c\n", nil, rows{{0, 1, 1}, {0, 0, 0}, {0, 0, 0}}},
		"no node 0":           {name, "1 1\n", nil, rows{{0, 0}, {0, 1}}},
		"weights":             {name, " 0  1\t0.5 \n1 0\n0 1 2\n1 1 inf\n", nil, rows{{0, 2.5}, {1, math.Inf(1)}}},
		"base=1":              {name, "1 2\n", options{"base": "1"}, rows{{0, 1}, {0, 0}}},
		"KONECT's extension":  {"x.KONECT", "1 2 3 1262304000\n2 2\n", nil, rows{{0, 3}, {0, 1}}},
		"KONECT's banner":     {"out.x", "% asym positive\n% 1 2 2\n1 2 3 1262304000\n", nil, rows{{0, 3}, {0, 0}}},
		"the extension first": {name, "% sym unweighted\n1 1\n", nil, rows{{0, 0}, {0, 1}}},
		"mirrored":            {name, "0 1 2\n1 1 3\n", options{"symmetry": "symmetric"}, rows{{0, 2}, {2, 3}}},
		"nodes declared":      {name, "0 0\n", options{"cols": "2"}, rows{{1, 0}, {0, 0}}},
		"two kinds of node":   {name, "0 2\n", options{"rows": "1", "cols": "3"}, rows{{0, 0, 1}}},
		"commas and a header": {name, "\"source\",\"target\",\"weight\"\n0,1,2\n1, 0,\n", nil, rows{{0, 2}, {1, 0}}},
		"weights=false":       {name, "src;dst;time\n0;1;2020-01-01;x\n1;0\n", options{"weights": "false"}, rows{{0, 1}, {1, 0}}},
		"NetworkX":            {name, "0 1 {}\n1 0 {'weight': 0.25}\n", nil, rows{{0, 1}, {0.25, 0}}},
		"numpy.savetxt":       {name, "1.000000000000000000e+00 0.000000000000000000e+00\n", nil, rows{{0, 0}, {1, 0}}},
		"no edges":            {name, "# none\n", nil, rows{}},
	} {
		t.Run(title, func(t *testing.T) {
			assert.Equal(t, c.want, texttest.Case{Content: c.content, Options: c.opts}.ReadEveryWay(t, Open, c.name).Dense())
		})
	}
}

func TestFaults(t *testing.T) {
	for _, c := range []struct {
		content string
		opts    options
		want    string
	}{
		{"", nil, "x.edges is empty"},
		{"0 1\n2\n", nil, `x.edges:2: expected two node ids and perhaps a weight, found "2"`},
		{"0 1\n0 1 2 3\n", nil, "x.edges:2: expected two node ids and perhaps a weight, or weights=false"},
		{"0 1 0,5\n", nil, `expected a weight, or weights=false to ignore it, found "0,5"`},
		{"0 1 {'time': 3}\n", nil, "weights=false"},
		{"ann bob\nbob cy\n", nil, `x.edges:1: expected a node number from 0 to 2^62, found "ann"`},
		{"id,source,target\n0,1,2\n", nil, "may not stand for from, to and weight"},
		{",source,target\n0,1,2\n", nil, `x.edges:1: expected a node number`},
		{"0 -1\n", nil, "node -1 does not exist: indices start at 0"},
		{"0 18446744073709551617\n", nil, "expected a node number"},
		{"1 1\n1 0\n", options{"base": "1"}, "x.edges:2: node 0 does not exist"},
		{"0 2\n", options{"rows": "2"}, "node 2 is outside the declared 2 nodes, which count from 0"},
		{"0 1\n", options{"rows": "2", "cols": "3", "symmetry": "symmetric"}, "cannot be symmetric"},
		{"0 1\n", options{"weights": "no"}, "option weights=no must be true or false"},
	} {
		_, err := texttest.Case{Content: c.content, Options: c.opts}.ReadInSplits(t, Open, name, 3)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestAnyIDAndSplitGivesTheSameCells(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	var content strings.Builder
	var want []texttest.Cell
	var nodes int64
	for range 20_000 {
		from, to, weight := rng.Int64N(1<<62)>>rng.IntN(63), rng.Int64N(1<<62)>>rng.IntN(63), 1.0
		fmt.Fprint(&content, pick("", "", " ", "# note\n"), from, pick(" ", "\t", "  "), to)
		if rng.IntN(2) == 0 {
			weight = texttest.Value[float64](rng)
			fmt.Fprint(&content, pick(" ", "\t"), weight)
		}
		content.WriteString(pick("", "", " ") + pick("\n", "\r\n", "\r"))
		want, nodes = append(want, texttest.At(from, to, weight)), max(nodes, from+1, to+1)
	}
	m, err := texttest.Case{Content: content.String()}.ReadInSplits(t, Open, name, 997, 300_000)
	require.NoError(t, err)
	require.Equal(t, want, m.Cells)
	assert.Equal(t, [2]int64{nodes, nodes}, [2]int64{m.Rows, m.Cols})
}

func TestRecognize(t *testing.T) {
	for head, want := range map[string]bool{"# a\n0\t1\n2 3\n": true, "0 1 2\n": false, "0 1.5\n": false, "0 -1\n": false, "": false} {
		assert.Equal(t, want, Recognize([]byte(head)), head)
	}
}

// FuzzRead holds the one-pass parser to the one that takes lines apart.
func FuzzRead(f *testing.F) {
	for choice := range uint8(8) {
		f.Add("0 1\n123456789\t2 -.5 \r\n% c\n3 3 nan 7\n1 1 {'weight': 2}", choice)
		f.Add("a,b,w\n1,2,3\n1, 2,\r", choice)
	}
	f.Fuzz(func(t *testing.T, content string, choice uint8) {
		opts := options{"weights": fmt.Sprint(choice&1 == 0)}
		if choice&2 != 0 {
			opts["symmetry"], opts["rows"] = "symmetric", "1000"
		}
		texttest.Case{Content: content, Options: opts}.RequireSignsChangeNothing(t, Open, []string{name, "x.konect"}[choice>>2&1])
	})
}

func BenchmarkRead(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	for title, verb := range map[string]string{"plain": "%[1]d\t%[2]d\n", "weighted": "%d %d %.6f\n"} {
		b.Run(title, func(b *testing.B) {
			var content []byte
			for range 800_000 {
				content = fmt.Appendf(content, verb, rng.IntN(2_000_000), rng.IntN(2_000_000), rng.Float64())
			}
			texttest.Benchmark(b, Open, texttest.File(b, name, string(content)))
		})
	}
}
