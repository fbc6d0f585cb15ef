package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/partition"
)

// simulation plays a job of loads, units and reduces on workers that come and go.
// It keeps its own record of what is held where, and checks each action against that.
type simulation struct {
	*Scheduler
	t   testing.TB
	rng *rand.Rand

	tasks []Task
	// missing counts the results of each group that no live worker holds.
	missing  map[Group]int
	holdings map[WorkerID][]TaskID
	commits  []int
	live     []WorkerID
	// flying holds all attempts that may yet report, the cancelled ones too.
	flying    []Action
	cancelled map[AttemptID]bool
	events    int
}

const shardGroup, sumsPerTile = 1, 8

func simulate(t testing.TB, seed uint64, workers, tasks, losses int) *simulation {
	s := &simulation{
		Scheduler: New(), t: t, rng: rand.New(rand.NewPCG(seed, 0)),
		missing: map[Group]int{}, holdings: map[WorkerID][]TaskID{}, cancelled: map[AttemptID]bool{},
	}
	for range workers {
		s.join()
	}
	s.tasks = slices.Repeat([]Task{{Size: 1, Only: 1, Yields: shardGroup}}, 2*workers)
	for tile := Group(shardGroup + 1); len(s.tasks) < tasks; tile++ {
		unit := Task{Size: 1 + s.rng.Int64N(3), Needs: []Group{shardGroup}, Near: []WorkerID{WorkerID(s.rng.IntN(workers))}}
		s.tasks = append(s.tasks, slices.Repeat([]Task{unit}, sumsPerTile)...)
		unit.Yields = tile
		s.tasks = append(s.tasks, slices.Repeat([]Task{unit}, sumsPerTile)...)
		s.tasks = append(s.tasks, Task{Size: 1, Needs: []Group{tile}, Consumes: tile})
	}
	for _, task := range s.tasks {
		s.missing[task.Yields]++
	}
	s.commits = make([]int, len(s.tasks))
	s.Add(s.tasks)
	for s.obey(); !s.Done(); s.obey() {
		if s.events++; s.rng.IntN(tasks) < losses && s.events < 2*tasks {
			s.replaceWorker()
		} else {
			s.report()
		}
		if s.events%(10*workers) == 0 {
			s.Tick(s.now())
		}
	}
	for id, task := range s.tasks {
		if task.Yields == 0 && s.commits[id] != 1 {
			t.Fatalf("task %d was committed %d times", id, s.commits[id])
		}
	}
	return s
}

func (s *simulation) now() time.Duration { return time.Duration(s.events) * 100 * time.Millisecond }

func (s *simulation) join() {
	id := s.Join(partition.Worker{Zone: fmt.Sprint(s.rng.IntN(4)), Threads: 1 + s.rng.IntN(4)})
	s.Allow(id, 1)
	s.live = append(s.live, id)
}

func (s *simulation) replaceWorker() {
	i := s.rng.IntN(len(s.live))
	id := s.live[i]
	if s.live = slices.Delete(s.live, i, i+1); s.rng.IntN(3) == 0 {
		s.Drain(id)
	} else {
		s.Lose(id)
		for _, task := range s.holdings[id] {
			s.missing[s.tasks[task].Yields]++
		}
	}
	s.join()
}

func (s *simulation) obey() {
	for _, action := range s.Next(s.now()) {
		if s.cancelled[action.Attempt] = action.Cancel; action.Cancel {
			continue
		}
		delete(s.cancelled, action.Attempt)
		for _, needed := range s.tasks[action.Task].Needs {
			if s.missing[needed] > 0 {
				s.t.Fatalf("task %d starts without group %d", action.Task, needed)
			}
		}
		s.flying = append(s.flying, action)
	}
}

func (s *simulation) report() {
	if len(s.flying) == 0 {
		s.t.Fatal("the job is not done, and nothing runs")
	}
	i, last := s.rng.IntN(len(s.flying)), len(s.flying)-1
	action := s.flying[i]
	s.flying[i], s.flying = s.flying[last], s.flying[:last]
	if s.rng.IntN(200) == 0 {
		s.Interrupt(action.Attempt)
		return
	}
	committed := s.Finish(action.Attempt, s.now())
	if committed == s.cancelled[action.Attempt] {
		s.t.Fatalf("attempt %d: committed %t, cancelled %t", action.Attempt, committed, committed)
	}
	if group := s.tasks[action.Task].Yields; committed {
		if s.commits[action.Task]++; group != 0 {
			s.missing[group]--
			s.holdings[action.Worker] = append(s.holdings[action.Worker], action.Task)
		}
	}
}

func TestRandomJobsCommitEachTaskOnce(t *testing.T) {
	var retries int64
	for seed := range uint64(300) {
		retries += simulate(t, seed, 1+int(seed%9), 200, int(seed%12)).Retries()
	}
	assert.Greater(t, retries, int64(1000))
}

func TestAThousandWorkersAndAMillionTasks(t *testing.T) {
	if testing.Short() {
		t.Skip("it is not short")
	}
	const tasks = 1_000_000
	assert.Less(t, simulate(t, 1, 1000, tasks, 20).events, tasks*21/20)
}

func TestATaskThatIsLostTooOftenFails(t *testing.T) {
	s := New()
	s.Join(partition.Worker{Threads: 1})
	s.Add([]Task{{}})
	for losses := 1; losses <= MaxLosses; losses++ {
		require.Equal(t, losses < MaxLosses, s.Interrupt(s.Next(0)[0].Attempt))
	}
}

func BenchmarkSimulation(b *testing.B) {
	for _, workers := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint(workers, " workers"), func(b *testing.B) {
			for b.Loop() {
				simulate(b, 1, workers, 1000*workers, 20)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*1000*workers), "ns/task")
		})
	}
}
