package libsvm

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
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

const (
	name    = "x.svm"
	ranking = "2:0.5 qid:7 2:3\n-1 qid:7\n+1:4 qid:9 1:1 # docid = 1:0 0:1\n"
)

func TestReads(t *testing.T) {
	for title, c := range map[string]struct {
		content, metadata string
		opts              options
		want              rows
	}{
		"one-based":               {"1 1:2 3:-4.5\n0 2:1e2\n", "", nil, rows{{2, 0, -4.5}, {0, 100, 0}}},
		"a zero on the last line": {"1 1:2\n0 2:3\n1\t0:5\n", "", nil, rows{{0, 2, 0}, {0, 0, 3}, {5, 0, 0}}},
		"a padded, bare zero":     {"1 1:2\n0 000\n", "", nil, rows{{0, 2}, {1, 0}}},
		"zeros that are no index": {"0 qid:0 1:0 02:0.5 # 0:1\n 0,0 10:0\n# 1 0:1\n", "", options{"cols": "10"}, rows{{0, 0.5, 9: 0}, {9: 0}}},
		"base=0":                  {"1 1:2\n", "", options{"base": "0"}, rows{{0, 2}}},
		"unsorted and repeated":   {"1 3:1 1:2 3:0.5\n", "", nil, rows{{2, 0, 1.5}}},
		"no values":               {"1 3 1:2\n0 2\n", "", nil, rows{{2, 0, 1}, {0, 1, 0}}},
		"comments and blanks":     {"# a\n\n% b\n 1 \t 2:3\t1:4 \n\n0 1:5#c\n1#d\n", "", nil, rows{{4, 3}, {5, 0}, {0, 0}}},
		"empty rows at the end":   {"1 1:2\n0\n0\n", "", nil, rows{{2}, {0}, {0}}},
		"words for numbers":       {"nan 1:-Inf 2:+1.5D+01\n", "", nil, rows{{math.Inf(-1), 15}}},
		"features of a ranking":   {ranking, "", nil, rows{{0, 3}, {0, 0}, {1, 0}}},
		"labels":                  {ranking, "", options{"part": "label"}, rows{{2}, {-1}, {1}}},
		"weights":                 {ranking, "", options{"part": "weight"}, rows{{0.5}, {1}, {4}}},
		"query ids":               {ranking, "", options{"part": "qid"}, rows{{7}, {7}, {9}}},
		"SVMlight's cost":         {"1 cost:2 1:1\n", "", options{"part": "weight"}, rows{{2}}},
		"multi-label features":    {"1,0 2:3\n 1:4\n2, 1 1:5\n2:6\n", "", nil, rows{{0, 3}, {4, 0}, {5, 0}, {0, 6}}},
		"multi-labels":            {"1,0 2:3\n 1:4\n2 1:5\n", "", options{"part": "label"}, rows{{1, 1, 0}, {0, 0, 0}, {0, 0, 1}}},
		"one-hot labels":          {"1 2:3\n0 1:4\n", "", options{"part": "labels"}, rows{{0, 1}, {1, 0}}},
		"an unlabelled row":       {"1 2:3\n 0:4\n", "", nil, rows{{0, 0, 3}, {4, 0, 0}}},
		"no labels at all":        {"1:2 2:3\n0:4\n", "", options{"weights": "false"}, rows{{0, 2, 3}, {4, 0, 0}}},
		"commas":                  {"1,2:3,1:4\n0\n2, 0:5, 1:6\n", "", nil, rows{{0, 4, 3}, {0, 0, 0}, {5, 6, 0}}},
		"a header of counts":      {"2 4 3\n0,1 1:2\n1 2:3\n", "", options{"header": "true"}, rows{{0, 2, 0, 0}, {0, 0, 3, 0}}},
		"the header's labels":     {"2 4 3\n0,1 1:2\n1 2:3\n", "", options{"header": "true", "part": "label"}, rows{{1, 1, 0}, {0, 1, 0}}},
		"no header":               {"2 1 3\n1 2:3\n", "", options{"header": "false"}, rows{{1, 0, 1}, {0, 3, 0}}},

		"SystemDS's label column":    {"7,2:3\n8\n", `{"rows": 2, "cols": 3}`, nil, rows{{0, 3, 7}, {0, 0, 8}}},
		"columns past the features":  {"7 1::3\n", `{"rows": 1, "cols": 3}`, nil, rows{{3, 0, 0}}},
		"a count that has the label": {"7 1:3\n", `{"rows": 1, "cols": 3, "nnz": 2}`, nil, rows{{3, 0, 7}}},
		"no room for a label":        {"7 2:3\n", `{"rows": 1, "cols": 2, "nnz": 2}`, nil, rows{{0, 3}}},
		"SystemDS's features":        {"7,2:3\n", `{"rows": 1, "cols": 3}`, options{"part": "features"}, rows{{0, 3}}},
		"SystemDS's labels":          {"7,2:3\n", `{"rows": 1, "cols": 3}`, options{"part": "label"}, rows{{7}}},
	} {
		t.Run(title, func(t *testing.T) {
			m := texttest.Case{Content: c.content, Metadata: c.metadata, Options: c.opts}.ReadEveryWay(t, Open, name)
			assert.Equal(t, c.want, m.Dense())
			assert.Equal(t, m.Vector, !m.Sparse)
		})
	}
}

