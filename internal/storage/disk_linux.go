package storage

import (
	"errors"
	"sync"

	"golang.org/x/sys/unix"
)

// flushBacklog is how many full windows may wait for the disk. Any more are
// left to the kernel's own writeback.
const flushBacklog = 4096

// diskWriter allocates blocks ahead of the writes, which spares the file system
// its accounting page by page. It sends each window to the disk once it is
// full, so that little is left for the last sync.
type diskWriter struct {
	plainWriter
	fd        int
	allocates bool
	reserved  int64

	mu      sync.Mutex
	filled  map[int64]int // Bytes written, for each window that is not yet full.
	full    chan int64
	flusher sync.WaitGroup
}

func (w *diskWriter) reserve(size int64) error {
	if w.allocates && size > windowSize {
		if err := unix.Fallocate(w.fd, 0, 0, size); errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
			return err
		}
		w.reserved = size
	}
	return w.plainWriter.reserve(size)
}

func (w *diskWriter) write(p []byte, off int64, rows int) error {
	if w.allocates && off >= max(windowSize, w.reserved) && off%windowSize == 0 {
		_ = unix.Fallocate(w.fd, 0, off, windowSize) // The write tells whether there is room.
	}
	if err := w.plainWriter.write(p, off, rows); err != nil {
		return err
	}
	index := off / windowSize
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.filled[index] += len(p); w.filled[index] >= windowSize {
		delete(w.filled, index)
		w.flush(index)
	}
	return nil
}

func (w *diskWriter) flush(index int64) {
	if w.full == nil {
		w.full = make(chan int64, flushBacklog)
		w.flusher.Go(func() {
			for index := range w.full {
				// This only starts the writing, so its errors are kept for the last sync.
				_ = unix.SyncFileRange(w.fd, index*windowSize, windowSize, unix.SYNC_FILE_RANGE_WRITE)
			}
		})
	}
	select {
	case w.full <- index:
	default:
	}
}

func (w *diskWriter) stop() {
	if w.full != nil {
		close(w.full)
		for range w.full { //nolint:revive // An abort must not wait for the backlog.
		}
		w.flusher.Wait()
	}
}
