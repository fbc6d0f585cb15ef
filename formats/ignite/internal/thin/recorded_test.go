package thin

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/ignitetest"
)

// tape is a connection that gives prepared replies, and keeps what it is sent.
type tape struct {
	net.Conn
	replies, sent bytes.Buffer
}

func (l *tape) Read(p []byte) (int, error)  { return l.replies.Read(p) }
func (l *tape) Write(p []byte) (int, error) { return l.sent.Write(p) }
func (*tape) SetDeadline(time.Time) error   { return nil }
func (*tape) Close() error                  { return nil }

func match(pattern, note string) []string {
	return regexp.MustCompile(pattern).FindStringSubmatch(note)
}

func whole(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}

// replay makes requests from the recorder's notes, and words the replies as that did.
type replay struct {
	*testing.T
	conn *Conn
}

func (p replay) handshake(note string) (said []string, made bool, _ error) {
	m := match(`^handshake (\d+)\.(\d+)\.0( features \d+| credentials \(None, None\))?(?: credentials \('(.*)', '(.*)'\))?$`, note)
	require.NotNil(p, m, note)
	c := p.conn
	c.version, c.config.User, c.config.Password = version{uint16(whole(m[1])), uint16(whole(m[2])), 0}, m[4], m[5]
	if m[1] != "1" || m[3] != "" || c.version.minor > newest.minor {
		return nil, false, nil
	}
	next, err := c.handshake(p.Context())
	require.Equal(p, c.version, next)
	if err == nil && c.version.minor >= 4 {
		said = append(said, "node "+uuid(c.Node))
	}
	return said, true, err
}

