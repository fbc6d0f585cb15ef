package reblock

import (
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
)

// Resources are what one load may use.
type Resources struct {
	// Threads is the most goroutines that work at once. Fewer do if Memory is short.
	Threads int
	// Memory bounds all working buffers together, those of running scans
	// included. They are freed on return.
	Memory int64
	// MaxLine is passed to Scanner.Scan.
	MaxLine int64
	// Scratch holds all lasting data but that of a tiny matrix.
	Scratch formats.Scratch
	// KeepDuplicates leaves equal keys of a scanned sparse matrix side by side, in
	// file order. It is for a share of a file, whose sums must wait for the rest.
	KeepDuplicates bool
	// Progress, unless nil, is told what share of the work is done, in no
	// particular unit. Calls come from any goroutine, one at a time.
	Progress func(done, total int64)
}

// Within returns the resources of a load that has all of a cap's share for work.
func Within(shares memory.Shares, threads int, scratch formats.Scratch, progress func(done, total int64)) Resources {
	const longestLine = 256 << 20
	maxLine := min(longestLine, shares.Cap()/4)
	return Resources{Threads: threads, Memory: shares.Work - maxLine, MaxLine: maxLine, Scratch: scratch, Progress: progress}
}

const (
	// scanBytes is what a running Scanner.Scan is taken to need.
	scanBytes = 3 << 20
	// tinyBytes is the most lasting data that stays on the heap, which spares a
	// small matrix the cost of scratch.
	tinyBytes = 64 << 10
	// defaultSplit is long enough to hide the cost of starting a scan, and short
	// enough for threads to finish together.
	defaultSplit = 2 << 20
)

// threads returns how many threads there is memory for, at the given bytes each.
func (r Resources) threads(each int64) int {
	return int(max(1, min(int64(r.Threads), r.Memory/each)))
}

// limits are the sizes that a sort works with.
type limits struct {
	threads int
	// split is the size of the source's splits.
	split int64
	// capacity is the records in each of a worker's two buffers, and so the most
	// in a run or in a range that is sorted in memory.
	capacity int
	// batch is the records that are best sorted together.
	batch int
	// index is the most bucket offsets that the runs of a level should hold.
	index int
	// spare is the bytes left for keeping runs out of scratch.
	spare int64
	// borrows says that the matrix is large enough to be worth loans.
	borrows bool
}

// limits shares out the memory for a sort of about the given number of records.
func (r Resources) limits(records, recordSize int64) limits {
	const (
		leastCapacity, goodCapacity, mostCapacity = 1 << 12, 1 << 17, mostSorted / 2
		// cacheBytes fill a level 2 cache. Less would be gathered in shorter pieces, which costs more.
		cacheBytes = 1 << 20
		// textBytes is about the length of a line that holds one cell.
		textBytes = 16
	)
	index := r.Memory / 32
	r.Memory -= 4*index + tinyBytes // Levels nest, and their offsets are garbage for a while.
	threads := int64(r.threads(scanBytes + 2*goodCapacity*recordSize))
	most := (r.Memory/threads - scanBytes) / (2 * recordSize)
	// The capacity should hold a bucket of uneven data, or there is a second level.
	capacity := min(max(records/(1<<digitBits)*4, 2*goodCapacity), mostCapacity)
	capacity = max(min(capacity, most), leastCapacity)
	return limits{
		threads: int(threads),
		// A run ends with its split, so a big input gets splits that fill several.
		split:    max(defaultSplit, min(records/threads/8, 4*capacity)*textBytes),
		capacity: int(capacity),
		batch:    int(min(capacity, cacheBytes/recordSize, max(records/threads/16, 2*leastCapacity))),
		index:    int(min(index/4, 1<<24)),
		spare:    tinyBytes + max(0, r.Memory-threads*(scanBytes+2*capacity*recordSize)),
		borrows:  records > tinyBytes/recordSize,
	}
}
