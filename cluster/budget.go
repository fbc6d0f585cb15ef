package cluster

import (
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/internal/memory"
)

// budget divides a worker's memory cap.
type budget struct {
	// Shares divide what is left beside the network. Half of Scratch is the shelf of pieces.
	memory.Shares
	// senders is how many requests for data are answered at once.
	senders int
}

func divide(limit int64) budget {
	network := min(limit/8, 1<<30)
	return budget{memory.Divide(limit - network), int(max(2, network/2/shard.SendBytes))}
}

// planMemory returns the cap that a plan may be made for. It leaves room for gathering one band.
func (b budget) planMemory() int64 { return b.Cap() - 2*shard.SortBytes }
