package ignite_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/internal/ignitetest"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

type (
	cluster = ignitetest.Cluster
	request = ignitetest.Request
	reply   = ignitetest.Reply
)

var entry = ignitetest.Entry

func scan(ctx context.Context, opener all.Opener, url string, yield func(formats.Batch) error) (formats.Info, error) {
	opened, err := opener.Open(ctx, url)
	if err != nil {
		return formats.Info{}, err
	}
	defer opened.Close() //nolint:errcheck // It cannot fail.
	source := opened.(formats.Scanner)
	splits, err := source.Splits(ctx, 1)
	var total, tally formats.Tally
	for i := 0; i < len(splits) && err == nil; i++ {
		tally, err = source.Scan(ctx, splits[i], 8<<20, yield)
		total = total.Add(tally)
	}
	if err != nil {
		return formats.Info{}, err
	}
	return source.Finish(total)
}

// read gives a matrix in which a cell that came twice counts twice.
func read(t *testing.T, url string) (m texttest.Matrix, err error) {
	m.Info, err = scan(t.Context(), all.Opener{Scratch: t.TempDir()}, url, m.Add)
	return m, err
}

func requireRows(t *testing.T, want [][]float64, url string) texttest.Matrix {
	t.Helper()
	m, err := read(t, url)
	require.NoError(t, err)
	same := func(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }
	got := m.Dense()
	require.True(t, slices.EqualFunc(want, got, func(a, b []float64) bool { return slices.EqualFunc(a, b, same) }), "%s: %.300s", url, fmt.Sprint(got))
	return m
}

func requireError(t *testing.T, want, url string) {
	t.Helper()
	_, err := read(t, url)
	require.ErrorContains(t, err, want)
}

// with gives a cluster the cache "c".
func with(c *cluster, partitions int, entries ...[]byte) *cluster {
	c.Caches = map[string]ignitetest.Cache{"c": ignitetest.Spread(partitions, entries...)}
	return c
}

func randomRows(rows, cols int) (want [][]float64, entries [][]byte) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range rows {
		row := make([]float64, cols)
		for j := range row {
			row[j] = rng.NormFloat64()
		}
		want, entries = append(want, row), append(entries, entry(i, row))
	}
	return want, entries
}

func TestRecordedCaches(t *testing.T) {
	nan, features := math.NaN(), [][]float64{{0, 0.5, -1}, {1, 1.5, -2}, {2, 2.5, -3}}
	for _, transcript := range []string{"10", "11"} {
		c := ignitetest.Replaying(t, transcript, 0)
		m := requireRows(t, features, c.URL("c"))
		assert.Equal(t, []string{"rows by key, from 0", `values from the field "features"`, `skipped columns "id", "label", "name"`}, m.Notes)
		requireRows(t, features, c.URL("c?field=features&key=id"))
		requireRows(t, [][]float64{{0, 0}, {10, 1}, {20, 2}}, c.URL("c?columns=label,id"))
		assert.True(t, requireRows(t, [][]float64{{0}, {10}, {20}}, c.URL("c?field=label")).Vector)
		requireError(t, `there is no field "nope" in "demo.Row" ("id", "features", "label", "name")`, c.URL("c?field=nope"))
		requireError(t, `the field "name" has the type String`, c.URL("c?columns=label,name"))
	}
	requireRows(t, features, ignitetest.Replaying(t, "10", 0).URL("c?rows=3&cols=3&entries=3"))

	wide := make([]float64, 8200)
	for j := range wide {
		wide[j] = float64(j)
	}
	requireRows(t, [][]float64{wide}, ignitetest.Replaying(t, "14", 0).URL("c"))

	cells := ignitetest.Replaying(t, "15", 0)
	assert.True(t, requireRows(t, [][]float64{{0, 1}, {10, 11}}, cells.URL("c")).Sparse)
	requireRows(t, [][]float64{{0, 10, 0}, {1, 11, 0}}, cells.URL("c?key=col,row&cols=3"))
	requireError(t, "cell (1, 0) has an index outside 0 to 0", cells.URL("c?rows=1"))

	table := ignitetest.Replaying(t, "16", 0)
	m := requireRows(t, [][]float64{{1, 2, 3.25, 4, nan}, {5, nan, 7.5, 8, nan}, {9, 10, 11, 12, 13}}, table.URL("c"))
	assert.Contains(t, m.Notes, "3 missing cells read as NaN")
	requireRows(t, [][]float64{{0, 1, 2}, {0, 5, 0}, {13, 9, 10}}, table.URL("c?columns=c4,1-2&missing=0"))
	assert.Equal(t, blocks.Float32, requireRows(t, [][]float64{{4}, {8}, {12}}, table.URL("c?columns=C3")).Type)
	requireRows(t, [][]float64{{0, 1.5}, {0, 0}, {-3, 0}}, ignitetest.Replaying(t, "16", 1).URL("c"))
	requireError(t, "store double[]", ignitetest.Replaying(t, "17", 0).URL("c"))
}

