package storage

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
)

// MetadataSuffix turns a file's path into that of its SystemDS metadata.
const MetadataSuffix = ".mtd"

// PendingMetadata stands in a .mtd file while its data is being replaced, so
// that a crash between the two renames reads as an error.
const PendingMetadata = `{"format": "incomplete"}`

// Output is a file that appears under its name only when it is committed.
// WriteAt is safe for concurrent use.
type Output struct {
	name string // As the user gave it.
	path string // With symbolic links followed.
	temp *os.File
}

// Create starts an output in a hidden file beside path. It refuses at once if
// the disk has less than atLeast bytes free.
func Create(path string, atLeast int64) (*Output, error) {
	out := &Output{name: path, path: path}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		out.path = target
	}
	earlier, err := os.Stat(out.path)
	if err == nil && !earlier.Mode().IsRegular() {
		return nil, fmt.Errorf("cannot write %s: it exists and is not a regular file", path)
	}
	dir := filepath.Dir(out.path)
	if free, ok := freeSpace(dir); ok && free < uint64(atLeast) {
		return nil, fmt.Errorf("cannot write %s: it needs %s and its disk has %s free",
			path, humanize.IBytes(uint64(atLeast)), humanize.IBytes(free))
	}
	out.temp, err = os.OpenFile(filepath.Join(dir, ".mapmm-"+rand.Text()+".tmp"), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil && earlier != nil {
		// A private result stays private when it is written again.
		err = out.temp.Chmod(earlier.Mode().Perm())
	}
	if err != nil {
		out.Abort()
		return nil, out.explain(err)
	}
	return out, nil
}

func (o *Output) explain(err error) error {
	if err == nil {
		return nil
	}
	return describe("write", o.name, err)
}

// WriteAt implements io.WriterAt.
func (o *Output) WriteAt(p []byte, off int64) (int, error) {
	n, err := o.temp.WriteAt(p, off)
	return n, o.explain(err)
}

// Write appends to what earlier calls of Write wrote.
func (o *Output) Write(p []byte) (int, error) {
	n, err := o.temp.Write(p)
	return n, o.explain(err)
}

// Commit syncs the file and renames it into place. The .mtd file beside it gets
// metadata or, if that is nil, is removed, as is a Hadoop checksum file: both
// would describe the earlier output.
func (o *Output) Commit(metadata []byte) error {
	if err := o.temp.Sync(); err != nil {
		return o.explain(err)
	}
	sidecar := o.name + MetadataSuffix
	earlier, err := os.ReadFile(sidecar)
	if errors.Is(err, fs.ErrNotExist) && metadata == nil {
		return o.rename()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return describe("replace", sidecar, err)
	}
	// Both sidecars are on disk before the first rename, so a full disk harms nothing.
	final, err := stage(sidecar, metadata)
	if err != nil {
		return err
	}
	defer final.Abort()
	if err := replace(sidecar, []byte(PendingMetadata)); err != nil {
		return err
	}
	if err := o.rename(); err != nil {
		return errors.Join(err, replace(sidecar, earlier))
	}
	if metadata == nil {
		return replace(sidecar, nil)
	}
	return final.rename()
}

// stage returns a synced output that holds content and awaits its rename.
func stage(path string, content []byte) (*Output, error) {
	out, err := Create(path, 0)
	if err != nil {
		return nil, err
	}
	if _, err = out.Write(content); err == nil {
		err = out.explain(out.temp.Sync())
	}
	if err != nil {
		out.Abort()
		return nil, err
	}
	return out, nil
}

// replace swaps a small file for content, or removes it if content is nil.
func replace(path string, content []byte) error {
	if content == nil {
		return errors.Join(remove(path), remove(checksumPath(path)))
	}
	out, err := stage(path, content)
	if err != nil {
		return err
	}
	defer out.Abort()
	return out.rename()
}

func checksumPath(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".crc")
}

func remove(path string) error {
	if _, err := os.Lstat(path); err != nil {
		return nil //nolint:nilerr // What cannot be seen need not be removed.
	}
	if err := os.Remove(path); err != nil {
		return describe("remove", path, err)
	}
	return nil
}

func (o *Output) rename() error {
	if err := remove(checksumPath(o.path)); err != nil {
		return err
	}
	if err := o.temp.Close(); err != nil {
		return o.explain(err)
	}
	if err := os.Rename(o.temp.Name(), o.path); err != nil {
		return o.explain(err)
	}
	o.temp = nil
	// Not every system can sync a folder, and the output is whole either way.
	if dir, err := os.Open(filepath.Dir(o.path)); err == nil {
		_, _ = dir.Sync(), dir.Close()
	}
	return nil
}

// Abort removes an output that was not committed.
func (o *Output) Abort() {
	if o.temp != nil {
		_, _ = o.temp.Close(), os.Remove(o.temp.Name())
		o.temp = nil
	}
}
