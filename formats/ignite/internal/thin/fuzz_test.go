package thin

import (
	"bytes"
	"context"
	"runtime/metrics"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/ignitetest"
)

// answering returns a connection that gives replies with these bodies.
func answering(bodies ...[]byte) *Conn {
	link := &tape{}
	for i, body := range bodies {
		link.replies.Write(slices.Concat(appendLong(appendInt(nil, int32(10+len(body))), int64(i+1)), []byte{0, 0}, body))
	}
	return &Conn{link: link, version: newest}
}

// explore decodes a value in every way, and its fields too.
func explore(ctx context.Context, c *Conn, v Value, depth int) {
	_, _ = v.Whole()
	if list, err := v.List(); err == nil {
		_, _ = list.Read(make([]float64, list.Len), 0)
	}
	o, err := v.Object()
	if err != nil || depth == 2 {
		return
	}
	if t, err := c.TypeOf(ctx, &o); err == nil && len(t.Fields) > 0 {
		if o, places, err := (&Picker{Names: []string{t.Fields[0].Name}}).Pick(ctx, c, v); err == nil {
			_, _ = o.Field(places[0])
		}
	}
	for place := range min(o.Len(), 5) {
		field, _ := o.Field(int32(place))
		explore(ctx, c, field, depth+1)
	}
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func FuzzReplies(f *testing.F) {
	for _, exchanges := range slices.Concat(ignitetest.Recorded(f, "0[389]"), ignitetest.Recorded(f, "1[0-35-7]")) {
		f.Add(exchanges[0].Reply, exchanges[0].Reply[4:])
		for _, e := range exchanges[1:] {
			if len(e.Reply) < 2<<10 {
				f.Add(exchanges[1].Body(), e.Body())
			}
		}
	}
	f.Fuzz(func(t *testing.T, page, other []byte) {
		ctx, before := t.Context(), allocated()
		for _, v := range []version{{1, 0, 0}, newest} {
			link := &tape{}
			link.replies.Write(page)
			c := &Conn{link: link, version: v}
			_, _ = c.handshake(ctx)
			_, _ = c.Count(ctx, 1)
		}
		_, _ = answering(other).OwnersByID(ctx, CacheNamed("rows"))
		_, _ = answering(other).OwnersByHost(ctx, 1)
		c := answering(page, other, other, other)
		_ = c.Scan(ctx, Query{}, smallRoom, func(e Entry) error {
			explore(ctx, c, e.Key, 0)
			explore(ctx, c, e.Value, 0)
			return nil
		})
		require.Less(t, allocated()-before, uint64(8*maxReply+(1<<10)*(len(page)+len(other))))
	})
}

func TestMalformedValues(t *testing.T) {
	nested := append(bytes.Repeat([]byte{24, 1, 0, 0, 0, 1}, 1000), 101)
	for want, value := range map[string][]byte{
		"nested over 32 deep":        nested,
		"references form a cycle":    {102, 0, 0, 0, 0},
		"lies outside":               {102, 255, 255, 255, 127},
		"lies outside what holds it": {27, 1, 0, 0, 0, 101, 1, 0, 0, 0},
		"counts 2147483647 items":    {17, 255, 255, 255, 127},
		"counts -1 items":            {9, 255, 255, 255, 255},
		"unknown type code 35":       {35},
		"shorter than its header":    append([]byte{103}, make([]byte, 23)...),
	} {
		r := reader{data: value}
		r.value()
		require.ErrorContains(t, r.err, want)
	}
}

func TestWrapperOffsetIsHonoured(t *testing.T) {
	r := reader{data: []byte{27, 3, 0, 0, 0, 101, 1, 5, 1, 0, 0, 0}}
	require.Equal(t, []float64{5}, numbersOf(t, r.value()))
}
