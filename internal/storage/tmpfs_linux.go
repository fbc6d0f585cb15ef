package storage

import (
	"errors"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// keptWindows is how many windows stay resident between writes.
	keptWindows = 4
	// worthMapping is the least share of a window for which mapping and
	// unmapping it costs less than system calls, each taken as callCost bytes.
	worthMapping = 512 << 10
	callCost     = 8 << 10
	// mappedSize is the address space that an output takes. What lies beyond it
	// is written plainly.
	mappedSize = 1 << 38
	// maxRefusals in a row mean that the system has no huge pages to give.
	maxRefusals = 8
)

// tmpfsWriter puts each window on one huge page before its first write. That
// spares the kernel 511 of 512 page allocations, which it would make under the
// file's lock. A huge page is allocated and accounted in full, so storing
// through its mapping cannot meet a full disk; other windows are written plainly.
type tmpfsWriter struct {
	plainWriter
	fd int

	mapOnce     sync.Once
	reservation []byte
	mapping     []byte
	refusals    atomic.Int32

	mu      sync.Mutex
	windows map[int64]*window // Those that are begun and not yet full.
	kept    []*window         // Oldest first. Others are resident only during a write.
}

type window struct {
	collapse sync.Once
	page     []byte // The mapped huge page, or nil.
	filled   int
}

func (w *tmpfsWriter) write(p []byte, off int64, rows int) error {
	index := off / windowSize
	if index == 0 {
		return w.plainWriter.write(p, off, rows)
	}
	win, mapped := w.begin(index)
	win.collapse.Do(func() { win.page, mapped = w.hugePage(index), true })
	mapped = win.page != nil && (mapped || rows*(len(p)+callCost) >= worthMapping)
	defer w.end(index, win, len(p), mapped)
	if mapped {
		return store(win.page[off%windowSize:], p)
	}
	return w.plainWriter.write(p, off, rows)
}

func (w *tmpfsWriter) begin(index int64) (win *window, kept bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if win = w.windows[index]; win == nil {
		win = &window{}
		w.windows[index] = win
	}
	return win, slices.Contains(w.kept, win)
}

// end counts a write. If that made its window resident, the window is kept in
// place of the oldest one; a full window is let go.
func (w *tmpfsWriter) end(index int64, win *window, written int, mapped bool) {
	var evicted []byte
	w.mu.Lock()
	win.filled += written
	switch {
	case win.filled >= windowSize:
		delete(w.windows, index)
		w.kept = slices.DeleteFunc(w.kept, func(k *window) bool { return k == win })
		evicted = win.page
	case mapped && !slices.Contains(w.kept, win):
		if len(w.kept) == keptWindows {
			evicted, w.kept = w.kept[0].page, slices.Delete(w.kept, 0, 1)
		}
		w.kept = append(w.kept, win)
	}
	w.mu.Unlock()
	if evicted != nil {
		// The file keeps the data. A write under way faults the page in again, and ends here too.
		_ = unix.Madvise(evicted, unix.MADV_DONTNEED)
	}
}

// hugePage returns a window's mapping on a huge page, or nil if it gets none.
func (w *tmpfsWriter) hugePage(index int64) []byte {
	w.mapOnce.Do(w.mapFile)
	end := (index + 1) * windowSize
	if end > int64(len(w.mapping)) || w.refusals.Load() >= maxRefusals {
		return nil
	}
	page := w.mapping[end-windowSize : end]
	// Only a range that is inside the file and holds a page can be collapsed.
	if unix.Fallocate(w.fd, 0, end-1, 1) != nil || unix.Madvise(page, unix.MADV_COLLAPSE) != nil {
		w.refusals.Add(1)
		return nil
	}
	w.refusals.Store(0)
	return page
}

// mapFile maps the file at an address that suits huge pages, if it can.
func (w *tmpfsWriter) mapFile() {
	var err error
	if w.reservation, err = unix.Mmap(-1, 0, mappedSize+windowSize, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON); err != nil {
		return
	}
	aligned := w.reservation[-uintptr(unsafe.Pointer(&w.reservation[0]))&(windowSize-1):][:mappedSize]
	_, err = unix.MmapPtr(w.fd, 0, unsafe.Pointer(&aligned[0]), mappedSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_FIXED)
	if err == nil {
		w.mapping = aligned
	}
}

// store copies into a mapping, which faults if someone has cut the file short.
func store(dst, src []byte) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errors.New("its temporary file was cut short by another process")
		}
	}()
	copy(dst, src)
	return nil
}

func (w *tmpfsWriter) stop() {
	if w.reservation != nil {
		_ = unix.Munmap(w.reservation) // It fails only for what is not a mapping.
	}
}
