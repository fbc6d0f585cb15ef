package ignite_test

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/internal/ignitetest"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

func requireAllClosed(t *testing.T, c *cluster) {
	t.Helper()
	require.Eventually(t, func() bool { return c.Connections.Load() == 0 }, time.Minute, time.Millisecond)
}

func TestPartitionIsRetriedWhole(t *testing.T) {
	t.Parallel()
	types := &cluster{}
	key := types.NewClass("Key", "i", 0, "j", 0)
	// The first pages are in scratch by the time of the fault.
	rows, rowEntries := randomRows(12, 30_000)
	var cells [][]float64
	var cellEntries [][]byte
	for i := range 12 {
		cells, cellEntries = append(cells, []float64{float64(i + 1)}), append(cellEntries, entry(key.New(i, 0), i+1))
	}
	for _, fault := range []reply{{Drop: true}, {Status: 1, Message: "Remote node has left topology"}, {Status: 10}, {Status: 1011}} {
		for i, entries := range [][][]byte{rowEntries, cellEntries} {
			var struck atomic.Bool
			c := with(&cluster{Types: types.Types, Tamper: func(r request, reply *reply) {
				if r.Op == ignitetest.NextPage && r.Partition == 1 && r.Page == 2 && !struck.Swap(true) {
					*reply = fault
				}
			}}, 2, entries...).Start(t)
			requireRows(t, [][][]float64{rows, cells}[i], c.URL("c?page-size=2"))
			assert.Len(t, c.Requests(ignitetest.Scan), 4)
			requireAllClosed(t, c)
		}
	}
}

func TestLastingFaultEndsTheScan(t *testing.T) {
	t.Parallel()
	c := with(&cluster{Tamper: func(r request, reply *reply) {
		if r.Op == ignitetest.Scan && r.Partition == 1 {
			reply.Status, reply.Message = 1, "50000: class org.apache.ignite.IgniteException: partition is lost\n"+strings.Repeat("at x\n", 1000)
		}
	}}, 2, entry(0, 1), entry(1, 2)).Start(t)
	_, err := read(t, c.URL("c"))
	require.ErrorContains(t, err, `the scan of partition 1 failed 4 times: the server refused with status 1: "partition is lost`)
	assert.Regexp(t, `\A.{1,400}\z`, err.Error())
}

func TestPartitionsComeFromTheirOwners(t *testing.T) {
	want, entries := randomRows(20, 2)
	c := with(&cluster{}, 6, entries...).Start(t, "127.0.0.1", "127.0.0.1", "127.0.0.1")
	both := "ignite://" + c.Addresses[0] + "," + c.Addresses[1] + "/c"
	requireRows(t, want, both)
	for _, r := range c.Requests(ignitetest.Scan)[1:] {
		assert.Equal(t, []int{0, 1, 0}[r.Partition%3], r.Node)
	}
	for _, r := range c.Requests(ignitetest.Handshake) {
		assert.NotEqual(t, 2, r.Node, "it was only advertised")
	}
	// A node stops during a scan, and is still down at the next.
	_, err := scan(t.Context(), all.Opener{}, both, func(formats.Batch) error {
		c.Stop(0)
		return nil
	})
	require.NoError(t, err)
	requireRows(t, want, both)
}

func TestConfinedOpener(t *testing.T) {
	_, entries := randomRows(8, 2)
	c, foreign := with(&cluster{}, 4, entries...).Start(t, "127.0.0.1", "127.0.0.1"), with(&cluster{}, 4, entries...).Start(t)
	scanWith := func(url string, allowed ...string) error {
		_, err := scan(t.Context(), all.Opener{Files: storage.Local, IgniteNodes: strings.Join(allowed, ",")}, url, func(formats.Batch) error { return nil })
		return err
	}
	require.ErrorContains(t, scanWith(c.URL("c")), "give it --ignite "+c.Addresses[0])
	require.ErrorContains(t, scanWith(c.URL("c"), c.Addresses[1]), "give it --ignite")
	assert.Zero(t, c.Accepted.Load())
	require.NoError(t, scanWith("ignite://"+foreign.Addresses[0]+","+c.Addresses[0]+"/c", c.Addresses...))
	assert.Zero(t, foreign.Accepted.Load())
	for _, r := range c.Requests(ignitetest.Scan)[1:] {
		assert.Equal(t, r.Partition%2, r.Node)
	}
	require.NoError(t, scanWith(c.URL("c"), foreign.Addresses[0], c.Addresses[0]))
	assert.Empty(t, foreign.Requests(ignitetest.Scan))
	requireAllClosed(t, foreign)
}

