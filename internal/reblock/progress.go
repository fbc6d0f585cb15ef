package reblock

import "sync"

// progressTotal is the total that Resources.Progress is given.
const progressTotal = 1 << 20

// phase reports its work as the stretch [from, to] of progressTotal.
type phase struct {
	report   func(done, total int64)
	from, to int64
	work     int64

	mu   sync.Mutex
	done int64
}

func (p *phase) advance(work int64) {
	if p.report == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done += work
	share := 1.0
	if p.done < p.work {
		share = float64(p.done) / float64(p.work)
	}
	p.report(p.from+int64(share*float64(p.to-p.from)), progressTotal)
}
