package thin

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
)

var newest = version{1, 7, 0}

// These are in the error for a peer that took the connection, and then gave no handshake.
var (
	ErrSilent = errors.New("it does not answer as an Ignite 2 node does")
	ErrNoTLS  = errors.New("it does not answer in TLS")
)

// Dial connects to host:port in the newest version that both ends know.
func Dial(ctx context.Context, address string, config Config) (*Conn, error) {
	for offer := newest; ; {
		link, err := connect(ctx, address, config)
		if err != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
		c := &Conn{link: link, config: config, version: offer}
		if offer, err = c.handshake(ctx); err == nil && offer == c.version {
			return c, nil
		}
		if c.Close(); err != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
	}
}

func connect(ctx context.Context, address string, config Config) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, config.ConnectTimeout)
	defer cancel()
	link, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, linkError{err, config.ConnectTimeout}
	}
	if config.TLS == nil {
		return link, nil
	}
	settings := config.TLS.Clone()
	settings.ServerName, _, _ = net.SplitHostPort(address)
	secure := tls.Client(link, settings)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = link.Close()
		if _, distrusted := errors.AsType[*tls.CertificateVerificationError](err); distrusted {
			return nil, err
		}
		return nil, fmt.Errorf("%w: %w", ErrNoTLS, linkError{err, config.ConnectTimeout})
	}
	return secure, nil
}

// handshake returns the version to go on in: c's own, or an older one that takes a new connection.
func (c *Conn) handshake(ctx context.Context) (version, error) {
	const handshake, thinClient = 1, 2
	v := c.version
	message := append(le.AppendUint16(le.AppendUint16(le.AppendUint16([]byte{handshake}, v.major), v.minor), v.patch), thinClient)
	if v.minor >= 7 {
		// No features: some would change the layout of replies.
		message = appendInt(append(message, byte(codeBytes)), 0)
	}
	if v.minor >= 1 && c.config.User != "" {
		message = appendText(appendText(message, c.config.User), c.config.Password)
	}
	reply, err := c.exchange(ctx, c.config.ConnectTimeout, message, smallRoom)
	if err != nil {
		return v, fmt.Errorf("%w: %w", ErrSilent, err)
	}
	r := &reader{data: reply}
	if r.byte() == 1 {
		if v.minor >= 7 {
			r.expect(codeBytes)
			r.take(r.count(1))
		}
		if v.minor >= 4 {
			c.Node = r.node()
		}
		return v, r.err
	}
	named, why, status := version{r.uint16(), r.uint16(), r.uint16()}, r.text(), int32(0)
	if r.left() >= 4 {
		status = r.int32()
	}
	switch {
	case r.err != nil:
		return v, fmt.Errorf("%w: %w", ErrSilent, r.err)
	case status == StatusLogin || named == version{}:
		return v, c.refusal(cmp.Or(status, StatusLogin), why)
	case named.major == 1 && named.minor < v.minor:
		return named, nil
	}
	return v, fmt.Errorf("it speaks version %s of the protocol, and refuses %s: %w", named, v, c.refusal(status, why))
}
