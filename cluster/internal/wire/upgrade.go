package wire

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// Upgrade is the path of a request that turns its connection into a raw stream.
// The request carries one word.
type Upgrade string

const wordHeader = "Mapmm-For"

// Handle serves an upgrade. The handler may wait as long as it likes, and calls
// accept if it wants the connection, which is then its own.
func (u Upgrade) Handle(s *Server, handler func(ctx context.Context, word string, accept func() (net.Conn, error))) {
	s.mux.HandleFunc("POST "+string(u), func(response http.ResponseWriter, r *http.Request) {
		handler(r.Context(), r.Header.Get(wordHeader), func() (net.Conn, error) {
			conn, buffered, err := http.NewResponseController(response).Hijack()
			if err != nil {
				return nil, err
			}
			// A failure shows again at the first use.
			_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\n\r\n")
			return bufferedConn{conn, buffered.Reader}, nil
		})
	})
}

// Dial returns the stream, once the peer has accepted it.
func (u Upgrade) Dial(ctx context.Context, peer Peer, word string) (_ net.Conn, err error) {
	r, err := newRequest(ctx, peer, string(u), nil)
	if err != nil {
		return nil, err
	}
	r.Header.Set(wordHeader, word)
	conn, err := peer.Client.transport.DialContext(ctx, "tcp", peer.Address)
	if err != nil {
		return nil, peer.explain(ctx, err)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })
	buffered := bufio.NewReader(conn)
	var response *http.Response
	if err = r.Write(conn); err == nil {
		response, err = http.ReadResponse(buffered, r)
	}
	switch {
	case !stop():
		err = peer.explain(ctx, ctx.Err())
	case err != nil:
		err = peer.explain(ctx, err)
	case response.StatusCode != http.StatusSwitchingProtocols:
		err = peer.refusal(response)
	default:
		return bufferedConn{conn, buffered}, nil
	}
	_ = conn.Close()
	return nil, err
}

// bufferedConn keeps what arrived with the end of the HTTP exchange.
type bufferedConn struct {
	net.Conn
	buffered *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) {
	if c.buffered.Buffered() > 0 {
		return c.buffered.Read(p)
	}
	return c.Conn.Read(p)
}

// Tunnel lets a process call one that only dials out. That one keeps an Upgrade
// waiting, which is accepted whenever another connection is needed.
type Tunnel struct {
	Peer
	offers chan func() (net.Conn, error)
}

// NewTunnel returns the calling end of a tunnel that lasts as long as ctx.
// Messages call the other end name.
func NewTunnel(ctx context.Context, name string) *Tunnel {
	t := &Tunnel{offers: make(chan func() (net.Conn, error))}
	t.Peer = Peer{Address: name, Client: &Client{transport: newTransport(func(context.Context, string, string) (net.Conn, error) {
		select {
		case accept := <-t.offers:
			return accept()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	})}}
	context.AfterFunc(ctx, t.Client.Close)
	return t
}

// Offer is the body of an Upgrade's handler. It reports whether the connection was taken before ctx ended.
func (t *Tunnel) Offer(ctx context.Context, accept func() (net.Conn, error)) bool {
	accepted := make(chan struct{})
	select {
	case t.offers <- func() (net.Conn, error) { defer close(accepted); return accept() }:
		<-accepted
		return true
	case <-ctx.Done():
		return false
	}
}

// Inbox is a net.Listener of connections that were dialled.
type Inbox struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

// NewInbox returns an open inbox.
func NewInbox() *Inbox { return &Inbox{conns: make(chan net.Conn), closed: make(chan struct{})} }

// Put passes a connection on, or closes it if the inbox is closed.
func (in *Inbox) Put(conn net.Conn) {
	select {
	case in.conns <- conn:
	case <-in.closed:
		_ = conn.Close()
	}
}

// Accept implements net.Listener.
func (in *Inbox) Accept() (net.Conn, error) {
	select {
	case conn := <-in.conns:
		return conn, nil
	case <-in.closed:
		return nil, net.ErrClosed
	}
}

// Close implements net.Listener.
func (in *Inbox) Close() error {
	in.once.Do(func() { close(in.closed) })
	return nil
}

// Addr implements net.Listener.
func (*Inbox) Addr() net.Addr { return &net.TCPAddr{} }
