package s3server

import (
	"io"
	"net"
	"time"
)

// Link leads from a port on loopback to a server, as if from afar.
type Link struct {
	net.Listener
	server string
	delay  time.Duration
	rate   float64
}

// NewLink starts a link that delays all that is sent to the server, and lets each
// connection answer at so many bytes a second. The caller closes it.
func (s *Server) NewLink(delay time.Duration, rate float64) (*Link, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	l := &Link{listener, s.Address, delay, rate}
	go func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			go l.relay(client)
		}
	}()
	return l, nil
}

func (l *Link) relay(client net.Conn) {
	defer client.Close() //nolint:errcheck // Its ends see what goes wrong.
	server, err := net.Dial("tcp", l.server)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(delayed{server, l.delay}, client)
		_ = server.Close()
	}()
	// Copies between sockets stay in the kernel, so the link takes little of the cores.
	const step = 512 << 10
	for err == nil {
		due := time.Now().Add(time.Duration(step / l.rate * float64(time.Second)))
		_, err = io.CopyN(client, server, step)
		time.Sleep(time.Until(due))
	}
}

type delayed struct {
	to    io.Writer
	delay time.Duration
}

func (d delayed) Write(p []byte) (int, error) {
	time.Sleep(d.delay)
	return d.to.Write(p)
}
