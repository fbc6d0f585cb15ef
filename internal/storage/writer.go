package storage

import "os"

// windowSize is the unit in which an output is prepared and flushed: one huge
// page. The first window is always written plainly, so a small file pays nothing.
const windowSize = 2 << 20

// windowWriter is the fastest way to fill a file on one kind of file system.
// It may leave the file longer than what was written.
type windowWriter interface {
	// reserve announces the file's size before the first write.
	reserve(size int64) error
	// write stores p, which lies within one window, as do about so many rows
	// like it. It is safe for concurrent use.
	write(p []byte, off int64, rows int) error
	// stop follows the last write.
	stop()
}

type plainWriter struct{ file *os.File }

func (w plainWriter) reserve(size int64) error { return w.file.Truncate(size) }

func (w plainWriter) write(p []byte, off int64, _ int) error {
	_, err := w.file.WriteAt(p, off)
	return err
}

func (plainWriter) stop() {}
