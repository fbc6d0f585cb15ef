package schedule

import (
	"slices"
	"time"
)

// Knows reports whether an attempt still counts.
func (s *Scheduler) Knows(id AttemptID) bool {
	_, known := s.attempts[id]
	return known
}

// Finish says that an attempt has succeeded, and reports whether that commits its task.
func (s *Scheduler) Finish(id AttemptID, now time.Duration) bool {
	a, known := s.attempts[id]
	if !known {
		return false
	}
	s.forget(id)
	t := &s.tasks[a.task]
	for len(t.attempts) > 0 {
		s.cancel(t.attempts[0])
	}
	t.holder = a.worker
	s.pace.add(t.Size, now-a.began)
	if t.Consumes != 0 && t.Yields == 0 {
		s.group(t.Consumes).consumed = true
	}
	if t.Yields == 0 {
		s.unfinished--
		return true
	}
	w := s.workers[a.worker]
	w.held = append(w.held, a.task)
	s.yield(t.Yields, w)
	return true
}

// Withdraw returns the tasks that wait for a class. They are the caller's to Supply.
func (s *Scheduler) Withdraw(class Class) []TaskID {
	defer delete(s.waiting, class)
	return s.waiting[class]
}

// Supply says that the caller itself holds the result of a task that it has withdrawn.
func (s *Scheduler) Supply(id TaskID) {
	s.tasks[id].holder = NoWorker
	s.yield(s.tasks[id].Yields, &worker{})
}

// yield counts a result, and queues what waited for its group. The worker that completed
// that holds some of it, so it owns the key: it gets the task that consumes the group.
func (s *Scheduler) yield(id Group, w *worker) {
	g := s.group(id)
	if g.missing--; g.missing > 0 {
		return
	}
	var others []TaskID
	for _, id := range g.blocked {
		if s.tasks[id].Consumes != 0 && w.open {
			w.queue = slices.Insert(w.queue, 0, id)
			s.queued++
		} else {
			others = append(others, id)
		}
	}
	g.blocked = nil
	slices.Sort(others)
	s.assign(others)
}

// Interrupt says that an attempt was lost through no fault of its task. It reports
// false if that has happened too often. A failure of the task's own is not the
// scheduler's business: it ends the job.
func (s *Scheduler) Interrupt(id AttemptID) bool {
	a, known := s.attempts[id]
	if !known {
		return true
	}
	s.forget(id)
	s.retry(a.task)
	s.tasks[a.task].losses++
	return s.tasks[a.task].losses < MaxLosses
}

// Drain gives a worker no more work.
func (s *Scheduler) Drain(id WorkerID) {
	w := s.workers[id]
	if !w.open {
		return
	}
	queue := w.queue
	w.open, w.queue, s.threads, s.queued = false, nil, s.threads-w.Threads, s.queued-len(queue)
	for _, t := range queue {
		s.requeue(t)
	}
}

// Lose says that a worker has gone, with its attempts and the results that it held.
func (s *Scheduler) Lose(id WorkerID) {
	s.Drain(id)
	w := s.workers[id]
	for len(w.attempts) > 0 {
		t := s.attempts[w.attempts[0]].task
		s.cancel(w.attempts[0])
		s.retry(t)
	}
	for _, id := range w.held {
		if t := &s.tasks[id]; !s.group(t.Yields).consumed {
			s.group(t.Yields).missing++
			s.retry(id)
		}
	}
	w.held = nil
}

// retry queues a task again, unless a backup of it is running.
func (s *Scheduler) retry(id TaskID) {
	if len(s.tasks[id].attempts) == 0 {
		s.retries++
		s.requeue(id)
	}
}

func (s *Scheduler) cancel(id AttemptID) {
	a := s.attempts[id]
	s.actions = append(s.actions, Action{Attempt: id, Task: a.task, Worker: a.worker, Cancel: true})
	s.forget(id)
}

func (s *Scheduler) forget(id AttemptID) {
	a := s.attempts[id]
	delete(s.attempts, id)
	isIt := func(other AttemptID) bool { return other == id }
	t, w := &s.tasks[a.task], s.workers[a.worker]
	t.attempts, w.attempts = slices.DeleteFunc(t.attempts, isIt), slices.DeleteFunc(w.attempts, isIt)
	s.wake(a.worker)
}
