// Package gossip owns the list of workers, which memberlist keeps. The list is
// only a hint: a driver decides by its own calls who is lost.
package gossip

import (
	"context"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/mapmm/mapmm/cluster/internal/wire"
)

// Member is a worker. No two processes have the same name.
type Member struct{ Name, Address string }

// List is one worker's view of all.
type List struct {
	list      *memberlist.Memberlist
	transport *transport
	log       *slog.Logger

	mu      sync.Mutex
	members map[string]Member
}

// Start makes a list that holds only this worker. It gossips through the
// worker's own server and client, so it needs no port of its own.
func Start(name string, address netip.AddrPort, key []byte, server *wire.Server, client *wire.Client, log *slog.Logger) (_ *List, err error) {
	l := &List{transport: newTransport(address, server, client), log: log, members: map[string]Member{}}
	config := memberlist.DefaultLANConfig()
	config.Name, config.SecretKey, config.Label = name, key, wire.Protocol
	config.Transport, config.DisableTcpPings, config.TCPTimeout = l.transport, true, wire.Silence
	config.Events, config.Logger = events{l}, slog.NewLogLogger(log.Handler(), slog.LevelDebug)
	l.list, err = memberlist.Create(config)
	return l, err
}

// Members returns the workers that seem alive, by name.
func (l *List) Members() []Member {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.SortedFunc(maps.Values(l.members), func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
}

// KeepJoining joins each address of each seed whenever that is not a member,
// until ctx ends. So the order of starting does not matter, and a split heals.
func (l *List) KeepJoining(ctx context.Context, seeds []string) {
	var group sync.WaitGroup
	for _, seed := range seeds {
		group.Go(func() {
			var told string
			for pause := 50 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, 2*time.Second) {
				if err := l.join(ctx, seed); err == nil {
					told = ""
				} else if err.Error() != told && ctx.Err() == nil {
					told = err.Error()
					l.log.Warn("cannot join yet; trying on", "seed", seed, "error", told)
				}
				select {
				case <-ctx.Done():
				case <-time.After(pause):
				}
			}
		})
	}
	group.Wait()
}

func (l *List) join(ctx context.Context, seed string) error {
	host, port, err := net.SplitHostPort(seed)
	if err != nil {
		return err
	}
	hosts, err := net.DefaultResolver.LookupHost(ctx, host)
	if err != nil {
		return err
	}
	// One address that is down must not hold up the others.
	failures := make([]error, len(hosts))
	var group sync.WaitGroup
	members := l.Members()
	for i, host := range hosts {
		address := net.JoinHostPort(host, port)
		if slices.ContainsFunc(members, func(m Member) bool { return m.Address == address }) {
			continue
		}
		group.Go(func() {
			// An empty packet shows a wrong key or version in our own words.
			if failures[i] = l.transport.send(ctx, nil, address); failures[i] == nil {
				_, failures[i] = l.list.Join([]string{address})
			}
		})
	}
	group.Wait()
	if slices.Contains(failures, nil) {
		return nil
	}
	return failures[0]
}

// Leave tells the others, and stops.
func (l *List) Leave() {
	// If this fails, they notice by themselves.
	_ = l.list.Leave(time.Second)
	_ = l.list.Shutdown()
}

// events runs under memberlist's lock, and its nodes change after it returns.
type events struct{ *List }

func (e events) NotifyJoin(node *memberlist.Node) {
	e.NotifyUpdate(node)
	if node.Address() != e.transport.address.String() {
		e.log.Info("worker joined", "name", node.Name, "address", node.Address())
	}
}

func (e events) NotifyUpdate(node *memberlist.Node) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.members[node.Name] = Member{node.Name, node.Address()}
}

func (e events) NotifyLeave(node *memberlist.Node) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.members, node.Name)
	if node.Address() != e.transport.address.String() {
		e.log.Info("worker left", "name", node.Name, "address", node.Address())
	}
}
