package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type message struct {
	Text   string
	Floats []float64
	Bytes  []byte
	Nested []message
	Table  map[string]int64
}

func FuzzDecode(f *testing.F) {
	valid, err := Encode(message{"a", []float64{1}, []byte{2}, []message{{}}, map[string]int64{"k": -3}})
	require.NoError(f, err)
	for _, seed := range []string{string(valid), "\x95\xa0\xdd\x02\x00\x00\x00", "\x95\xa0\xc0\xc6\x08\x00\x00\x00", strings.Repeat("\x91", 100), "\xdf\xff\xff\xff\xff", "\xd4\x00\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got, err := Decode[message](data)
		runtime.ReadMemStats(&after)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20+1000*len(data)))
		if string(data) == string(valid) {
			require.NoError(t, err)
			assert.Equal(t, map[string]int64{"k": -3}, got.Table)
		}
	})
}

func TestLimitsOfAMessage(t *testing.T) {
	for want, data := range map[string]string{
		"nests deeper than 32":              strings.Repeat("\x91", 33) + "\xc0",
		"a list is longer than the message": "\xdd\x00\x00\x00\x02\xc0",
		"a string is longer":                "\xdb\xff\xff\xff\xffx",
		"too many values":                   "\xdd\x00\x01\x00\x01" + strings.Repeat("\xc0", MaxList+1),
		"bytes follow":                      "\xc0\xc0",
	} {
		require.ErrorContains(t, checkLimits([]byte(data)), want)
	}
	assert.NoError(t, checkLimits([]byte(strings.Repeat("\x91", 32)+"\xc0")))
}

func serve(t *testing.T) (*Server, Peer) {
	settings, err := NewTLS([]byte("secret"))
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, peer := NewServer(slog.New(slog.DiscardHandler)), Peer{NewClient(settings), listener.Addr().String()}
	go server.Serve(tls.NewListener(listener, settings)) //nolint:errcheck // It ends by Close.
	t.Cleanup(server.Close)
	return server, peer
}

const repeat = Endpoint[int, string]("/repeat")

func repeater(_ context.Context, n int, data io.Writer) (string, error) {
	_, _ = io.WriteString(data, strings.Repeat("x", max(n, -n)))
	if n < 0 {
		return "", errors.Join(errors.New("half way"), &Fault{Message: "lost", Lost: true, Culprit: "c"})
	}
	return "done", nil
}

func checkRepeater(t *testing.T, peer Peer) {
	var got []byte
	consume := func(r io.Reader) (err error) {
		got, err = io.ReadAll(r)
		return err
	}
	for _, n := range []int{0, 1, 3*longestWrite + 1} {
		reply, err := repeat.Stream(t.Context(), peer, n, consume)
		require.NoError(t, err)
		assert.Equal(t, "done", reply)
		assert.Len(t, got, n)
	}
	_, err := repeat.Stream(t.Context(), peer, -100_000, consume)
	assert.Equal(t, Fault{Message: "half way\nlost", Lost: true, Culprit: "c"}, FaultOf(err))
	_, err = repeat.Call(t.Context(), peer, 1)
	assert.ErrorContains(t, err, "sent more than was asked for")
}

func TestCallsCarryDataRepliesAndFaults(t *testing.T) {
	server, peer := serve(t)
	repeat.HandleStream(server, repeater)
	checkRepeater(t, peer)
	assert.Positive(t, peer.Client.Sent())
}

func TestATunnelCallsTheOneWhoDialled(t *testing.T) {
	server, peer := serve(t)
	const offer = Upgrade("/offer")
	tunnel := NewTunnel(t.Context(), "dialler")
	offer.Handle(server, func(ctx context.Context, _ string, accept func() (net.Conn, error)) { tunnel.Offer(ctx, accept) })

	back, inbox := NewServer(slog.New(slog.DiscardHandler)), NewInbox()
	repeat.HandleStream(back, repeater)
	go back.Serve(inbox) //nolint:errcheck // It ends by Close.
	defer back.Close()
	go func() {
		for conn, err := offer.Dial(t.Context(), peer, ""); err == nil; conn, err = offer.Dial(t.Context(), peer, "") {
			inbox.Put(conn)
		}
	}()
	checkRepeater(t, tunnel.Peer)
}

func TestASlowCallIsNotASilentOne(t *testing.T) {
	t.Parallel()
	server, peer := serve(t)
	repeat.Handle(server, func(context.Context, int) (string, error) {
		time.Sleep(Silence + pulse)
		return "late", nil
	})
	reply, err := repeat.Call(t.Context(), peer, 0)
	require.NoError(t, err)
	assert.Equal(t, "late", reply)
}
