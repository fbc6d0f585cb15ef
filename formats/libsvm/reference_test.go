package libsvm

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/internal/text/cells"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

const throughScikitLearn = `
import itertools, json, sys
import numpy as np, scipy.sparse as sp
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
rng, cases = np.random.default_rng(1), {}
for zero, multi, qid in itertools.product([False, True], repeat=3):
    path = f"{sys.argv[1]}/{len(cases)}.txt"
    x = rng.normal(size=(60, 30)) * 10.0 ** rng.integers(-20, 20, (60, 30)) * (rng.random((60, 30)) < 0.3)
    y = (rng.random((60, 4)) < 0.4).astype(int) if multi else rng.normal(size=60)
    dump_svmlight_file(sp.csr_matrix(x), y, path, zero_based=zero, multilabel=multi, comment="made\nhere",
                       query_id=np.arange(60) // 7 if qid else None)
    x, labels, ids = load_svmlight_file(path, multilabel=multi, query_id=True)
    labels = y if multi else labels[:, None]
    cases[path] = {"features": x.toarray().tolist(), "label": labels.tolist()} | ({"qid": ids[:, None].tolist()} if qid else {})
print(json.dumps(cases))
`

func TestReadsWhatScikitLearnReads(t *testing.T) {
	var cases map[string]map[string]rows
	require.NoError(t, json.Unmarshal([]byte(testenv.Python(t, throughScikitLearn, t.TempDir())), &cases))
	require.Len(t, cases, 8)
	for path, parts := range cases {
		assert.True(t, Recognize([]byte(texttest.Content(t, path))))
		for part, want := range parts {
			m, err := texttest.Read(t, Open, path, options{"part": part}, 500)
			require.NoError(t, err)
			assert.Equal(t, want, m.Dense(), "%s of %s", part, filepath.Base(path))
		}
	}
}

// plainly reads the features of a text field by field, with its indices as they are written.
func plainly(content string, leading leadingPair) (found []texttest.Cell, hasZero, ok bool) {
	var p prefix
	row := int64(0)
	for line := range cells.DataLines([]byte(content + "\n")) {
		at, err := p.parse(line, leading)
		for err == nil {
			var f feature
			from := at
			if f, at, err = parseFeature(line, from, p.commas); err == nil && at == from {
				break
			}
			found, hasZero = append(found, texttest.At(row, f.index, f.value)), hasZero || f.index == 0
		}
		if row++; err != nil {
			return nil, false, false
		}
	}
	return found, hasZero, true
}

// FuzzRead holds the one-pass parser, and the search for the index 0, to plain parsing.
func FuzzRead(f *testing.F) {
	for part := range uint8(5) {
		f.Add(ranking+"1,2 0:1e-3\t00000000012:7\r\n 3\r0.5,1:2, 2::3", part)
		f.Add("3 4 2\n0,1 1:1\n", part)
	}
	f.Fuzz(func(t *testing.T, content string, choice uint8) {
		content = "\n" + content
		opts := options{"part": string([]part{features, label, labelSet, weight, queryID}[choice%5])}
		if choice >= 128 {
			opts["header"] = "true"
		}
		c := texttest.Case{Content: content, Options: opts}
		m, err := c.ReadInSplits(t, Open, name, 3+int64(len(content))/8)
		opened, openErr := Open(texttest.Input(t, c.Save(t, name)), opts)
		if openErr != nil || choice%5 != 0 || choice >= 128 || len(content) > 100_000 {
			return
		}
		want, hasZero, ok := plainly(content, opened.(*source).leading)
		for i := range want {
			if !hasZero {
				want[i].Col--
			}
			ok = ok && want[i].Col < 1<<62
		}
		require.Equal(t, ok, err == nil, err)
		if ok {
			require.Equal(t, want, m.Cells)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct{ name, verb string }{{"16g", " %[1]d:%.16[2]g"}, {"6f", " %[1]d:%.6[2]f"}, {"ones", " %[1]d:1"}} {
		b.Run(c.name, func(b *testing.B) {
			var content strings.Builder
			for range 20_000 {
				content.WriteString("-1")
				for i := range 30 {
					fmt.Fprintf(&content, c.verb, 1+1000*i+rng.IntN(1000), rng.NormFloat64())
				}
				content.WriteString("\n")
			}
			texttest.Benchmark(b, Open, texttest.File(b, name, content.String()))
		})
	}
}