func TestFaults(t *testing.T) {
	late := strings.Repeat("1 1:1\n", 4000)
	for _, c := range []struct {
		content, metadata string
		opts              options
		want              string
	}{
		{"", "", nil, "x.svm is empty"},
		{"1 1:1\ncat 1:1\n", "", nil, `x.svm:2: expected a label, found "cat 1:1"`},
		{"1 1:1\n1 2:\n", "", nil, `x.svm:2: expected index:value, with an index up to 2^62, found "2:"`},
		{"1 1:1\n1 2:", "", nil, "it may be cut off"},
		{"1 1:0,5\n", "", nil, `found "1:0,5"`},
		{"1 -1:2\n", "", nil, `found "-1:2"`},
		{"1 1.5:2\n", "", nil, `found "1.5:2"`},
		{"1 1:2:3\n", "", nil, `found "1:2:3"`},
		{"1 18446744073709551617:1\n", "", nil, "an index up to 2^62"},
		{"1 |f a:1\n", "", nil, `expected index:value or qid:number, found "|f"`},
		{"1:x 1:1\n", "", nil, `expected label:weight, found "1:x"`},
		{"1,2:0.5 3:1\n", "", nil, "expected a comma between features"},
		{"1,2:0,5\n", "", nil, `found "5"`},
		{"1 1:1\n1 0:1\n", "", options{"base": "1"}, "x.svm:2: index 0 does not exist"},
		{"1 0:1\n", `{"format": "libsvm"}`, nil, "add base=0"},
		{"1 0:1\n1 3:1\n", "", options{"cols": "3"}, "x.svm:2: index 3 is outside the declared 3 columns, which count from 0"},
		{"1 4:1\n", `{"cols": 3}`, nil, "index 4 is outside the declared 3 columns"},
		{"1 1:1\n1 1:1\n", "", options{"rows": "1"}, "x.svm:2: row 2 is outside the declared 1 rows"},
		{"1 1:1\n", `{"rows": 2}`, nil, "declared to have 2 rows and lists 1"},
		{"1 qid:1 1:1\n1 1:1\n", "", options{"part": "qid"}, "x.svm:2: expected qid:"},
		{late + "1,2 1:1\n", "", options{"part": "label"}, "x.svm:4001: the row has 2 labels, not one; part=labels"},
		{"1,-1 1:1\n", "", options{"part": "label"}, "the label -1 is not one of the columns"},
		{"1:1 2:1\n3:1 4:1\n2:1 5:1\n1:1\n1:1 3:1\n", "", nil, "add weights=true or weights=false"},
		{"2 4 3\n0,1 1:2\n1 2:3\n", "", nil, "add header=false or header=true"},
		{"1 1:1\n", "", options{"header": "true"}, "header=true needs the counts"},
		{"1 1:1\n", "", options{"part": "margin"}, "x.svm: option part=margin must be features, label, labels, weight or qid"},
		{"1 1:1\n", "", options{"base": "2"}, "option base=2 must be 0 or 1"},
		{"1 1:" + strings.Repeat("1", 2*maxField), "", nil, "longer than the limit"},
	} {
		_, err := texttest.Case{Content: c.content, Metadata: c.metadata, Options: c.opts}.ReadInSplits(t, Open, name, 4+int64(len(c.content))/5)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestOnlyAGuessedBaseIsUnsure(t *testing.T) {
	for _, c := range []struct {
		texttest.Case
		want int64
	}{
		{texttest.Case{Content: "1 3:1\n"}, 3},
		{texttest.Case{Content: "1 3:1\n", Options: options{"cols": "9", "rows": "1"}}, 3},
		{texttest.Case{Content: "1 3:1\n1 0:0\n"}, 0},
		{texttest.Case{Content: "1 3:1\n", Options: options{"base": "1"}}, 0},
		{texttest.Case{Content: "1 3:1\n", Metadata: `{"cols": 9}`}, 0},
	} {
		assert.Equal(t, c.want, c.ReadEveryWay(t, Open, name).UnsureCols, c.Case)
	}
}

func TestIndicesHave64Bits(t *testing.T) {
	m := texttest.Case{Content: "1 5000000000:2 4611686018427387904:3\n"}.ReadEveryWay(t, Open, name)
	assert.Equal(t, []texttest.Cell{texttest.At(0, 4999999999, 2), texttest.At(0, 1<<62-1, 3)}, m.Cells)
	assert.Equal(t, int64(1<<62), m.Cols)
}

// Some rows are longer than a batch, than the window and than the limit on other lines.
func TestAnySpellingLengthAndSplitGivesTheSameCells(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	var content strings.Builder
	var want []texttest.Cell
	for row := range int64(300) {
		count, separators := rng.IntN(20), []string{" ", " ", "\t", "   "}
		if row%100 >= 98 {
			count = 45_000
		}
		if row%2 == 0 {
			separators = []string{",", pick(",", ", ")}
		}
		content.WriteString(pick("", "", "\n", "# 0:1\n") + pick("0", "-1", "+0.5"))
		for i := range count {
			index := 1 + rng.Int64N(1<<62-1)>>rng.IntN(63)
			spelling := pick("1", "7", fmt.Sprintf(pick("%v", "%.17g", "%.18E", "%.25e"), texttest.Value[float64](rng)))
			if row == 299 && i == count-1 {
				index = 0
			}
			v, _ := strconv.ParseFloat(spelling, 64)
			fmt.Fprint(&content, pick(separators...), pick("", "", "", "00"), index, ":", spelling)
			want = append(want, texttest.At(row, index, v))
		}
		if row%100 == 50 {
			content.WriteString(" #" + strings.Repeat(" 0:1 and", 80_000))
		}
		content.WriteString(pick("", " ", " # 1:1") + pick("\n", "\r\n", "\r"))
	}
	m, err := texttest.Case{Content: content.String()}.ReadInSplits(t, Open, name, 9973, 700_000)
	require.NoError(t, err)
	require.Equal(t, want, m.Cells)
	assert.Equal(t, int64(300), m.Rows)
}

func TestALineMayBeFoldedAtAnyByte(t *testing.T) {
	const window, pairs = 256 << 10, 2600
	for _, separator := range []string{" ", ","} {
		filler := strings.Repeat(separator+"1:"+strings.Repeat("0", 96)+"1", pairs)
		for shift := range 18 {
			content := strings.Repeat("0", window-len(filler)-shift) + filler + separator + "0:2" + separator + "3:4#0:9\r\n1" + separator + "2:5\n"
			m, err := texttest.Case{Content: "\n" + content}.ReadInSplits(t, Open, name, window/2)
			require.NoError(t, err)
			require.Equal(t, rows{{2, pairs, 0, 4}, {0, 0, 5, 0}}, m.Dense())
		}
	}
}

func TestRecognize(t *testing.T) {
	for head, want := range map[string]bool{
		"+1 1:0.5 2:1 \n":                            true,
		"# note\n1,2 qid:3 4:1":                      true,
		"0.0,5:-0.676\n0.0\n":                        true,
		"2 4 3\n0,1 1:2\n":                           true,
		"1" + strings.Repeat(" 12:3e", 1000):         false,
		"1" + strings.Repeat(" 12:3", 1000) + " 13:": true,
		"":                           false,
		"1 2 3\n4 5 6\n":             false,
		"1,2,3\n":                    false,
		"day time\n1 12:30\n":        false,
		"1 12:30 5 6\n2 12:31 7 8\n": false,
		"1,12:30,5\n":                false,
	} {
		assert.Equal(t, want, Recognize([]byte(head)), "%.40q", head)
	}
}
