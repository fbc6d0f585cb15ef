package cluster

import (
	"errors"

	"github.com/mapmm/mapmm/cluster/internal/schedule"
	"github.com/mapmm/mapmm/mapmm"
)

// Replace implements mapmm.Repeater. The new operand goes from the driver to the workers.
func (x *execution) Replace(b mapmm.Operand) error {
	if _, isSpread := b.Source().(*spread); isSpread {
		return errors.New("only the operand that is kept may lie on the workers' own disks")
	}
	// Backups of the last product may still be on their way out.
	if err := x.wait(func() bool { return len(x.attempts) == 0 }); err != nil {
		return err
	}
	const side = 1
	next := &operand{Operand: b, x: x, side: side, info: b.Source().Info(), file: x.product.Scratch.NewFile()}
	x.mu.Lock()
	last, held := x.operands[side], x.held[driverShard(side)]
	x.operands[side], x.step = next, x.step+1
	delete(x.held, driverShard(side))
	clear(x.work[x.shards:])
	x.mu.Unlock()

	// Handlers that hold a slot may still be reading the last one.
	defer x.senders.takeAll()()
	if last.free(); held != nil {
		_ = held.Close() // It is only scratch.
	}
	return nil
}

// settle has each unit run where it ran in the last product, which has left its
// share of the kept operand there. It is called under the lock.
func (r *multiplication) settle(tasks []schedule.Task) {
	if len(r.lastUnits) != len(tasks) {
		return
	}
	for i, m := range r.lastUnits {
		if m != nil && !m.lost && r.units[i].sums.Len() == 0 {
			tasks[i].Near, tasks[i].Settled = []schedule.WorkerID{m.id}, true
		}
	}
}
