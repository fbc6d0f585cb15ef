// Package schedule owns the choice of who runs what. It is a pure state machine:
// events and the time go in, actions come out, and it starts no goroutine.
//
// Each task is committed exactly once: by the first attempt that finishes while
// the scheduler still knows it. An attempt on a worker that was lost is forgotten,
// whatever it says later. A task's result is either final, or is held by its worker
// for other tasks; a held one is computed again if its worker is lost.
package schedule

import (
	"slices"
	"time"

	"github.com/mapmm/mapmm/partition"
)

type (
	// WorkerID counts from 0 in the order of arrival. A worker that comes back is a new one.
	WorkerID int
	// TaskID counts from 0 in the order of adding.
	TaskID int
	// AttemptID names one run of a task.
	AttemptID int
	// Group names some held results that are needed together. 0 is none.
	Group int
	// Class names some workers, such as those that can read a file. 0 is all.
	Class int
)

// NoWorker is the holder of a result that was supplied.
const NoWorker WorkerID = -1

// MaxLosses is how often one task may be lost before that is a failure.
const MaxLosses = 10

// Task is a piece of work.
type Task struct {
	Size int64
	// Near are the workers that hold its input, and Only those that can run it.
	Near []WorkerID
	Only Class
	// Settled says that moving it costs more than waiting for its worker, so no other steals it.
	Settled bool
	// InOrder, for a task that is near nobody, starts it after those before it, so that results come about in order.
	InOrder bool
	// Yields is the group that its result is held in. If it is 0, the result is final.
	Yields Group
	// Needs must be complete for it to start. Nothing needs Consumes once it is done, unless its own result may be lost.
	Needs    []Group
	Consumes Group
}

// Action is an attempt that the caller is to start or, if Cancel, to stop.
type Action struct {
	Attempt AttemptID
	Task    TaskID
	Worker  WorkerID
	Cancel  bool
}

type task struct {
	Task
	holder   WorkerID
	attempts []AttemptID
	losses   int
}

type worker struct {
	partition.Worker
	// open says that it takes more work.
	open, hungry bool
	// spent counts the classes at the front that had no task waiting, as of epoch.
	spent, epoch int
	classes      []Class
	queue, held  []TaskID
	attempts     []AttemptID
}

type attempt struct {
	task   TaskID
	worker WorkerID
	began  time.Duration
}

type group struct {
	missing  int
	consumed bool
	blocked  []TaskID
}

// Scheduler is the state of one job.
type Scheduler struct {
	tasks    []task
	workers  []*worker
	attempts map[AttemptID]attempt
	groups   map[Group]*group
	// A task that waits is in one place: its worker's queue, its class's, or a
	// group that blocks it. queued counts those in workers' queues.
	waiting map[Class][]TaskID
	queued  int
	// epoch changes whenever a task starts to wait for a class.
	epoch int
	// hungry lists the workers that may have a free thread.
	hungry  []WorkerID
	threads int

	now         time.Duration
	pace        pace
	nextAttempt AttemptID
	actions     []Action
	unfinished  int
	retries     int64
}

// New returns a scheduler with no workers and no tasks.
func New() *Scheduler {
	return &Scheduler{attempts: map[AttemptID]attempt{}, groups: map[Group]*group{}, waiting: map[Class][]TaskID{}}
}

// Join adds a worker.
func (s *Scheduler) Join(w partition.Worker) WorkerID {
	id := WorkerID(len(s.workers))
	s.workers = append(s.workers, &worker{Worker: w, open: true})
	s.threads += w.Threads
	s.wake(id)
	return id
}

// Allow puts a worker in a class.
func (s *Scheduler) Allow(id WorkerID, class Class) {
	s.workers[id].classes = append(s.workers[id].classes, class)
}

// Add adds tasks.
func (s *Scheduler) Add(tasks []Task) {
	first := TaskID(len(s.tasks))
	s.tasks = slices.Grow(s.tasks, len(tasks))
	var free []TaskID
	for i, t := range tasks {
		id := first + TaskID(i)
		s.tasks = append(s.tasks, task{Task: t})
		if t.Yields != 0 {
			s.group(t.Yields).missing++
		} else {
			s.unfinished++
		}
		if t.Only == 0 && t.Consumes == 0 {
			free = append(free, id)
		} else {
			s.requeue(id)
		}
	}
	s.assign(free)
}

func (s *Scheduler) group(id Group) *group {
	if s.groups[id] == nil {
		s.groups[id] = &group{}
	}
	return s.groups[id]
}

// Complete reports whether all results of a group are held.
func (s *Scheduler) Complete(id Group) bool { return s.group(id).missing == 0 }

// Done reports whether all final results are committed.
func (s *Scheduler) Done() bool { return s.unfinished == 0 }

// Holder returns the worker that committed a task last.
func (s *Scheduler) Holder(id TaskID) WorkerID { return s.tasks[id].holder }

// Running returns the number of attempts under way.
func (s *Scheduler) Running() int { return len(s.attempts) }

// Idle reports whether a worker has no attempt.
func (s *Scheduler) Idle(id WorkerID) bool { return len(s.workers[id].attempts) == 0 }

// Retries returns how many tasks had to start again.
func (s *Scheduler) Retries() int64 { return s.retries }
