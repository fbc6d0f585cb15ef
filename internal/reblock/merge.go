package reblock

import (
	"cmp"
	"context"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/parallel"
)

// readRecords is the least that a read from scratch should fetch, on average.
const readRecords = 1 << 10

// merge appends the canonical form of a sealed level to s.sorted. It may close the level.
func (s *sorter[I]) merge(ctx context.Context, l *level[I]) error {
	if b := l.bounds; b.minRow == b.maxRow && b.minCol == b.maxCol {
		return s.sumOneCell(ctx, l.chain(l.whole()))
	}
	size := s.batch
	if l.rough.spills {
		size = min(max(size, len(l.runs)*readRecords), s.capacity)
	}
	ranges := l.ranges(int64(size))
	s.sorted.grow(l.mostVacated(len(ranges)))
	for len(ranges) > 0 {
		n := slices.IndexFunc(ranges, func(keys keyRange) bool { return keys.len > int64(s.capacity) })
		var err error
		switch {
		case n == 0:
			n, err = 1, s.descend(ctx, l, ranges[0], len(ranges) == 1)
		case n < 0:
			n = len(ranges)
			fallthrough
		default:
			err = s.sortRanges(ctx, l, ranges[:n])
		}
		if err != nil {
			return err
		}
		ranges = ranges[n:]
	}
	return nil
}

// sortRanges sorts ranges that each fit a worker's buffer, in parallel.
func (s *sorter[I]) sortRanges(ctx context.Context, l *level[I], ranges []keyRange) error {
	// A range's place follows from the lengths of those before it, once they are
	// summed. Only taking that place is done in turn.
	turns := parallel.NewTurns(len(ranges))
	return parallel.For(ctx, s.threads, len(ranges), func(ctx context.Context, thread, i int) error {
		w, n := &s.workers[thread], int(ranges[i].len)
		records, err := w.first.take(n), error(nil)
		if w.vacated, err = l.gather(ranges[i], records, w.vacated[:0]); err != nil {
			return err
		}
		if records = sortInEither(records, w.second.take(n)); !s.keepsDuplicates {
			records = sumDuplicates(records, s.zero)
		}
		reused, rest := refill(w.vacated, records)
		if err := turns.Wait(ctx, i); err != nil {
			return err
		}
		for _, part := range reused {
			s.sorted.append(span[I]{memory: part}, len(part))
			s.reusesLoans = true
		}
		place := s.place(w.lane, len(rest))
		turns.Pass(i)
		defer s.progress.advance(int64(n))
		return place.write(rest)
	})
}

// refill copies records to vacated memory. It returns the parts that it filled, and what did not fit.
func refill[I index](vacated [][]record[I], records []record[I]) (filled [][]record[I], rest []record[I]) {
	n := 0
	for ; n < len(vacated) && len(records) > 0; n++ {
		vacated[n] = vacated[n][:copy(vacated[n], records)]
		records = records[len(vacated[n]):]
	}
	return vacated[:n], records
}

// place returns the room for the next n sorted records.
func (s *sorter[I]) place(lane, n int) span[I] {
	if n == 0 {
		return span[I]{}
	}
	room := s.out.reserve(lane, n)
	s.sorted.append(room, n)
	return room
}

// descend merges a bucket that is too big to sort in memory, through a level of its own.
func (s *sorter[I]) descend(ctx context.Context, parent *level[I], bucket keyRange, last bool) (err error) {
	child := s.newLevel(parent.rough.allowance - parent.rough.held)
	defer func() { err = cmp.Or(err, child.close()) }()
	input, all := parent.chain(bucket), blocks.Range{To: bucket.len}
	step := min(max(all.Count(int64(s.threads)), int64(s.batch)), int64(s.capacity))
	err = parallel.For(ctx, s.threads, int(all.Count(step)), func(_ context.Context, thread, i int) error {
		w, part := &s.workers[thread], all.Step(step, int64(i))
		w.staged, w.loan = w.first.take(int(part.Len())), nil
		if err := input.read(part.From, w.staged); err != nil {
			return err
		}
		return child.add(i, w)
	})
	if err == nil && last {
		err = parent.close()
	}
	if err != nil {
		return err
	}
	child.seal()
	return s.merge(ctx, child)
}

// sumOneCell adds up records that all have the same key.
func (s *sorter[I]) sumOneCell(ctx context.Context, input *chain[I]) error {
	var sum record[I]
	for part := range (blocks.Range{To: input.len}).Steps(int64(s.batch)) {
		records := s.workers[0].first.take(int(part.Len()))
		if err := cmp.Or(ctx.Err(), input.read(part.From, records)); err != nil {
			return err
		}
		s.progress.advance(part.Len())
		if s.keepsDuplicates {
			if err := s.place(0, len(records)).write(records); err != nil {
				return err
			}
			continue
		}
		sum.row, sum.col = records[0].row, records[0].col
		for i := range records {
			sum.val += records[i].val
		}
	}
	records := sumDuplicates([]record[I]{sum}, s.zero)
	return s.place(0, len(records)).write(records)
}
