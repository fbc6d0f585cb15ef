package ignite

import (
	"context"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats/ignite/internal/thin"
	"github.com/mapmm/mapmm/partition"
)

// maxPartitions is Ignite's own limit.
const maxPartitions = 65_000

// cachePartition says where one's primary copy lies, as far as that is known.
type cachePartition struct {
	owner thin.NodeID
	hosts []string
}

// listPartitions returns none if the server does not tell them. The cache is then scanned whole.
func listPartitions(ctx context.Context, conn *thin.Conn, cache thin.Cache) (list []cachePartition, _ error) {
	for _, ask := range []func(context.Context, thin.Cache) ([]thin.Owner, error){conn.OwnersByID, conn.OwnersByHost} {
		owners, err := ask(ctx, cache)
		if err != nil && thin.StatusOf(err) == 0 {
			return nil, err
		}
		count := partitionCount(owners)
		if list == nil && count > 0 {
			list = make([]cachePartition, count)
		}
		if count == 0 || count != len(list) {
			continue
		}
		for _, owner := range owners {
			for _, p := range owner.Partitions {
				if list[p].hosts = owner.Hosts; owner.Node != (thin.NodeID{}) {
					list[p].owner = owner.Node
				}
			}
		}
	}
	return list, nil
}

// partitionCount returns 0 unless the owners list each partition once.
func partitionCount(owners []thin.Owner) int {
	var all []int32
	for _, owner := range owners {
		all = append(all, owner.Partitions...)
	}
	slices.Sort(all)
	for i, p := range all {
		if int(p) != i || i >= maxPartitions {
			return 0
		}
	}
	return len(all)
}

// Splits gives one for each partition, whatever their size, with those of a host together.
// A span starts at the partition's number, or at thin.AllPartitions.
func (s *source) Splits(context.Context, int64) ([]partition.Split, error) {
	span := blocks.Range{To: int64(len(s.partitions))}
	if span.To == 0 || s.isPartial() {
		span = blocks.Range{From: int64(s.query.Partition), To: int64(s.query.Partition) + 1}
	}
	splits := partition.Splits(span, 1)
	slices.SortStableFunc(splits, func(a, b partition.Split) int { return slices.Compare(s.Hosts(a), s.Hosts(b)) })
	return splits, nil
}

// Hosts implements formats.Served.
func (s *source) Hosts(split partition.Split) []string { return s.partitionOf(split).hosts }

func (s *source) partitionOf(split partition.Split) cachePartition {
	if p := split.Span.From; p >= 0 && p < int64(len(s.partitions)) && !s.query.Local {
		return s.partitions[p]
	}
	return cachePartition{}
}