func TestSilentLossesAndRepeats(t *testing.T) {
	types := &cluster{}
	key := types.NewClass("Key", "i", 0, "j", 0)
	rows := [][]byte{entry(0, 1), entry(1, 1), entry(2, 1)}
	cells := [][]byte{entry(key.New(0, 0), 1), entry(key.New(0, 1), 1), entry(key.New(1, 1), 1)}
	for want, one := range map[string]struct{ entries, instead [][]byte }{
		"row 1 is missing from the scan":              {rows, nil},
		"row 1 came twice":                            {rows, [][]byte{rows[1], rows[1]}},
		"some rows are missing and others came twice": {rows, rows[:1]},
		"it has 3 entries, but a scan gave 5":         {rows, rows},
		"a scan gives more than its 3 entries":        {rows, slices.Repeat(rows, 2)},
		"it has 3 entries, but a scan gave 2":         {cells, nil},
	} {
		c := with(&cluster{Types: types.Types, Tamper: func(r request, reply *reply) {
			if r.Op == ignitetest.Scan && r.Partition == 1 {
				reply.Body = slices.Concat(make([]byte, 8), []byte{byte(len(one.instead)), 0, 0, 0}, slices.Concat(one.instead...), []byte{0})
			}
		}}, 3, one.entries...).Start(t)
		requireError(t, want, c.URL("c"))
	}
}

func TestHostileReplies(t *testing.T) {
	huge := []byte{255, 255, 255, 127}
	for want, one := range map[string]struct {
		op    int
		reply reply
	}{
		"it claims 2147483647 bytes":                   {ignitetest.Count, reply{Raw: huge}},
		"it claims -1 bytes":                           {ignitetest.Scan, reply{Raw: []byte{255, 255, 255, 255}}},
		"an entry has 2.0 GiB, and the limit is 32":    {ignitetest.Scan, reply{Raw: huge}},
		"has 2.0 GiB, and the limit is 8.0 MiB: lower": {ignitetest.NextPage, reply{Raw: huge}},
		"it answers request 0":                         {ignitetest.Count, reply{Raw: append([]byte{8}, make([]byte, 11)...)}},
		"holds none and is not the last":               {ignitetest.NextPage, reply{Body: []byte{0, 0, 0, 0, 1}}},
		"it counts 2147483647 items":                   {ignitetest.NodePartitions, reply{Body: huge}},
		"and the limit is 2^62":                        {ignitetest.Count, reply{Body: binary.LittleEndian.AppendUint64(nil, 1<<63-1)}},
		"but a scan gave 3":                            {ignitetest.Count, reply{Body: binary.LittleEndian.AppendUint64(nil, 1<<62)}},
		"does not answer as an Ignite 2 node does":     {ignitetest.Handshake, reply{Raw: []byte("HTTP/1.1 400 Bad Request\r\n")}},
		"status 1012":                                  {ignitetest.NextPage, reply{Status: 1012}},
	} {
		c := with(&cluster{Tamper: func(r request, reply *reply) {
			if r.Op == one.op {
				*reply = one.reply
			}
		}}, 1, entry(0, 1), entry(1, 1), entry(2, 1)).Start(t)
		requireError(t, want, c.URL("c?page-size=2"))
		requireAllClosed(t, c)
	}
}

func TestDeadlines(t *testing.T) {
	for _, op := range []int{ignitetest.Handshake, ignitetest.Count} {
		c := with(&cluster{Tamper: func(r request, _ *reply) {
			if r.Op == op {
				<-t.Context().Done()
			}
		}}, 1).Start(t)
		requireError(t, "no answer came in 50ms", c.URL("c?timeout=50ms"))
	}
}

func TestCursorIsClosedOnCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, entries := randomRows(10, 2)
	c := with(&cluster{Tamper: func(r request, reply *reply) {
		if r.Op == ignitetest.NextPage {
			// The node goes back to reading, and so sees the client hang up.
			reply.Raw = []byte{}
			cancel()
		}
	}}, 1, entries...).Start(t)
	_, err := scan(ctx, all.Opener{}, c.URL("c?page-size=2&timeout=1h"), nil)
	require.ErrorIs(t, err, context.Canceled)
	requireAllClosed(t, c)
}

// FuzzCache serves any page, and any description of a type, to a source.
func FuzzCache(f *testing.F) {
	type served struct{ page, described []byte }
	var now atomic.Pointer[served]
	c := with(&cluster{Tamper: func(r request, answer *reply) {
		switch r.Op {
		case ignitetest.Scan:
			answer.Body = now.Load().page
		case ignitetest.BinaryType:
			answer.Body = now.Load().described
		case ignitetest.NextPage:
			*answer = reply{Status: 2}
		}
	}}, 1, make([][]byte, 3)...).Start(f)
	queries := []string{"", "?field=features", "?columns=1,3-", "?key=id&partition=0", "?key=col,row&cols=2", "?field=inner.features&cols=2"}
	for _, exchanges := range ignitetest.Recorded(f, "1[0-256]") {
		for i, e := range exchanges[2:] {
			f.Add(exchanges[1].Body(), e.Body(), uint8(i))
		}
	}
	f.Fuzz(func(t *testing.T, page, described []byte, query uint8) {
		now.Store(&served{page, described})
		var m texttest.Matrix
		if info, err := scan(t.Context(), all.Opener{}, c.URL("c"+queries[int(query)%len(queries)]), m.Add); err == nil {
			for _, cell := range m.Cells {
				require.True(t, cell.Row >= 0 && cell.Row < info.Rows && cell.Col >= 0 && cell.Col < info.Cols)
			}
		}
	})
}
