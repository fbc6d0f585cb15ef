package ignite

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/mapmm/mapmm/formats/ignite/internal/thin"
)

// reachable returns those of a URL's addresses that may be dialled, and any others that may.
func (o Opener) reachable(addresses []string) (named, others []string, _ error) {
	if !o.Confined {
		return addresses, nil, nil
	}
	named = slices.DeleteFunc(slices.Clone(addresses), func(a string) bool { return !slices.Contains(o.Allowed, a) })
	if len(named) == 0 {
		return nil, nil, fmt.Errorf("a worker connects only to the nodes that it was started with: give it --ignite %s", addresses[0])
	}
	return named, slices.DeleteFunc(slices.Clone(o.Allowed), func(a string) bool { return slices.Contains(named, a) }), nil
}

type node struct {
	address string
	id      thin.NodeID
	// named says that the URL has it. Any other may belong to another cluster.
	named bool
	// down says that the last try to connect failed.
	down bool
	idle []*thin.Conn
}

// nodes has the connections of a source. Any node serves any partition, but its owner does so without a detour.
type nodes struct {
	config thin.Config

	mu     sync.Mutex
	all    []*node
	closed bool
}

// dialNodes tries all at once, to learn their ids. It fails unless one of the named answers.
func dialNodes(ctx context.Context, config thin.Config, named, others []string) (*nodes, error) {
	n := &nodes{config: config}
	failures := make([]error, len(named)+len(others))
	var group sync.WaitGroup
	for i, address := range slices.Concat(named, others) {
		to := &node{address: address, named: i < len(named)}
		n.all = append(n.all, to)
		group.Go(func() {
			conn, err := n.dial(ctx, to)
			if failures[i] = err; err == nil {
				to.id, to.idle = conn.Node, []*thin.Conn{conn}
			}
		})
	}
	group.Wait()
	if !slices.Contains(failures[:len(named)], nil) {
		n.close()
		refused := slices.IndexFunc(failures[:len(named)], func(err error) bool { return !thin.IsTransient(err) })
		return nil, cmp.Or(ctx.Err(), failures[max(0, refused)])
	}
	return n, nil
}

func (n *nodes) dial(ctx context.Context, to *node) (*thin.Conn, error) {
	conn, err := thin.Dial(ctx, to.address, n.config)
	if ctx.Err() != nil && err != nil {
		return nil, ctx.Err()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if to.down = err != nil; to.down {
		return nil, adviseOnDial(err, to.address, n.config)
	}
	return conn, nil
}

// keepCluster drops the nodes that neither the URL nor the cache's partitions name.
func (n *nodes) keepCluster(partitions []cachePartition) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.all = slices.DeleteFunc(n.all, func(to *node) bool {
		if to.named || slices.ContainsFunc(partitions, func(p cachePartition) bool { return to.is(p.owner) }) {
			return false
		}
		to.closeIdle()
		return true
	})
}

func (to *node) is(id thin.NodeID) bool { return to.id == id && id != thin.NodeID{} }

// use lends a connection: at the first attempt to the owner if it can, and later to each node in turn.
func (n *nodes) use(ctx context.Context, owner thin.NodeID, attempt int, do func(*thin.Conn) error) (err error) {
	to, conn := n.pick(owner, attempt)
	if conn == nil {
		if conn, err = n.dial(ctx, to); err != nil {
			return err
		}
	}
	err = do(conn)
	n.mu.Lock()
	defer n.mu.Unlock()
	// What ended one connection, such as the server's idle timeout, has likely ended the others.
	if to.idle = append(to.idle, conn); err != nil || n.closed {
		to.closeIdle()
	}
	return err
}

func (n *nodes) pick(owner thin.NodeID, attempt int) (to *node, idle *thin.Conn) {
	n.mu.Lock()
	defer n.mu.Unlock()
	up := slices.DeleteFunc(slices.Clone(n.all), func(to *node) bool { return to.down })
	if len(up) == 0 {
		up = n.all
	}
	first := max(0, slices.IndexFunc(up, func(to *node) bool { return to.is(owner) }))
	to = up[(first+attempt)%len(up)]
	if last := len(to.idle) - 1; last >= 0 {
		idle, to.idle = to.idle[last], to.idle[:last]
	}
	return to, idle
}

func (to *node) closeIdle() {
	for _, conn := range to.idle {
		conn.Close()
	}
	to.idle = nil
}

func (n *nodes) close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, to := range n.all {
		to.closeIdle()
	}
	n.closed = true
}
