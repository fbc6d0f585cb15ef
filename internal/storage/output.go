package storage

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"
)

// Output is a file that appears under its name only when it is committed.
// WriteAt, WriteRows and Abort are safe for concurrent use.
type Output struct {
	name string // As the user gave it.
	path string // With symbolic links followed.
	temp *os.File
	// next is where Write goes on.
	next int64
	// size is the final length. The file may be longer until it is committed.
	size atomic.Int64
	// failure is that of a write, after which the file must not be committed.
	failure atomic.Pointer[error]

	// writing is shared by writes, so that the writer never stops under one.
	writing sync.RWMutex
	writer  windowWriter
	gone    bool // Committed or aborted.
	joined  bool // Made by another process.
}

// Create starts an output in a hidden file beside path. It refuses at once if
// the disk has less than atLeast bytes free.
func Create(path string, atLeast int64) (*Output, error) {
	out := &Output{name: path, path: resolve(path)}
	earlier, err := os.Lstat(out.path)
	if err == nil && !earlier.Mode().IsRegular() {
		return nil, fmt.Errorf("cannot write %s: it exists and is not a regular file", path)
	}
	dir := filepath.Dir(out.path)
	if err := CheckSpace(path, dir, atLeast); err != nil {
		return nil, err
	}
	mode := os.FileMode(0o666)
	if earlier != nil {
		// A private result stays private when it is written again.
		mode = earlier.Mode().Perm()
	}
	out.temp, err = os.OpenFile(TempName(dir), os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, out.explain(err)
	}
	if earlier != nil {
		// This undoes the umask. Where there are no modes to set, there are none to keep.
		_ = out.temp.Chmod(mode)
	}
	out.writer = newWindowWriter(out.temp)
	return out, nil
}

// CheckSpace refuses an output that is to lie in dir, if that has less than so many bytes free.
func CheckSpace(name, dir string, bytes int64) error {
	if free, ok := freeSpace(dir); ok && free < uint64(bytes) {
		return fmt.Errorf("cannot write %s: it needs %s and its disk has %s free", name, humanize.IBytes(uint64(bytes)), humanize.IBytes(free))
	}
	return nil
}

// CreateSized starts an output of size bytes, which are zero until written.
func CreateSized(path string, size int64) (*Output, error) {
	out, err := Create(path, size)
	if err != nil {
		return nil, err
	}
	out.size.Store(size)
	if err := out.writer.reserve(size); err != nil {
		out.Abort()
		return nil, out.explain(err)
	}
	return out, nil
}

// resolve follows symbolic links, even to a file that does not exist yet. For
// a loop it returns a link.
func resolve(path string) string {
	const maxLinks = 40
	for range maxLinks {
		// Join would cancel ".." against a folder that may itself be a link.
		dir, base := filepath.Split(path)
		if target, err := filepath.EvalSymlinks(dir); err == nil {
			dir, path = target, filepath.Join(target, base)
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if path = target; !filepath.IsAbs(target) {
			path = dir + string(filepath.Separator) + target
		}
	}
	return path
}

func (o *Output) explain(err error) error {
	if err == nil {
		return nil
	}
	return Describe("write", o.name, err)
}

// Write appends to what earlier calls of Write wrote.
func (o *Output) Write(p []byte) (int, error) {
	n, err := o.WriteAt(p, o.next)
	o.next += int64(n)
	return n, err
}

// WriteAt implements io.WriterAt.
func (o *Output) WriteAt(p []byte, off int64) (int, error) {
	o.writing.RLock()
	defer o.writing.RUnlock()
	return o.write(p, off, 1)
}

// ReadAt implements io.ReaderAt for what was written.
func (o *Output) ReadAt(p []byte, off int64) (int, error) {
	n, err := o.temp.ReadAt(p, off)
	return n, o.explain(err)
}

// EndAt drops what was written past size. Later writes must leave no gap after that.
func (o *Output) EndAt(size int64) { o.size.Store(size) }

// WriteRows writes count rows, each of which starts stride bytes after the one before.
func (o *Output) WriteRows(off, stride int64, count int, row func(i int) []byte) error {
	o.writing.RLock()
	defer o.writing.RUnlock()
	perWindow := min(count, 1+int(windowSize/max(1, stride)))
	for i := range count {
		if _, err := o.write(row(i), off+int64(i)*stride, perWindow); err != nil {
			return err
		}
	}
	return nil
}

// write cuts p at the edges of windows. It is one of so many like it in a window.
func (o *Output) write(p []byte, off int64, perWindow int) (done int, err error) {
	if off < 0 {
		return 0, o.explain(os.ErrInvalid)
	}
	for done < len(p) {
		n := min(len(p)-done, int(windowSize-off%windowSize))
		if err := o.writer.write(p[done:done+n], off, perWindow); err != nil {
			failure := o.explain(err)
			o.failure.Store(&failure)
			return done, failure
		}
		done, off = done+n, off+int64(n)
	}
	for size := o.size.Load(); done > 0 && size < off && !o.size.CompareAndSwap(size, off); {
		size = o.size.Load()
	}
	return done, nil
}

// stopWriter waits for the writes under way, and releases what sped them up.
func (o *Output) stopWriter() {
	o.writing.Lock()
	defer o.writing.Unlock()
	o.writer.stop()
	o.writer = plainWriter{o.temp}
}

// sync gives the file its final length and waits until it is on the disk.
func (o *Output) sync() error {
	o.stopWriter()
	if failure := o.failure.Load(); failure != nil {
		return *failure
	}
	if err := o.temp.Truncate(o.size.Load()); err != nil {
		return o.explain(err)
	}
	return o.explain(o.temp.Sync())
}

// rename puts a synced output in place.
func (o *Output) rename() error {
	o.writing.Lock()
	defer o.writing.Unlock()
	if err := o.temp.Close(); err != nil {
		return o.explain(err)
	}
	for _, path := range []string{o.name, o.path} {
		if err := remove(checksumPath(path)); err != nil {
			return err
		}
	}
	if err := os.Rename(o.temp.Name(), o.path); err != nil {
		return o.explain(err)
	}
	o.gone = true
	syncFolder(filepath.Dir(o.path))
	return nil
}

// Abort removes an output that was not committed. Later writes fail.
func (o *Output) Abort() {
	o.stopWriter()
	o.writing.Lock()
	defer o.writing.Unlock()
	if !o.gone {
		if _ = o.temp.Close(); !o.joined {
			_ = os.Remove(o.temp.Name())
		}
		o.gone = true
	}
}
