package schedule

import (
	"slices"
	"time"

	"github.com/mapmm/mapmm/partition"
)

// Next starts all that can be started, and returns the actions since the last call.
func (s *Scheduler) Next(now time.Duration) []Action {
	s.now = now
	// Each worker gets one task before any gets two.
	for started := true; started && s.pending() > 0; {
		started = false
		s.hungry = slices.DeleteFunc(s.hungry, func(id WorkerID) bool {
			w := s.workers[id]
			// While work is plentiful, one more hides the time between two tasks.
			if w.open && (len(w.attempts) < w.Threads || len(w.attempts) == w.Threads && s.queued+len(s.waiting[0]) > s.threads) {
				if t, found := s.take(w); found {
					s.start(t, id)
					started = true
				}
				return false
			}
			w.hungry = false
			return true
		})
	}
	actions := s.actions
	s.actions = nil
	return actions
}

func (s *Scheduler) pending() int { return s.queued + len(s.waiting) }

func (s *Scheduler) wake(id WorkerID) {
	if w := s.workers[id]; w.open && !w.hungry {
		w.hungry, s.hungry = true, append(s.hungry, id)
	}
}

func (s *Scheduler) start(id TaskID, on WorkerID) {
	a := s.nextAttempt
	s.nextAttempt++
	s.attempts[a] = attempt{id, on, s.now}
	s.tasks[id].attempts = append(s.tasks[id].attempts, a)
	s.workers[on].attempts = append(s.workers[on].attempts, a)
	s.actions = append(s.actions, Action{Attempt: a, Task: id, Worker: on})
}

// requeue leaves a task for the first worker that can run it.
func (s *Scheduler) requeue(id TaskID) {
	class := s.tasks[id].Only
	if s.waiting[class] = append(s.waiting[class], id); class != 0 {
		s.epoch++
	}
}

// assign shares tasks out among the workers' queues.
func (s *Scheduler) assign(ids []TaskID) {
	if len(ids) == 0 {
		return
	}
	var open []*worker
	var workers []partition.Worker
	index := map[WorkerID]int{}
	for id, w := range s.workers {
		if w.open {
			index[WorkerID(id)] = len(open)
			open, workers = append(open, w), append(workers, w.Worker)
		}
	}
	var assigned []TaskID
	var work []partition.Work
	for _, id := range ids {
		t := &s.tasks[id]
		if len(open) == 0 || t.Only != 0 || t.InOrder && len(t.Near) == 0 {
			s.requeue(id)
			continue
		}
		piece := partition.Work{Size: t.Size}
		for _, near := range t.Near {
			if i, isOpen := index[near]; isOpen {
				piece.Holders = append(piece.Holders, i)
			}
		}
		assigned, work = append(assigned, id), append(work, piece)
	}
	for i, owner := range partition.Assign(work, workers) {
		open[owner].queue = append(open[owner].queue, assigned[i])
		s.queued++
	}
}

// take returns a task that w can start now.
func (s *Scheduler) take(w *worker) (TaskID, bool) {
	for {
		id, found := s.pop(w)
		if !found {
			return 0, false
		}
		t := &s.tasks[id]
		if g := s.blocker(t); g != nil {
			g.blocked = append(g.blocked, id)
		} else if t.Yields == 0 || !s.group(t.Yields).consumed {
			return id, true
		}
	}
}

func (s *Scheduler) blocker(t *task) *group {
	for _, needed := range t.Needs {
		if g := s.group(needed); g.missing > 0 {
			return g
		}
	}
	return nil
}

// pop takes first what few others can run, then what was lost, then w's own.
func (s *Scheduler) pop(w *worker) (id TaskID, found bool) {
	if w.epoch != s.epoch {
		w.spent, w.epoch = 0, s.epoch
	}
	for w.spent < len(w.classes) && len(s.waiting[w.classes[w.spent]]) == 0 {
		w.spent++
	}
	var class Class
	if w.spent < len(w.classes) {
		class = w.classes[w.spent]
	}
	if queue := s.waiting[class]; len(queue) > 0 {
		if class != 0 {
			s.putNearestFirst(queue, w)
		}
		if s.waiting[class] = queue[1:]; len(queue) == 1 {
			delete(s.waiting, class)
		}
		return queue[0], true
	}
	if len(w.queue) == 0 && len(w.attempts) < w.Threads && s.queued > 0 {
		s.steal(w)
	}
	if len(w.queue) == 0 {
		return 0, false
	}
	id, w.queue, s.queued = w.queue[0], w.queue[1:], s.queued-1
	return id, true
}

// putNearestFirst prefers a task that is near w, and then one that is near nobody.
func (s *Scheduler) putNearestFirst(queue []TaskID, w *worker) {
	isW := func(id WorkerID) bool { return s.workers[id] == w }
	at := slices.IndexFunc(queue, func(id TaskID) bool { return slices.ContainsFunc(s.tasks[id].Near, isW) })
	if at < 0 {
		at = max(0, slices.IndexFunc(queue, func(id TaskID) bool { return len(s.tasks[id].Near) == 0 }))
	}
	queue[0], queue[at] = queue[at], queue[0]
}

// steal takes the later half of the longest queue, in the thief's zone if it can.
// Taking half keeps steals few, and neighbours together.
func (s *Scheduler) steal(thief *worker) {
	var victim *worker
	isNear := func(w *worker) bool { return w.Zone == thief.Zone }
	for _, w := range s.workers {
		if len(w.queue) > 0 && !s.tasks[w.queue[len(w.queue)-1]].Settled && (victim == nil || isNear(w) && !isNear(victim) || isNear(w) == isNear(victim) && len(w.queue) > len(victim.queue)) {
			victim = w
		}
	}
	if victim == nil {
		return
	}
	keep := len(victim.queue) / 2
	victim.queue, thief.queue = victim.queue[:keep:keep], victim.queue[keep:]
}
