package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

// bufferSize lets a frame's head and a short payload share one TLS record.
const bufferSize = 16 << 10

// Client keeps connections for calls.
type Client struct {
	transport *http.Transport
	sent      atomic.Int64
}

// Peer is a process to call.
type Peer struct {
	Client  *Client
	Address string
}

// NewClient returns a client that dials its peers, never through a proxy.
func NewClient(settings *tls.Config) *Client {
	c := &Client{}
	c.transport = newTransport(func(ctx context.Context, _, address string) (net.Conn, error) {
		// net/http lets a dial outlive its request.
		ctx, cancel := context.WithTimeout(ctx, Silence)
		defer cancel()
		plain, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return nil, err
		}
		conn := tls.Client(countedConn{plain, &c.sent}, settings)
		if err := conn.HandshakeContext(ctx); err != nil {
			_ = plain.Close()
			return nil, err
		}
		return conn, nil
	})
	return c
}

func newTransport(dial func(ctx context.Context, network, address string) (net.Conn, error)) *http.Transport {
	return &http.Transport{
		DialContext: dial, DisableCompression: true, MaxResponseHeaderBytes: maxHeader,
		MaxIdleConns: 1024, MaxIdleConnsPerHost: 256, IdleConnTimeout: idleTime / 2, ReadBufferSize: bufferSize,
	}
}

// Sent returns the bytes that were written to all connections that the client dialled.
func (c *Client) Sent() int64 { return c.sent.Load() }

// Close closes the connections that are not in use.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

type countedConn struct {
	net.Conn
	written *atomic.Int64
}

func (c countedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.written.Add(int64(n))
	return n, err
}

// explain words a failure of the network. It is Lost unless trying again cannot help.
func (p Peer) explain(ctx context.Context, err error) error {
	if errors.Is(err, errWrongKey) {
		return fmt.Errorf("cannot talk to %s: %w", p.Address, errWrongKey)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return fmt.Errorf("cannot talk to %s: it is not a mapmm worker", p.Address)
	}
	if syscallErr, ok := errors.AsType[*os.SyscallError](err); ok {
		err = syscallErr.Err
	} else if dnsErr, ok := errors.AsType[*net.DNSError](err); ok {
		err = errors.New(dnsErr.Err)
	}
	if errors.Is(context.Cause(ctx), errSilent) || errors.Is(err, context.DeadlineExceeded) {
		err = errSilent
	}
	return Lostf("cannot reach %s: %v", p.Address, err)
}

const (
	maxHeader = 8 << 10
	idleTime  = time.Minute
)
