package mapmm

import (
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/spill"
)

const (
	kib = 1 << 10
	mib = 1 << 20

	// writeBytes is what one thread may hold while it reads a box or writes one.
	writeBytes = 6 * mib
)

// budget is the shares of a memory cap.
type budget struct{ memory.Shares }

func divide(limit int64) budget { return budget{memory.Divide(limit)} }

// queue is the share of work for encoded pieces of a sparse result that wait
// their turn. They lie on Go's heap, where they may cost twice their size.
func (b budget) queue() int64 { return min(b.Work/16, 64*mib) }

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
	scratch := spill.NewStore(opts.Scratch, b.Scratch)
	scratch.YieldToReadAhead()
	return &session{Options: opts, budget: b, scratch: scratch, progress: reporter{report: opts.Progress}}, nil
}

// setAside takes memory from that for work. Plans go by the cap, of which work is about three quarters.
func (s *session) setAside(bytes int64) {
	s.Memory -= bytes / 5 * 7
	s.budget.Work = divide(s.Memory).Work
}

// forReading returns the resources for reblocking one source.
func (s *session) forReading(info formats.Info) reblock.Resources {
	return reblock.Within(s.budget.Shares, s.Threads, s.scratch, s.reading(info))
}

func (s *session) reading(info formats.Info) func(done, total int64) {
	return s.progress.stage(Reading, info.Name, storedBytes(info, info.Type))
}
