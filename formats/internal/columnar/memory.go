package columnar

import (
	"fmt"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/text"
)

const (
	// allowance is what any scan may hold: a usual page, compressed and not, and a dictionary.
	allowance = 3<<20 + 256<<10
	// Padding is the capacity that follows every Buffer, for decoders that load whole words.
	Padding = 64
)

// Memory accounts for the buffers of one scan. What scans hold beyond their
// allowance comes out of one limit, whatever the number of threads.
type Memory struct {
	limit int64
	// alone says that the walk is not one of many scans, and so waits for none.
	alone bool
	held  int64
}

// Unshared returns the Memory of a walk outside any scan, where the cap is not known.
func Unshared() *Memory { return &Memory{limit: text.MaxLine, alone: true} }

// Roomy reports whether so many bytes are better held at once than streamed.
func (m *Memory) Roomy(bytes int64) bool {
	return bytes <= allowance*3/4 || !m.alone && bytes <= m.limit/4
}

// beyond is what all scans hold beyond their allowances.
var beyond = struct {
	*sync.Cond
	bytes int64
	// waiting is the share of the bytes whose holders wait for more.
	waiting int64
}{Cond: sync.NewCond(new(sync.Mutex))}

// change takes more bytes or, if that is negative, gives some back.
func (m *Memory) change(bytes int64) error {
	if bytes > m.limit+allowance-m.held {
		return fmt.Errorf("it needs %s at once, above the limit of %s, which is a quarter of the memory cap and at most %s: allow more memory, or write the file with smaller pages",
			humanize.IBytes(uint64(m.held)+uint64(bytes)), humanize.IBytes(uint64(m.limit)), humanize.IBytes(text.MaxLine))
	}
	before, after := max(0, m.held-allowance), max(0, m.held+bytes-allowance)
	m.held += bytes
	if before == after || m.alone {
		return nil
	}
	beyond.L.Lock()
	defer beyond.L.Unlock()
	beyond.waiting += before
	// If all holders wait, one has to go on.
	for after > before && beyond.bytes+after-before > m.limit && beyond.waiting < beyond.bytes {
		beyond.Wait()
	}
	beyond.waiting -= before
	beyond.bytes += after - before
	beyond.Broadcast()
	return nil
}

// pooledSizes hold a run, a window of a stream, and a page of the usual 1 MiB or a little more.
var (
	pooledSizes = [...]int64{8 * RunCells, windowSize, 1<<20 + 256<<10}
	pools       [len(pooledSizes)]sync.Pool
)

// Buffer is storage that counts against a Memory. Its owner must call Free.
type Buffer struct {
	memory *Memory
	data   []byte
	// counted is the most that was asked for. The rest of data is not touched.
	counted int64
	pooled  *[]byte
	pool    *sync.Pool
	large   memory.Buffer[byte]
}

// NewBuffer returns an empty buffer.
func (m *Memory) NewBuffer() Buffer { return Buffer{memory: m} }

// Take returns n bytes with arbitrary content. Earlier slices become invalid.
// A large buffer costs nothing until it is written to.
func (b *Buffer) Take(n int64) ([]byte, error) { return b.TakeKeeping(n, nil) }

// TakeKeeping is Take whose result starts with kept, which may lie in the buffer.
func (b *Buffer) TakeKeeping(n int64, kept []byte) ([]byte, error) {
	if n > b.counted {
		if err := b.memory.change(n - b.counted); err != nil {
			return nil, err
		}
		b.counted = n
	}
	if n+Padding > int64(len(b.data)) {
		old := *b
		defer old.release()
		b.allocate(n)
	}
	copy(b.data, kept)
	return b.data[:n], nil
}

// Append is append for a slice that starts the buffer.
func (b *Buffer) Append(kept, more []byte) ([]byte, error) {
	if n := int64(len(kept) + len(more)); n > b.counted {
		if _, err := b.TakeKeeping(n+n/4, kept); err != nil {
			return nil, err
		}
	}
	return append(b.data[:len(kept)], more...), nil
}

func (b *Buffer) allocate(n int64) {
	b.pooled, b.large = nil, memory.Buffer[byte]{}
	for i, size := range pooledSizes {
		if n <= size {
			b.pool = &pools[i]
			if b.pooled, _ = b.pool.Get().(*[]byte); b.pooled == nil {
				b.pooled = new(make([]byte, size+Padding))
			}
			b.data = *b.pooled
			return
		}
	}
	// The next page is often a little larger.
	b.data = b.large.Take(int(n + n/16))
}

func (b *Buffer) release() {
	if b.large.Free(); b.pooled != nil {
		b.pool.Put(b.pooled)
	}
}

// Free empties the buffer.
func (b *Buffer) Free() {
	if b.data != nil {
		b.release()
		_ = b.memory.change(-b.counted) // Giving back cannot fail.
		*b = Buffer{memory: b.memory}
	}
}
