package thin

import (
	"cmp"
	"context"
	"unicode/utf16"
)

// Cache is the id by which a server knows a cache.
type Cache int32

// CacheNamed returns the id of a name.
func CacheNamed(name string) Cache { return Cache(cmp.Or(javaHash(name), 1)) }

func javaHash(text string) (hash int32) {
	for _, unit := range utf16.Encode([]rune(text)) {
		hash = 31*hash + int32(unit)
	}
	return hash
}

// request starts the body of a request about the cache.
func (c Cache) request() []byte { return append(appendInt(nil, int32(c)), 0) }

// Count returns the entries of a cache on all nodes, without their backups.
func (c *Conn) Count(ctx context.Context, cache Cache) (int64, error) {
	r, err := c.call(ctx, opCount, appendInt(cache.request(), 0), smallRoom)
	if err != nil {
		return 0, err
	}
	count := r.int64()
	if count < 0 {
		r.fail("it counts %d entries", count)
	}
	return count, r.err
}

// NodeID names a node for as long as that runs.
type NodeID [16]byte

// Owner is a node, and the partitions of which it has the primary copy.
type Owner struct {
	// Each of the two ways to ask gives only one of these. Hosts are the node's own view of its addresses.
	Node       NodeID
	Hosts      []string
	Partitions []int32
}

// OwnersByID returns none for a replicated cache, or one with an affinity of its own.
func (c *Conn) OwnersByID(ctx context.Context, cache Cache) ([]Owner, error) {
	r, err := c.call(ctx, opPartitionMap, appendInt(appendInt(nil, 1), int32(cache)), smallRoom)
	if err != nil {
		return nil, err
	}
	r.take(12)
	// A group may list caches that its map is not for, but it is right for the one that was asked for.
	for range r.count(5) {
		var owners []Owner
		mapped, wanted := r.byte() != 0, false
		for range r.count(4) {
			wanted = Cache(r.int32()) == cache || wanted
			if mapped {
				r.take(8 * r.count(8))
			}
		}
		if mapped {
			for range r.count(21) {
				owners = append(owners, Owner{Node: r.node(), Partitions: r.ints()})
			}
		}
		if wanted {
			return owners, r.err
		}
	}
	return nil, r.err
}

// OwnersByHost also answers for a replicated cache. Servers call it deprecated.
func (c *Conn) OwnersByHost(ctx context.Context, cache Cache) (owners []Owner, _ error) {
	const mostHosts = 64
	r, err := c.call(ctx, opNodePartitions, cache.request(), smallRoom)
	if err != nil {
		return nil, err
	}
	for range r.count(12) {
		var owner Owner
		r.int32() // Its port.
		for range r.count(1) {
			if host := r.text(); host != "" && len(owner.Hosts) < mostHosts {
				owner.Hosts = append(owner.Hosts, host)
			}
		}
		owner.Partitions = r.ints()
		owners = append(owners, owner)
	}
	return owners, r.err
}
