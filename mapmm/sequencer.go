package mapmm

import (
	"cmp"
	"context"
	"sync"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/parallel"
)

// sequencer lets numbered producers encode parts concurrently, and appends the
// parts to a stream in the producers' order. A producer that is too far ahead waits.
type sequencer struct {
	sink   formats.StreamSink
	budget int64
	spare  freeList[formats.Part]

	mu      sync.Mutex
	changed sync.Cond
	// head is the producer whose parts go next.
	head      int64
	queues    map[int64]*partQueue
	queued    int64
	appending bool
	// failed is the sink's error. Nothing may follow a part that was lost.
	failed error
}

type partQueue struct {
	parts []*formats.Part
	done  bool
}

func newSequencer(sink formats.StreamSink, budget int64) *sequencer {
	s := &sequencer{sink: sink, budget: budget, queues: map[int64]*partQueue{}}
	s.changed.L = &s.mu
	return s
}

func partBytes(part *formats.Part) (bytes int64) {
	for _, stream := range part.Streams {
		bytes += int64(cap(stream))
	}
	return bytes
}

// put adds a producer's next part, which encode fills.
func (s *sequencer) put(ctx context.Context, producer int64, encode func(*formats.Part)) error {
	part := s.spare.take()
	part.Reset()
	encode(part)

	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.awaitRoom(ctx, producer); err != nil {
		return err
	}
	q := s.queue(producer)
	q.parts = append(q.parts, part)
	s.queued += partBytes(part)
	return s.appendReady()
}

// awaitRoom never holds up the head while nobody appends, so there is always progress.
func (s *sequencer) awaitRoom(ctx context.Context, producer int64) error {
	full := func() bool { return s.failed == nil && s.queued >= s.budget && (producer != s.head || s.appending) }
	if !full() {
		return nil
	}
	defer parallel.WakeAtEnd(ctx, &s.changed)()
	for full() && ctx.Err() == nil {
		s.changed.Wait()
	}
	return ctx.Err()
}

// done says that a producer has no more parts.
func (s *sequencer) done(producer int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue(producer).done = true
	return s.appendReady()
}

func (s *sequencer) queue(producer int64) *partQueue {
	if s.queues[producer] == nil {
		s.queues[producer] = &partQueue{}
	}
	return s.queues[producer]
}

// appendReady appends what is next in order, unless another thread is at it.
func (s *sequencer) appendReady() error {
	for !s.appending && s.failed == nil {
		q := s.queues[s.head]
		if q == nil || len(q.parts) == 0 && !q.done {
			break
		}
		if len(q.parts) == 0 {
			delete(s.queues, s.head)
			s.head++
		} else if placer, ok := s.sink.(formats.PlacingSink); ok {
			parts, writes := q.parts, make([]func() error, len(q.parts))
			for i, part := range parts {
				writes[i] = placer.Place(part)
			}
			if q.parts = nil; q.done {
				delete(s.queues, s.head)
				s.head++
			}
			s.changed.Broadcast()
			for i, part := range parts {
				s.write(part, writes[i])
			}
		} else {
			part := q.parts[0]
			q.parts, s.appending = q.parts[1:], true
			s.write(part, func() error { return s.sink.Append(part) })
			s.appending = false
		}
		s.changed.Broadcast()
	}
	return s.failed
}

// write gives up the lock while it writes a part.
func (s *sequencer) write(part *formats.Part, write func() error) {
	s.mu.Unlock()
	err := write()
	s.mu.Lock()
	s.failed = cmp.Or(s.failed, err)
	s.queued -= partBytes(part)
	s.spare.put(part)
}