func TestSizes(t *testing.T) {
	// These take several pages, pass through scratch, and have rows longer than the stage and an ordinary page.
	for _, size := range []struct{ rows, cols, partitions int }{{0, 0, 4}, {3, 0, 2}, {3, 2, 64}, {20_000, 9, 1}, {3, 300_000, 2}} {
		want, entries := randomRows(size.rows, size.cols)
		requireRows(t, want, with(&cluster{}, size.partitions, entries...).Start(t).URL("c"))
	}
}

func TestEveryVersionAndPageSize(t *testing.T) {
	want, entries := randomRows(16, 2)
	for older := range 8 {
		c := with(&cluster{Older: older}, 2, entries...).Start(t)
		requireRows(t, want, c.URL(fmt.Sprint("c?page-size=", older+1)))
		assert.Equal(t, older+1, c.Requests(ignitetest.Scan)[1].PageSize)
		assert.Len(t, c.Requests(ignitetest.NextPage), 2*(7/(older+1)))
		// Only the sample stops early.
		assert.Len(t, c.Requests(ignitetest.CloseCursor), 1)
	}
}

func TestKeysAndValues(t *testing.T) {
	c := &cluster{}
	named := c.NewClass("Named", "n", 0, "x", 0.0, "y", 0.0, "user_id", 0)
	other := c.NewClass("Other", "x", 0.0, "n", 0)
	two := c.NewClass("Two", "a", []float64{}, "b", []float64{})
	outer := c.NewClass("Outer", "inner", []byte{103})
	pair, triple := c.NewClass("Pair", "user", 0, "item", 0), c.NewClass("Triple", "i", 0, "j", 0, "k", 0)
	one := []float64{1}
	cases := []struct {
		query   string
		entries [][]byte
		want    string
	}{
		{"", [][]byte{entry(int64(1), []float32{1, 2}), entry(0.0, []float32{3, 4})}, "float32 [[3 4] [1 2]]"},
		{"?missing=9", [][]byte{entry(0, []any{1, nil}), entry(1, []any{2.5, float32(3)})}, "float64 [[1 9] [2.5 3]]"},
		{"?base=1", [][]byte{entry(2, 5), entry(1, 6.5)}, "float64 [[6.5] [5]]"},
		{"?key=n", [][]byte{entry("b", named.New(1, 2.0, 3.0, 7)), entry("a", named.New(0, 4.0, 5.0, 7))}, "float64 [[4 5] [2 3]]"},
		{"?field=x", [][]byte{entry(0, named.New(1, 2.0, 3.0, 7)), entry(1, other.New(4.0, 0))}, "float64 [[2] [4]]"},
		{"?field=inner.b", [][]byte{entry(0, outer.New(two.New(nil, one))), entry(1, outer.New(nil))}, "float64 [[1] [NaN]]"},
		{"?key=user,item&base=1", [][]byte{entry(pair.New(1, 2), float32(3))}, "float32 [[0 3]]"},

		{"", [][]byte{entry(2, one), entry(1, one)}, "row 0 is missing: rows must be numbered from 0, each once and with no gap; base=1 starts them at 1"},
		{"", [][]byte{entry(0, one), entry(1, one), entry(3, one)}, "row 2 is missing"},
		{"", [][]byte{entry(0, one), entry(int64(1)<<60, one)}, "it has row 1152921504606846976, but only 2 entries"},
		{"", [][]byte{entry(-1, one)}, "it has row -1"},
		{"", [][]byte{entry(0, one), entry(1, one), entry(int64(1), one)}, "some rows are missing and others came twice"},
		{"?partition=0", [][]byte{entry(1, one), entry(int64(1), one)}, "row 1 came twice"},
		{"?rows=2", [][]byte{entry(0, one)}, "it has 1 entries, but rows=2"},
		{"?entries=2", [][]byte{entry(0, one)}, "it has 1 entries, but entries=2"},
		{"?cols=2", [][]byte{entry(0, one)}, "its rows have 1 values, but cols=2"},
		{"", [][]byte{entry(0.5, one)}, "expected a whole number below 2^53, found 0.5"},
		{"", [][]byte{entry("a", one)}, "its keys have the type String, which is no row index"},
		{"", [][]byte{entry(0, []float64{1, 2}), entry(1, one)}, "row 0: it has 2 values, and another has 1"},
		{"", [][]byte{entry(0, one), entry(1, []float32{1})}, "row 0: it has the type double[], where another has 32-bit floats"},
		{"", [][]byte{entry(0, []any{"x"})}, "row 0: expected a number, found the type String"},
		{"", [][]byte{entry(0, two.New(one, one))}, "several arrays: pick one with field="},
		{"?field=a", [][]byte{entry(0, two.New(nil, one))}, "give their length with cols="},
		{"", [][]byte{entry(0, outer.New(nil))}, "such as field=outer.inner"},
		{"", [][]byte{entry(0, named.New(1, 2.0, 3.0, 7)), entry(1, other.New(4.0, 0))}, "objects of several types"},
		{"", [][]byte{entry(pair.New(1, 2), 3)}, "key=ROW,COLUMN"},
		{"?key=i,j", [][]byte{entry(triple.New(1, 2, 3), 3)}, "must together be the whole key"},
		{"?key=user,item", [][]byte{entry(pair.New(1, 2), other.New(1.0, 2))}, "a cell has one value"},
		{"?columns=x", [][]byte{entry(0, one)}, "columns= picks fields of objects"},
	}
	c.Caches = map[string]ignitetest.Cache{}
	for i, one := range cases {
		c.Caches[fmt.Sprint("матрица/", i)] = ignitetest.Spread(1, one.entries...)
	}
	c.Start(t)
	for i, one := range cases {
		m, err := read(t, c.URL(fmt.Sprint("матрица%2F", i, one.query)))
		if !strings.HasPrefix(one.want, "float") {
			assert.ErrorContains(t, err, one.want)
		} else if assert.NoError(t, err, one.want) {
			assert.Equal(t, one.want, fmt.Sprint(m.Type, " ", m.Dense()))
		}
	}
}

