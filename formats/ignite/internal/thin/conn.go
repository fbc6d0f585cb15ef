// Package thin owns the thin-client protocol of Apache Ignite 2, as far as a
// reader needs it. It trusts no length in a reply.
package thin

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"time"
)

var le = binary.LittleEndian

// The operations.
const (
	opClose          = 0
	opCount          = 1020
	opNodePartitions = 1100
	opPartitionMap   = 1101
	opScan           = 2000
	opNextPage       = 2001
	opBinaryType     = 3002
)

// maxReply bounds every reply but a page. A map of 65,000 partitions takes a quarter of it.
const maxReply = 1 << 20

// Config is how to connect.
type Config struct {
	// Both are left out if User is empty.
	User, Password string
	// TLS is nil for a plain connection.
	TLS *tls.Config
	// ConnectTimeout bounds each step of Dial, and ReplyTimeout each later request.
	ConnectTimeout, ReplyTimeout time.Duration
}

// Conn is a connection that makes one request at a time.
type Conn struct {
	// Node is the id of the other end. It is zero before version 1.4.
	Node NodeID

	link     net.Conn
	config   Config
	version  version
	requests int64
	// broken says that a request was cut off, so that no reply can be matched any more.
	broken bool

	types     map[int32]*Type
	typeBytes int
}

// Close ends the connection, which frees its cursors on the server.
func (c *Conn) Close() { _ = c.link.Close() }

// Room returns the storage for a reply of some size, or refuses that size.
type Room func(size int) ([]byte, error)

func smallRoom(size int) ([]byte, error) {
	if size > maxReply {
		return nil, malformed("it claims %d bytes", size)
	}
	return make([]byte, size), nil
}

// exchange sends a message and returns the reply, both without their lengths.
func (c *Conn) exchange(ctx context.Context, timeout time.Duration, message []byte, room Room) (reply []byte, err error) {
	stop := context.AfterFunc(ctx, c.Close)
	defer func() {
		if !stop() {
			err = ctx.Err()
		}
		c.broken = c.broken || err != nil
	}()
	var length [4]byte
	_ = c.link.SetDeadline(time.Now().Add(timeout))
	if _, err = c.link.Write(append(appendInt(nil, int32(len(message))), message...)); err == nil {
		_, err = io.ReadFull(c.link, length[:])
	}
	if err != nil {
		return nil, linkError{err, timeout}
	}
	size := int32(le.Uint32(length[:]))
	if size <= 0 {
		return nil, malformed("it claims %d bytes", size)
	}
	if reply, err = room(int(size)); err != nil {
		return nil, err
	}
	// Waiting for room is not the server's delay.
	_ = c.link.SetDeadline(time.Now().Add(timeout))
	if _, err = io.ReadFull(c.link, reply); err != nil {
		return nil, linkError{err, timeout}
	}
	return reply, nil
}

// call makes a request, and returns the body of its reply.
func (c *Conn) call(ctx context.Context, op uint16, body []byte, room Room) (*reader, error) {
	const failed, topologyChanged = 1, 2
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c.requests++
	reply, err := c.exchange(ctx, c.config.ReplyTimeout, append(appendLong(le.AppendUint16(nil, op), c.requests), body...), room)
	if err != nil {
		return nil, err
	}
	r := &reader{data: reply}
	if id := r.int64(); id != c.requests {
		c.broken = true
		return nil, malformed("it answers request %d, not %d", id, c.requests)
	}
	refused, status := false, int32(0)
	if c.version.minor < 4 {
		status = r.int32()
		refused = status != 0
	} else {
		flags := r.uint16()
		if flags&topologyChanged != 0 {
			r.take(12)
		}
		if refused = flags&failed != 0; refused {
			status = r.int32()
		}
	}
	if refused && r.err == nil {
		return nil, c.refusal(status, r.text())
	}
	return r, r.err
}

func appendInt(dst []byte, n int32) []byte  { return le.AppendUint32(dst, uint32(n)) }
func appendLong(dst []byte, n int64) []byte { return le.AppendUint64(dst, uint64(n)) }

func appendText(dst []byte, text string) []byte {
	return append(appendInt(append(dst, byte(codeString)), int32(len(text))), text...)
}

// version is one of the protocol.
type version struct{ major, minor, patch uint16 }

func (v version) String() string { return fmt.Sprintf("%d.%d.%d", v.major, v.minor, v.patch) }
