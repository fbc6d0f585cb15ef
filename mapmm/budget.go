package mapmm

import (
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/spill"
)

const (
	kib = 1 << 10
	mib = 1 << 20

	// runtimeBytes is the program itself, Go's runtime and its garbage.
	runtimeBytes = 28 * mib
	// writeBytes is what one thread may hold while it reads a box or writes one.
	writeBytes = 6 * mib
	// longestLine is the limit on a line of text under any cap.
	longestLine = 256 * mib
)

// budget divides a memory cap. The shares are fixed before any work, so no part
// of a job ever waits for another's memory.
type budget struct {
	// reserve is for the runtime, page tables and indexes.
	reserve int64
	// scratch holds reblocked operands, waiting partial sums and results that
	// await their order. What exceeds it goes to disk.
	scratch int64
	// work is for reblocking first, and then for the broadcast and the tasks.
	work int64
}

func divide(memory int64) budget {
	reserve := runtimeBytes + memory/32
	scratch := (memory - reserve) / 4
	return budget{reserve: reserve, scratch: scratch, work: memory - reserve - scratch}
}

// queue is the share of work for encoded pieces of a sparse result that wait
// their turn. They lie on Go's heap, where they may cost twice their size.
func (b budget) queue() int64 { return min(b.work/16, 64*mib) }

// session is the resources of one call.
type session struct {
	Options
	budget   budget
	scratch  *spill.Store
	progress reporter
}

func newSession(opts Options) (*session, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	b := divide(opts.Memory)
	return &session{Options: opts, budget: b, scratch: spill.NewStore(opts.Scratch, b.scratch), progress: reporter{report: opts.Progress}}, nil
}

// forReading returns the resources for reblocking one source.
func (s *session) forReading(info formats.Info) reblock.Resources {
	maxLine := min(longestLine, s.Memory/4)
	return reblock.Resources{
		Threads:  s.Threads,
		Memory:   s.budget.work - maxLine,
		MaxLine:  maxLine,
		Scratch:  s.scratch,
		Progress: s.progress.stage(Reading, info.Name, storedBytes(info, info.Type)),
	}
}
