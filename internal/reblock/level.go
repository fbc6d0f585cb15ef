package reblock

import (
	"cmp"
	"slices"
	"sync"
)

// leastDigitBits keeps levels few even when the runs' offsets outgrow their budget.
const leastDigitBits = 4

// level is the runs of one input: the source's cells, or one bucket of the level above.
type level[I index] struct {
	// At the top level, tidy holds the runs that are canonical, since they may turn
	// out to be the pages. All other runs are in rough.
	tidy, rough *store[I]
	zero        vanishing
	indexLimit  int

	mu     sync.Mutex
	runs   []*run[I]
	len    int64
	bounds bounds
	// width is the bits of the level's digit. It shrinks as runs pile up, which
	// bounds their offsets and keeps reads long, at the price of more levels.
	width   int
	offsets int
}

// add turns the records that w has staged into the next run of a part.
func (l *level[I]) add(part int, w *worker[I]) error {
	records, borrowed := w.unstage()
	if len(records) == 0 {
		return nil
	}
	var r *run[I]
	if l.tidy != nil && canonical(records, l.zero) == len(records) {
		first, last := records[0], records[len(records)-1]
		r = l.newRun(part, bounds{uint64(first.row), uint64(last.row), uint64(first.col), uint64(last.col)})
		r.tidy, r.firstCol, r.lastCol = true, first.col, last.col
		r.search(records)
	} else {
		r = l.newRun(part, boundsOf(records))
		r.count(records)
	}
	defer l.list(r)
	switch r.borrowed = borrowed; {
	case borrowed:
		if r.memory = records; !r.tidy {
			staged := w.second.take(len(records))
			copy(staged, records)
			r.group(records, staged)
		}
		return nil
	case r.tidy:
		r.span = l.tidy.reserve(w.lane, len(records))
		return r.write(records)
	}
	if r.span = l.rough.reserve(w.lane, len(records)); r.file == nil {
		r.group(r.memory, records)
		return nil
	}
	grouped := w.second.take(len(records))
	r.group(grouped, records)
	return r.write(grouped)
}

// newRun gives a run the digit that the level has with it, as a finer one would be of no use.
func (l *level[I]) newRun(part int, b bounds) *run[I] {
	l.mu.Lock()
	all, width := b, l.width
	if len(l.runs) > 0 {
		all = all.union(l.bounds)
	}
	l.mu.Unlock()
	return newRun[I](part, b, digitFor(all, width))
}

func (l *level[I]) list(r *run[I]) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.runs) == 0 {
		l.bounds = r.bounds
	}
	l.runs, l.len, l.bounds = append(l.runs, r), l.len+int64(r.len()), l.bounds.union(r.bounds)
	r.coarsen(l.digit())
	if l.offsets += len(r.starts); l.offsets > l.indexLimit && l.width > leastDigitBits {
		l.width--
		l.coarsen()
	}
}

func (l *level[I]) digit() digit { return digitFor(l.bounds, l.width) }

// coarsen gives all runs the level's digit.
func (l *level[I]) coarsen() {
	d := l.digit()
	l.offsets = 0
	for _, r := range l.runs {
		r.coarsen(d)
		l.offsets += len(r.starts)
	}
}

// seal readies the level for reading, once all runs are there.
func (l *level[I]) seal() {
	slices.SortStableFunc(l.runs, func(a, b *run[I]) int { return cmp.Compare(a.part, b.part) })
	l.coarsen()
}

// isCanonical reports whether the runs, one after another, are canonical as they are.
func (l *level[I]) isCanonical() bool {
	var last record[I]
	for i, r := range l.runs {
		if !r.tidy || i > 0 && last.before(&record[I]{row: I(r.bounds.minRow), col: r.firstCol}) == 0 {
			return false
		}
		last = record[I]{row: I(r.bounds.maxRow), col: r.lastCol}
	}
	return true
}

// keyRange is buckets from to to-1 of a level, which hold len records.
type keyRange struct {
	from, to uint64
	len      int64
}

// whole returns the range of all buckets.
func (l *level[I]) whole() keyRange {
	first, last := l.digit().ends(l.bounds)
	return keyRange{first, last + 1, l.len}
}

// ranges cuts the level into ranges that hold at most size records or are one bucket.
func (l *level[I]) ranges(size int64) []keyRange {
	whole := l.whole()
	counts := make([]int64, whole.to-whole.from)
	for _, r := range l.runs {
		for i := range len(r.starts) - 1 {
			counts[r.first-whole.from+uint64(i)] += int64(r.starts[i+1] - r.starts[i])
		}
	}
	var ranges []keyRange
	for i, count := range counts {
		bucket, last := whole.from+uint64(i), len(ranges)-1
		switch {
		case count == 0:
		case last >= 0 && ranges[last].len+count <= size:
			ranges[last].to, ranges[last].len = bucket+1, ranges[last].len+count
		default:
			ranges = append(ranges, keyRange{bucket, bucket + 1, count})
		}
	}
	return ranges
}

// chain returns the records of a range, with equal keys in file order.
func (l *level[I]) chain(keys keyRange) *chain[I] {
	c := &chain[I]{}
	for _, r := range l.runs {
		if s, n := r.buckets(keys.from, keys.to); n > 0 {
			c.append(s, n)
		}
	}
	return c
}

// leastReused is the fewest records that are worth a span of the pages.
const leastReused = 32

// gather reads all of the range's chain, without making it. It appends to vacated
// the parts of loans that it read, which nothing needs any more.
func (l *level[I]) gather(keys keyRange, dst []record[I], vacated [][]record[I]) ([][]record[I], error) {
	for _, r := range l.runs {
		if s, n := r.buckets(keys.from, keys.to); n > 0 {
			if err := s.read(dst[:n]); err != nil {
				return nil, err
			}
			if dst = dst[n:]; r.borrowed && n >= leastReused {
				vacated = append(vacated, s.memory[:n])
			}
		}
	}
	return vacated, nil
}

// mostVacated bounds the parts that gather vacates for so many ranges.
func (l *level[I]) mostVacated(ranges int) (parts int) {
	for _, r := range l.runs {
		if r.borrowed {
			parts += min(ranges, len(r.starts)-1, r.len()/leastReused)
		}
	}
	return parts
}

// close frees the runs. It may be called again.
func (l *level[I]) close() error {
	l.runs = nil
	if l.tidy == nil {
		return l.rough.close()
	}
	return cmp.Or(l.tidy.close(), l.rough.close())
}
