// Package ignitetest owns what stands in for Apache Ignite in tests: a small
// server on loopback, and the exchanges that were recorded from a real one.
// It shares no code with the client.
package ignitetest

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// The operations. A handshake has no code of its own.
const (
	Handshake      = -1
	CloseCursor    = 0
	Count          = 1020
	NodePartitions = 1100
	PartitionMap   = 1101
	Scan           = 2000
	NextPage       = 2001
	BinaryType     = 3002
)

// Cache has the entries of each partition, as a page holds them.
type Cache [][][]byte

// Spread deals entries out to partitions in turn, as Ignite does with the keys 0, 1, 2 and so on.
func Spread(partitions int, entries ...[]byte) Cache {
	cache := make(Cache, partitions)
	for i, entry := range entries {
		cache[i%partitions] = append(cache[i%partitions], entry)
	}
	return cache
}

// Request is one that a node has got. Page counts those that its cursor gave before.
type Request struct {
	Node, Op                  int
	Partition, PageSize, Page int
	Local                     bool
}

// Reply is what a node is about to do.
type Reply struct {
	// Body is not sent if there is a Status, and Raw takes the place of all, the length too.
	Body, Raw []byte
	Status    int32
	Message   string
	Drop      bool
}

// Cluster is some nodes, which own the partitions in turn. Its fields are set before Start.
type Cluster struct {
	Caches map[string]Cache
	// Types has the bodies of the replies that describe them.
	Types          map[int32][]byte
	User, Password string
	TLS            *tls.Config
	// Older is by how many minor versions it is behind 1.7.
	Older int
	// Tamper may change or delay a reply.
	Tamper func(Request, *Reply)

	Addresses []string
	// Connections counts those that are open, and Accepted all.
	Connections, Accepted atomic.Int64

	nodes    []node
	mu       sync.Mutex
	requests []Request
}

type node struct {
	id       []byte
	listener net.Listener
	stopped  *atomic.Bool
}

// Start starts a node on each loopback address, or else one.
func (c *Cluster) Start(t testing.TB, hosts ...string) *Cluster {
	if hosts == nil {
		hosts = []string{"127.0.0.1"}
	}
	for _, host := range hosts {
		listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
		require.NoError(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		if c.TLS != nil {
			listener = tls.NewListener(listener, c.TLS)
		}
		c.nodes = append(c.nodes, node{append([]byte{10}, rand.Text()[:16]...), listener, new(atomic.Bool)})
		c.Addresses = append(c.Addresses, listener.Addr().String())
	}
	for i, n := range c.nodes {
		go func() {
			for conn, err := n.listener.Accept(); err == nil; conn, err = n.listener.Accept() {
				c.Accepted.Add(1)
				c.Connections.Add(1)
				go (&session{Cluster: c, node: i, cursors: map[int64]*cursor{}}).serve(conn)
			}
		}()
	}
	return c
}

// Stop makes a node drop each connection at its next request. It keeps its port, which nobody else may then take.
func (c *Cluster) Stop(node int) { c.nodes[node].stopped.Store(true) }

// URL returns that of a cache, with any query, on the first node.
func (c *Cluster) URL(cache string) string { return "ignite://" + c.Addresses[0] + "/" + cache }

// Requests returns those of one operation so far.
func (c *Cluster) Requests(op int) []Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.requests), func(r Request) bool { return r.Op != op })
}

func (s *session) serve(conn net.Conn) {
	defer s.Connections.Add(-1)
	defer conn.Close() //nolint:errcheck // The client sees any failure.
	for first := true; ; first = false {
		var length uint32
		if binary.Read(conn, le, &length) != nil || length < 8 || length > 1<<10 {
			return
		}
		message := make([]byte, length)
		if _, err := io.ReadFull(conn, message); err != nil || s.nodes[s.node].stopped.Load() {
			return
		}
		request, reply := Request{Node: s.node, Op: Handshake}, Reply{}
		if first {
			reply.Body = s.handshake(message)
		} else {
			request.Op = int(le.Uint16(message))
			reply = s.answer(&request, message[10:])
		}
		s.mu.Lock()
		s.requests = append(s.requests, request)
		if s.mu.Unlock(); s.Tamper != nil {
			s.Tamper(request, &reply)
		}
		out := net.Buffers{reply.Raw}
		if reply.Raw == nil {
			out = s.frame(message, first, reply)
		}
		if reply.Drop {
			return
		}
		if _, err := out.WriteTo(conn); err != nil {
			return
		}
	}
}

func (s *session) frame(request []byte, isHandshake bool, reply Reply) net.Buffers {
	var header []byte
	switch {
	case isHandshake:
	case s.minor < 4:
		header = pack(request[2:10], reply.Status)
	case reply.Status != 0:
		header = pack(request[2:10], int16(1), reply.Status)
	default:
		header = pack(request[2:10], int16(0))
	}
	if reply.Status != 0 {
		reply.Body = Value(reply.Message)
	}
	return net.Buffers{pack(int32(len(header)+len(reply.Body)), header), reply.Body}
}