func uuid(id NodeID) string {
	slices.Reverse(id[:8])
	slices.Reverse(id[8:])
	return fmt.Sprintf("t10:%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

func (p replay) request(note string) (said []string, made bool, err error) {
	ctx, c := p.Context(), p.conn
	if m := match(`^scan "(.*)" \(id .*\) flags 0 page (\S+) partition (\S+) local (.)$`, note); m != nil {
		name := strings.ReplaceAll(m[1], `\ud83d\ude00`, "😀")
		name, err = strconv.Unquote(`"` + name + `"`)
		require.NoError(p, err)
		cursor, page, err := c.openCursor(ctx, Query{CacheNamed(name), int32(whole(m[2])), int32(whole(m[3])), m[4] == "1"}, smallRoom)
		return append(p.page(page), fmt.Sprint("cursor ", cursor)), true, err
	}
	m := match(`^(next page of cursor|close cursor|size of|partition map of|node partitions of|get binary type) (?:\[\(')?([\w-]+)(?:', \S+\)\])?$`, note)
	if m == nil {
		return nil, false, nil
	}
	var owners []Owner
	switch m[1] {
	case "next page of cursor":
		page, err := c.nextPage(ctx, whole(m[2]), smallRoom)
		return p.page(page), true, err
	case "close cursor":
		return []string{"closed"}, true, c.closeCursor(ctx, whole(m[2]))
	case "size of":
		n, err := c.Count(ctx, CacheNamed(m[2]))
		return []string{fmt.Sprint("size ", n)}, true, err
	case "get binary type":
		t, err := c.askType(ctx, int32(whole(m[2])))
		if err != nil {
			require.ErrorContains(p, err, "does not know the type")
			return []string{"no such type"}, true, nil
		}
		var fields []string
		for _, f := range t.Fields {
			fields = append(fields, fmt.Sprintf("('%s', %d, %d)", f.Name, f.code, f.id))
		}
		return []string{"type " + t.Name + " ", "(name,code,id) [" + strings.Join(fields, ", ") + "]"}, true, nil
	case "partition map of":
		owners, err = c.OwnersByID(ctx, CacheNamed(m[2]))
	default:
		owners, err = c.OwnersByHost(ctx, CacheNamed(m[2]))
	}
	return wordOwners(owners), true, err
}

func wordOwners(owners []Owner) []string {
	if owners == nil {
		return []string{"owners []|0 groups"}
	}
	var said []string
	for _, o := range owners {
		who, list := "'"+uuid(o.Node)+"'", strings.ReplaceAll(fmt.Sprint(o.Partitions), " ", ", ")
		if o.Hosts != nil {
			who = "['" + strings.Join(o.Hosts, "', '") + "']"
		}
		if len(o.Partitions) > 100 {
			list = fmt.Sprintf("'%d partitions'", len(o.Partitions))
		}
		said = append(said, who+", "+list)
	}
	return said
}

// page words the count, and the entries that are short rows.
func (p replay) page(r *reader) (said []string) {
	if r == nil {
		return nil
	}
	var count int
	more, err := readPage(r, func(e Entry) error {
		if count++; e.Value.code.element() == codeDouble {
			if row := numbersOf(p.T, e.Value); len(row) == 3 {
				key, _ := e.Key.Whole()
				said = append(said, fmt.Sprintf("t3:%d -> t17:[%.1f, %.1f, %.1f]", key, row[0], row[1], row[2]))
			}
		}
		return nil
	})
	require.NoError(p, err)
	return append(said, fmt.Sprintf("%d rows, more=%s", count, map[bool]string{true: "True", false: "False"}[more]))
}

func numbersOf(t *testing.T, v Value) []float64 {
	if v.IsNumber() {
		x, err := v.Number()
		require.NoError(t, err)
		return []float64{x}
	}
	list, err := v.List()
	require.NoError(t, err)
	numbers := make([]float64, list.Len)
	_, err = list.Read(numbers, -7)
	require.NoError(t, err)
	return numbers
}

func (p replay) check(said []string, err error, e ignitetest.Exchange) {
	noted := strings.Join(e.After, "\n")
	switch refused := match(`(?m)-> error (\d+)|refused: .*status ?(\d*)`, noted); {
	case e.Reply == nil:
		require.True(p, IsTransient(err), err)
	case refused != nil && refused[1]+refused[2] == "":
		require.EqualValues(p, StatusLogin, StatusOf(err))
	case refused != nil:
		require.EqualValues(p, whole(refused[1]+refused[2]), StatusOf(err))
	default:
		require.NoError(p, err, e.Before)
		for _, text := range said {
			require.Regexp(p, strings.ReplaceAll(regexp.QuoteMeta(text), `\|`, "|"), noted)
		}
	}
}

func TestRecordedExchanges(t *testing.T) {
	var compared int
	var others []string
	for _, exchanges := range slices.Concat(ignitetest.Recorded(t, "[01]"), ignitetest.Recorded(t, "2[01]")) {
		link := &tape{}
		p := replay{t, &Conn{link: link}}
		for _, e := range exchanges {
			link.sent.Reset()
			link.replies.Reset()
			link.replies.Write(e.Reply)
			ask := p.request
			if strings.HasPrefix(e.Before, "handshake") {
				ask, p.conn.requests = p.handshake, 0
			}
			said, made, err := ask(e.Before)
			if !made {
				if others = append(others, e.Before); !strings.HasPrefix(e.Before, "handshake") {
					p.conn.requests++
				}
				continue
			}
			require.Equal(t, e.Request, link.sent.Bytes(), e.Before)
			p.check(said, err, e)
			compared++
		}
	}
	t.Logf("%d exchanges were compared; this client never sends %q", compared, others)
	for _, note := range others {
		assert.Regexp(t, `^(handshake (1\.99|0\.9|2\.0)|handshake .*(features|None)|unknown opcode|cache names|node endpoints|scan .* flags 1|partition map of .*\), \()`, note)
	}
}

func TestNewerServerIsNotFollowed(t *testing.T) {
	link := &tape{}
	link.replies.Write(ignitetest.Recorded(t, "02")[0][0].Reply)
	_, err := (&Conn{link: link, version: newest}).handshake(t.Context())
	require.ErrorContains(t, err, "it speaks version 1.7.1 of the protocol")
}

func TestScanSendsWhatTheOfficialClientSent(t *testing.T) {
	link, want := &tape{}, []byte(nil)
	for _, e := range ignitetest.Recorded(t, "22")[0][1:] {
		link.replies.Write(e.Reply)
		want = append(want, e.Request...)
	}
	c, picker := &Conn{link: link, version: newest}, Picker{Names: []string{"label"}}
	var got []float64
	require.NoError(t, c.Scan(t.Context(), Query{CacheNamed("rows"), 4, AllPartitions, false}, smallRoom, func(e Entry) error {
		got = append(got, numbersOf(t, e.Key)...)
		return nil
	}))
	require.NoError(t, c.Scan(t.Context(), Query{CacheNamed("objects"), 100, AllPartitions, false}, smallRoom, func(e Entry) error {
		o, places, err := picker.Pick(t.Context(), c, e.Value)
		require.NoError(t, err)
		label, err := o.Field(places[0])
		got = append(got, numbersOf(t, label)...)
		return err
	}))
	assert.Equal(t, []float64{0, 8, 1, 9, 2, 3, 4, 5, 6, 7, 0, 10, 20}, got)
	assert.Equal(t, want, link.sent.Bytes())
}

// recordedValues returns those of a transcript's first scan by key, and a connection that knows its types.
func recordedValues(t *testing.T, transcript string) (map[int64]Value, *Conn) {
	exchanges, link := ignitetest.Recorded(t, transcript)[0], &tape{}
	values, c := map[int64]Value{}, &Conn{link: link, version: newest, requests: 1}
	_, err := readPage(&reader{data: exchanges[1].Body()[8:]}, func(e Entry) error {
		key, err := e.Key.Whole()
		values[key] = e.Value
		return err
	})
	require.NoError(t, err)
	for _, e := range exchanges[2:] {
		link.replies.Write(e.Reply)
		_, err := c.askType(t.Context(), int32(le.Uint32(e.Request[14:])))
		require.NoError(t, err)
	}
	return values, c
}

func TestRecordedTypes(t *testing.T) {
	want := map[int64][]float64{
		0: {-2}, 1: {-300}, 2: {123456789}, 3: {-1234567890123}, 4: {1.5}, 5: {-2.25}, 7: {1}, 11: {1, -1}, 12: {1, -1}, 13: {1, -1}, 14: {1, -1},
		15: {1.5, -0.25}, 16: {1.5, math.NaN(), math.Inf(-1), math.Copysign(0, -1)}, 18: {1, 0}, 23: {1, 2},
		27: {-123.45}, 28: {128}, 29: {1000}, 30: {0}, 31: {1.5, -7}, 36: {}, 38: {1, -7},
	}
	values, _ := recordedValues(t, "09")
	require.Len(t, values, 44)
	for key, v := range values {
		if numbers, ok := want[key]; ok {
			assert.Equal(t, fmt.Sprint(numbers), fmt.Sprint(numbersOf(t, v)), key)
			continue
		}
		list, err := v.List()
		if err == nil {
			_, err = list.Read(make([]float64, list.Len), 0)
		}
		require.ErrorContains(t, err, "expected a", key)
		assert.False(t, v.IsNumber(), key)
	}
}

func follow(ctx context.Context, c *Conn, v Value, path string) (Value, error) {
	for name := range strings.SplitSeq(path, ".") {
		o, places, err := (&Picker{Names: []string{name}}).Pick(ctx, c, v)
		if err == nil {
			v, err = o.Field(places[0])
		}
		if err != nil {
			return Null, err
		}
	}
	return v, nil
}

func TestRecordedObjects(t *testing.T) {
	for _, transcript := range []string{"12", "13"} {
		values, c := recordedValues(t, transcript)
		for _, field := range []struct {
			key  int64
			path string
			want []float64
		}{
			{1, "inner.features", []float64{1, 2}}, {2, "b", []float64{4, 5}}, {2, "q.features", []float64{1, 2}}, {2, "Q.LABEL", []float64{3}},
			{3, "label", []float64{1}}, {6, "x", []float64{2.5}}, {7, "missing", nil}, {9, "features", nil}, {10, "a", []float64{1}},
			{10, "c", nil}, {11, "a", []float64{10}}, {11, "b", nil}, {11, "c", []float64{30}}, {12, "child.b", []float64{2}},
		} {
			v, err := follow(t.Context(), c, values[field.key], field.path)
			require.NoError(t, err, field)
			if assert.Equal(t, field.want == nil, v.IsNull(), field); !v.IsNull() {
				assert.Equal(t, field.want, numbersOf(t, v), field)
			}
		}
		for _, key := range []int64{4, 5, 8, 13} {
			_, err := follow(t.Context(), c, values[key], "x")
			require.Error(t, err, key)
		}
	}
}

func TestCancelBetweenPagesClosesTheCursor(t *testing.T) {
	link, want := &tape{}, []byte(nil)
	for _, e := range ignitetest.Recorded(t, "06")[0][1:3] {
		link.replies.Write(e.Reply)
		want = append(want, e.Request...)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := (&Conn{link: link, version: newest}).Scan(ctx, Query{CacheNamed("rows"), 3, AllPartitions, false}, smallRoom, func(Entry) error {
		cancel()
		return nil
	})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, want, link.sent.Bytes())
}