func TestPartialScans(t *testing.T) {
	c := with(&cluster{}, 4, entry(0, 1), entry(1, 2), entry(2, 3), entry(3, 4), entry(4, 5)).Start(t, "127.0.0.1", "127.0.0.1")
	m := requireRows(t, [][]float64{{1}, {0}, {0}, {0}, {5}}, c.URL("c?partition=0"))
	assert.Contains(t, m.Notes, "only partition 0, and zeros for the rest")
	requireRows(t, [][]float64{{0}, {2}, {0}, {4}, {0}}, "ignite://"+c.Addresses[1]+"/c?local=true")
	requireRows(t, [][]float64{{0}, {0}, {3}, {0}, {0}}, c.URL("c?local=true&partition=2"))
	requireError(t, "partition=4 must be below its 4 partitions", c.URL("c?partition=4"))
}

func TestServersThatDoNotTellPartitions(t *testing.T) {
	want, entries := randomRows(9, 2)
	for _, refused := range [][]int{{ignitetest.PartitionMap}, {ignitetest.NodePartitions}, {ignitetest.PartitionMap, ignitetest.NodePartitions}} {
		c := with(&cluster{Tamper: func(r request, reply *reply) {
			if slices.Contains(refused, r.Op) {
				reply.Status = 2
			}
		}}, 4, entries...).Start(t)
		requireRows(t, want, c.URL("c"))
		assert.Len(t, c.Requests(ignitetest.Scan)[1:], map[int]int{1: 4, 2: 1}[len(refused)])
	}
}

func TestBadDescriptors(t *testing.T) {
	c := with(&cluster{}, 1).Start(t)
	for rest, want := range map[string]string{
		"": "expected ignite://host:10800/CACHE", "c?page-size=0": "page-size=0 must be", "c?partition=-1": "partition=-1 must be", "c?local=1": "true or false",
		"c?timeout=5": "such as 90s", "c?base=2": "from 0 to 1", "c?key=a,b,c": "option key=", "c?field=": "needs a value", "c?field=a&columns=b": "drop one",
		"c?id=a": `no option "id"`, "c?format=csv": "cannot be read with format=csv",
	} {
		requireError(t, want, c.URL(rest))
	}
	requireError(t, "name only one", "ignite://"+c.Addresses[0]+",127.0.0.1:0/c?local=true")
	requireError(t, "is not an address", "ignite:///c")
	assert.Zero(t, c.Accepted.Load())
	requireError(t, `there is no cache "C"`, c.URL("C"))
	_, err := all.Target(c.URL("c.npy"))
	require.ErrorContains(t, err, "a cache is only read")
}

func BenchmarkScan(b *testing.B) {
	run := func(name string, c *cluster, entries [][]byte) {
		url := with(c, 1024, entries...).Start(b).URL("c")
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(entries) * len(entries[0])))
			for b.Loop() {
				_, err := scan(b.Context(), all.Opener{}, url, func(formats.Batch) error { return nil })
				require.NoError(b, err)
			}
			b.ReportMetric(float64(b.N*len(entries))/b.Elapsed().Seconds(), "entries/s")
		})
	}
	_, rows := randomRows(100_000, 256)
	run("rows", &cluster{}, rows)
	c := &cluster{}
	key, record := c.NewClass("Key", "i", 0, "j", 0), c.NewClass("Record", "a", 0.0, "b", 0.0, "c", 0.0, "d", 0.0, "e", 0.0, "f", 0.0, "g", 0.0, "h", 0.0)
	cells, table := make([][]byte, 1_000_000), make([][]byte, 500_000)
	for i := range cells {
		cells[i] = entry(key.New(i/10, i), 1.5)
	}
	for i := range table {
		table[i] = entry(i, record.New(1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0))
	}
	run("table", &cluster{Types: c.Types}, table)
	run("cells", c, cells)
}
