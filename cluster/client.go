package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mapmm/mapmm/cluster/internal/files"
	"github.com/mapmm/mapmm/cluster/internal/gossip"
	"github.com/mapmm/mapmm/cluster/internal/wire"
)

// Options are the settings of a client. Only Key has no default.
type Options struct {
	Key Key
	// Addresses are those of any workers; one is enough. The default is DefaultAddress.
	Addresses []string
	// SharedDirs are folders whose files are the same on every worker that has
	// them. Only those that the driver cannot write to need to be named.
	SharedDirs []string
}

// Client is a mapmm.Executor that runs products on a cluster. It only dials out,
// holds nothing between calls, and is safe for concurrent use.
type Client struct {
	tls        *tls.Config
	seeds      []string
	sharedDirs []string
}

// NewClient checks the options. It does not call any worker.
func NewClient(opts Options) (_ *Client, err error) {
	c := &Client{}
	if c.tls, err = opts.Key.tls(); err != nil {
		return nil, err
	}
	for _, text := range opts.Addresses {
		address, err := ParseAddress(text)
		if err != nil {
			return nil, err
		}
		c.seeds = append(c.seeds, address)
	}
	if len(c.seeds) == 0 {
		c.seeds = []string{DefaultAddress}
	}
	if c.sharedDirs, err = files.ResolveShared(opts.SharedDirs); err != nil {
		return nil, err
	}
	return c, nil
}

// contact is a worker, and the address at which this process reaches it.
type contact struct {
	gossip.Member
	dial string
}

// patience is how long a driver waits for its first worker, which may just have been started.
const patience = 3 * time.Second

// discover returns the workers that the seeds know of, by name.
func (c *Client) discover(ctx context.Context, client *wire.Client) ([]contact, error) {
	for began := time.Now(); ; {
		contacts, err := ask(ctx, client, c.seeds)
		if len(contacts) > 0 || ctx.Err() != nil || !wire.FaultOf(err).Lost {
			return contacts, cmp.Or(ctx.Err(), err)
		}
		if time.Since(began) > patience {
			return nil, fmt.Errorf("%s; start a worker there, or give another address", err.Error())
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// ask returns the workers that those at some addresses know of. It fails if none answers.
func ask(ctx context.Context, client *wire.Client, addresses []string) ([]contact, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var mu sync.Mutex
	var failure error
	found := map[string]contact{}
	var group sync.WaitGroup
	for _, address := range addresses {
		group.Go(func() {
			contacts, err := askOne(ctx, client, address)
			mu.Lock()
			defer mu.Unlock()
			if failure == nil || err != nil && !wire.FaultOf(err).Lost {
				failure = err
			}
			for _, c := range contacts {
				if _, known := found[c.Name]; !known || c.dial != c.Address {
					found[c.Name] = c
				}
			}
			if err == nil {
				// One that hangs must not hold up the rest for long.
				time.AfterFunc(time.Second, cancel)
			}
		})
	}
	group.Wait()
	if len(found) == 0 {
		return nil, failure
	}
	return slices.SortedFunc(maps.Values(found), func(a, b contact) int { return strings.Compare(a.Name, b.Name) }), nil
}

func askOne(ctx context.Context, client *wire.Client, address string) (contacts []contact, _ error) {
	reply, err := statusCall.Call(ctx, wire.Peer{Client: client, Address: address}, statusRequest{WithMembers: true})
	if err != nil {
		return nil, err
	}
	self := contact{gossip.Member{Name: reply.Status.Name, Address: reply.Status.Address}, reply.Status.Address}
	if !reaches(ctx, client, self, address) {
		self.dial = address
	}
	for _, member := range reply.Members {
		if member.Name != self.Name {
			contacts = append(contacts, contact{member, member.Address})
		}
	}
	return append(contacts, self), nil
}

// reaches reports whether a worker that answered at some address is also at the
// one that it advertises. That is better, as the other may lead to several workers,
// but it may not be reachable, as through a forwarded port.
func reaches(ctx context.Context, client *wire.Client, c contact, answered string) bool {
	if answered == c.Address {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	reply, err := statusCall.Call(ctx, wire.Peer{Client: client, Address: c.Address}, statusRequest{})
	return err == nil && reply.Status.Name == c.Name
}

// each calls visit for all contacts at once, and waits.
func each(contacts []contact, client *wire.Client, visit func(i int, peer wire.Peer)) {
	var group sync.WaitGroup
	for i, c := range contacts {
		group.Go(func() { visit(i, wire.Peer{Client: client, Address: c.dial}) })
	}
	group.Wait()
}

// Status asks every worker how it is, and returns them by name.
func (c *Client) Status(ctx context.Context) ([]WorkerStatus, error) {
	client := wire.NewClient(c.tls)
	defer client.Close()
	contacts, err := c.discover(ctx, client)
	if err != nil {
		return nil, err
	}
	statuses := make([]WorkerStatus, len(contacts))
	each(contacts, client, func(i int, peer wire.Peer) {
		reply, err := statusCall.Call(ctx, peer, statusRequest{})
		if statuses[i] = reply.Status; err != nil || reply.Status.Name != contacts[i].Name {
			why := cmp.Or(err, fmt.Errorf("another worker is now at %s", peer.Address))
			statuses[i] = WorkerStatus{Name: contacts[i].Name, Address: contacts[i].Address, Failure: why.Error()}
		}
	})
	return statuses, ctx.Err()
}
