package schedule

import (
	"maps"
	"slices"
	"time"
)

// An attempt is a straggler once it has run this long, and so many times as long as its size suggests.
const (
	patience    = time.Second
	slowerByFar = 3
)

// pace is how long finished tasks took.
type pace struct {
	count, size float64
	took        time.Duration
}

func (p *pace) add(size int64, took time.Duration) {
	p.count, p.size, p.took = p.count+1, p.size+float64(size), p.took+took
}

func (p *pace) isLate(size int64, took time.Duration) bool {
	return p.count > 0 && took > patience && float64(took) > slowerByFar*float64(p.took)*max(1/p.count, float64(size)/max(1, p.size))
}

// Tick gives threads that have nothing else to do a second copy of a straggler.
func (s *Scheduler) Tick(now time.Duration) {
	if s.now = now; s.pending() > 0 {
		return
	}
	var free []WorkerID
	for id, w := range s.workers {
		if w.open && len(w.attempts) < w.Threads {
			free = append(free, WorkerID(id))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.attempts)) {
		a := s.attempts[id]
		t := &s.tasks[a.task]
		if len(t.attempts) > 1 || !s.pace.isLate(t.Size, now-a.began) || s.blocker(t) != nil {
			continue
		}
		if i := slices.IndexFunc(free, func(w WorkerID) bool {
			return w != a.worker && (t.Only == 0 || slices.Contains(s.workers[w].classes, t.Only))
		}); i >= 0 {
			s.start(a.task, free[i])
			free = slices.Delete(free, i, i+1)
		}
	}
}
