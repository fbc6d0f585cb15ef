package ignitetest

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
)

// Exchange is a request and a real server's reply, with their lengths. Reply is nil if that hung up.
type Exchange struct {
	Request, Reply []byte
	// Before is the recorder's note of what it asked, and After its own decoding of the reply.
	Before string
	After  []string
}

// Op returns the operation of any exchange but a handshake.
func (e Exchange) Op() int { return int(le.Uint16(e.Request[4:])) }

// Body returns that of a successful reply in version 1.4 or later.
func (e Exchange) Body() []byte {
	if e.Reply[12]&2 != 0 {
		return e.Reply[26:]
	}
	return e.Reply[14:]
}

// Recorded returns the connections in the transcripts whose names start as a pattern says.
func Recorded(t testing.TB, pattern string) (connections [][]Exchange) {
	paths, err := filepath.Glob(testenv.Shared(t, "ignite", "transcripts", pattern+"*.hex"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, connection := range strings.Split(string(content), "\nOPEN\n")[1:] {
			connections = append(connections, exchangesIn(t, connection))
		}
	}
	return connections
}

func exchangesIn(t testing.TB, connection string) (all []Exchange) {
	var note string
	for line := range strings.Lines(connection) {
		kind, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		data, err := hex.DecodeString(text)
		switch kind {
		case "#":
			if note = strings.TrimSpace(text); len(all) > 0 {
				all[len(all)-1].After = append(all[len(all)-1].After, note)
			}
		case "C":
			require.NoError(t, err)
			all, note = append(all, Exchange{Request: data, Before: note}), ""
		case "S":
			require.NoError(t, err)
			all[len(all)-1].Reply = data
		}
	}
	return all
}

// Replaying returns a cluster whose cache "c" answers each scan with the page of the
// n-th scan in a transcript, and which describes types as that does.
func Replaying(t testing.TB, transcript string, n int) *Cluster {
	c := &Cluster{Types: map[int32][]byte{}}
	var pages [][]byte
	for _, e := range Recorded(t, transcript)[0][1:] {
		switch e.Op() {
		case Scan:
			pages = append(pages, e.Body())
		case BinaryType:
			c.Types[int32(le.Uint32(e.Request[14:]))] = e.Body()
		}
	}
	c.Caches = map[string]Cache{"c": {make([][]byte, le.Uint32(pages[n][8:]))}}
	c.Tamper = func(r Request, reply *Reply) {
		if r.Op == Scan {
			reply.Body = pages[n]
		}
	}
	return c.Start(t)
}
