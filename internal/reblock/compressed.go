package reblock

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/parallel"
)

// compressed is the arrays of a CSR or CSC source. A line is a row of CSR or a
// column of CSC, and an index is a place along a line.
type compressed struct {
	formats.Compressed
	name                   string
	lineWord, indexWord    string
	lines, length, entries int64
}

// openCompressed checks what can be checked without a pass over the pointers.
func openCompressed(src formats.CompressedSource) (*compressed, error) {
	info := src.Info()
	c := &compressed{
		Compressed: src.Compressed(), name: info.Name,
		lineWord: "row", indexWord: "column", lines: info.Rows, length: info.Cols,
	}
	if c.ByColumn {
		c.lineWord, c.indexWord, c.lines, c.length = c.indexWord, c.lineWord, c.length, c.lines
	}
	if n := c.Pointers.Len(); n != c.lines+1 {
		return nil, c.malformed("%d %ss need %d pointers, but there are %d", c.lines, c.lineWord, c.lines+1, n)
	}
	var first, last [1]int64
	if err := c.Pointers.ReadInt64(0, first[:]); err != nil {
		return nil, err
	}
	if err := c.Pointers.ReadInt64(c.lines, last[:]); err != nil {
		return nil, err
	}
	if first[0] != 0 {
		return nil, c.malformed("the %s pointers start at %d, not at 0", c.lineWord, first[0])
	}
	if c.entries = last[0]; c.entries < 0 || c.entries > min(c.Indices.Len(), c.Values.Len()) {
		return nil, c.malformed("the %s pointers end at %d, but there are %d indices and %d values",
			c.lineWord, c.entries, c.Indices.Len(), c.Values.Len())
	}
	return c, nil
}

func (c *compressed) malformed(format string, args ...any) error {
	return fmt.Errorf("%s is malformed: %s", c.name, fmt.Sprintf(format, args...))
}

func (c *compressed) badIndex(line, index int64) error {
	return c.malformed("%s %d has the %s index %d, but there are %d %ss", c.lineWord, line, c.indexWord, index, c.length, c.indexWord)
}

// readPointers fills dst with the pointers from that of a line on. It checks
// them on every read, since the file may change under it.
func (c *compressed) readPointers(line int64, dst []int64) error {
	if err := c.Pointers.ReadInt64(line, dst); err != nil {
		return err
	}
	for i := 1; i < len(dst); i++ {
		if from, to := dst[i-1], dst[i]; from < 0 || to < from || to > c.entries {
			return c.malformed("the pointers of %s %d go from %d to %d, but must ascend from 0 to %d",
				c.lineWord, line+int64(i-1), from, to, c.entries)
		}
	}
	return nil
}

// survey checks all pointers. If they are wanted in place, it also returns the
// fences and whether every line can be read in pages, which a long line can only
// if its indices ascend.
func (c *compressed) survey(ctx context.Context, threads int, inPlace bool) (fences []int64, pageable bool, err error) {
	const step, mostThreads = 1 << 14, 16
	all, stride := blocks.Range{To: c.lines}, fenceStride(c.entries)
	fences = make([]int64, blocks.Range{To: c.entries}.Count(stride))
	storage := make([][]int64, min(threads, mostThreads))
	var unsorted atomic.Bool
	err = parallel.For(ctx, len(storage), all.Count(step), func(ctx context.Context, thread int, part int64) error {
		if storage[thread] == nil {
			storage[thread] = make([]int64, min(c.lines, step)+1)
		}
		lines := all.Step(step, part)
		pointers := storage[thread][:lines.Len()+1]
		if err := c.readPointers(lines.From, pointers); err != nil || !inPlace {
			return err
		}
		for fence := (blocks.Range{To: pointers[0]}).Count(stride); fence*stride < pointers[lines.Len()]; fence++ {
			after, _ := slices.BinarySearch(pointers, fence*stride+1)
			atomic.StoreInt64(&fences[fence], lines.From+int64(after-1)) // Malformed pointers may overlap another part's.
		}
		for i, end := range pointers[1:] {
			if end-pointers[i] > PageEntries && !unsorted.Load() {
				ascends, err := c.ascends(ctx, blocks.Range{From: pointers[i], To: end})
				if err != nil {
					return err
				}
				unsorted.CompareAndSwap(false, !ascends)
			}
		}
		return nil
	})
	return fences, inPlace && !unsorted.Load(), err
}

var indexStorage = sync.Pool{New: func() any { return new([1 << 13]int64) }}

// ascends reports whether the indices of some entries ascend strictly, within the shape.
func (c *compressed) ascends(ctx context.Context, entries blocks.Range) (bool, error) {
	storage := indexStorage.Get().(*[1 << 13]int64)
	defer indexStorage.Put(storage)
	previous := int64(-1)
	for part := range entries.Steps(int64(len(storage))) {
		indices := storage[:part.Len()]
		if err := cmp.Or(ctx.Err(), c.Indices.ReadInt64(part.From, indices)); err != nil {
			return false, err
		}
		for _, index := range indices {
			if index <= previous {
				return false, nil
			}
			previous = index
		}
	}
	return previous < c.length, nil
}

// search returns the first position, within a stretch of ascending numbers, of
// one that is at least value.
func search(numbers formats.Array, within blocks.Range, value int64) (at int64, err error) {
	one := make([]int64, 1)
	at = within.From + int64(sort.Search(int(within.Len()), func(i int) bool {
		if err == nil {
			err = numbers.ReadInt64(within.From+int64(i), one)
		}
		return one[0] >= value
	}))
	return at, err
}
