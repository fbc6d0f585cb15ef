package gossip

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/mapmm/mapmm/cluster/internal/wire"
)

const (
	packetCall = wire.Endpoint[packet, wire.None]("/gossip/packet")
	streamCall = wire.Upgrade("/gossip/stream")

	// packetLife is how long a packet is worth delivering.
	packetLife = 2 * time.Second
)

type packet struct {
	// From is where the sender listens, which its connection does not show.
	From string
	Data []byte
}

// transport is a memberlist.Transport on calls.
type transport struct {
	address netip.AddrPort
	client  *wire.Client
	packets chan *memberlist.Packet
	streams chan net.Conn

	ctx     context.Context
	cancel  context.CancelFunc
	sending sync.RWMutex // Shared by the packets under way.
}

func newTransport(address netip.AddrPort, server *wire.Server, client *wire.Client) *transport {
	t := &transport{address: address, client: client, packets: make(chan *memberlist.Packet, 256), streams: make(chan net.Conn)}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	packetCall.Handle(server, func(_ context.Context, p packet) (wire.None, error) {
		from, err := netip.ParseAddrPort(p.From)
		if err == nil && len(p.Data) > 0 {
			select {
			case t.packets <- &memberlist.Packet{Buf: p.Data, From: net.TCPAddrFromAddrPort(from), Timestamp: time.Now()}:
			default: // The protocol expects to lose packets.
			}
		}
		return wire.None{}, err
	})
	streamCall.Handle(server, func(_ context.Context, _ string, accept func() (net.Conn, error)) {
		if conn, err := accept(); err == nil {
			select {
			case t.streams <- conn:
			case <-t.ctx.Done():
				_ = conn.Close()
			}
		}
	})
	return t
}

func (t *transport) send(ctx context.Context, data []byte, address string) error {
	ctx, cancel := context.WithTimeout(ctx, packetLife)
	defer cancel()
	_, err := packetCall.Call(ctx, wire.Peer{Client: t.client, Address: address}, packet{t.address.String(), data})
	return err
}

func (t *transport) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return t.address.Addr().AsSlice(), int(t.address.Port()), nil
}

func (t *transport) WriteTo(data []byte, address string) (time.Time, error) {
	if t.sending.TryRLock() {
		go func(data []byte) {
			defer t.sending.RUnlock()
			_ = t.send(t.ctx, data, address)
		}(append([]byte(nil), data...))
	}
	return time.Now(), nil
}

func (t *transport) DialTimeout(address string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(t.ctx, timeout)
	defer cancel()
	return streamCall.Dial(ctx, wire.Peer{Client: t.client, Address: address}, "")
}

func (t *transport) PacketCh() <-chan *memberlist.Packet { return t.packets }

func (t *transport) StreamCh() <-chan net.Conn { return t.streams }

// Shutdown lets the last packets, which say that this worker has left, arrive.
func (t *transport) Shutdown() error {
	t.sending.Lock()
	defer t.sending.Unlock()
	t.cancel()
	return nil
}
