// Package storage owns files: inputs that notice when they change, outputs
// that appear whole or not at all, and nameless scratch files.
package storage

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// Input is a file that is open for reading, or a copy in a Spool that stands in
// for one. It is safe for concurrent use.
type Input struct {
	files FS
	path  string
	data  io.ReaderAt
	size  int64
	// file is nil for a copy, and for a file that is not this input's to close.
	file File
	// opened is what stat gave at first. Both are nil for a pipe's copy.
	opened os.FileInfo
	stat   func() (os.FileInfo, error)
	owned  []io.Closer
}

// Open opens a regular local file.
func Open(path string) (*Input, error) { return OpenIn(Local, path) }

// OpenIn opens a regular file.
func OpenIn(files FS, path string) (*Input, error) {
	// Opening a pipe would block, so look first.
	if info, err := files.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("cannot read %s: it is not a regular file", path)
	}
	file, err := files.Open(path)
	if err != nil {
		return nil, Describe("read", path, err)
	}
	opened, err := file.Stat()
	if err != nil {
		return nil, errors.Join(Describe("read", path, err), file.Close())
	}
	stat := func() (os.FileInfo, error) { return files.Stat(path) }
	if object, ok := file.(Object); ok {
		stat = object.Current
	}
	return &Input{files: files, path: path, data: file, size: opened.Size(), file: file, opened: opened, stat: stat}, nil
}

// Reopen returns a new input for the same bytes, or fails if they have changed.
// It works after Close too, so that many files need not all stay open.
func (in *Input) Reopen() (*Input, error) {
	if in.file == nil {
		again := *in
		again.owned = nil
		return &again, nil
	}
	if err := in.Verify(); err != nil {
		return nil, err
	}
	again, err := OpenIn(in.files, in.path)
	if err == nil && !unchanged(again.opened, in.opened) {
		return nil, errors.Join(in.changed(), again.Close())
	}
	return again, err
}

// SetFS changes where the files beside this one are found.
func (in *Input) SetFS(files FS) { in.files = files }

// Own makes Close also close what the input's bytes lie in, or came from.
func (in *Input) Own(others ...io.Closer) { in.owned = append(in.owned, others...) }

// Name returns the path that the file was opened by.
func (in *Input) Name() string { return in.path }

// FS returns where the file was found, for opening those beside it.
func (in *Input) FS() FS { return in.files }

// Size returns the size that the file had when it was opened.
func (in *Input) Size() int64 { return in.size }

// ReadAt implements io.ReaderAt. It gives io.EOF only at Size: a file that has
// shrunk is an error of its own.
func (in *Input) ReadAt(p []byte, off int64) (int, error) {
	want := min(int64(len(p)), max(0, in.Size()-off))
	n, err := in.data.ReadAt(p[:want], off)
	switch {
	case errors.Is(err, io.EOF):
		return n, in.changed()
	case err != nil:
		return n, Describe("read", in.Name(), err)
	case n < len(p):
		return n, io.EOF
	}
	return n, nil
}

// Verify fails if the file was changed or replaced after it was opened.
func (in *Input) Verify() error {
	if in.stat == nil {
		return nil
	}
	now, err := in.stat()
	if err != nil && IsS3(in.path) && !errors.Is(err, os.ErrNotExist) {
		return Describe("read", in.path, err)
	}
	if err != nil || !unchanged(now, in.opened) {
		return in.changed()
	}
	return nil
}

func unchanged(now, then os.FileInfo) bool {
	if object, ok := then.(ObjectInfo); ok {
		return now == object
	}
	return os.SameFile(now, then) && now.Size() == then.Size() && now.ModTime().Equal(then.ModTime())
}

func (in *Input) changed() error {
	return fmt.Errorf("%s changed while it was being read; run again when nothing writes to it", in.Name())
}

// Close closes the file.
func (in *Input) Close() (err error) {
	if in.file != nil {
		err = in.file.Close()
	}
	for _, other := range in.owned {
		err = errors.Join(err, other.Close())
	}
	in.owned = nil
	return err
}

// Describe words a system error with the user's path in place of the system
// call and of any temporary name.
func Describe(verb, path string, err error) error {
	return fmt.Errorf("cannot %s %s: %w", verb, path, Cause(err))
}

// Cause returns a system error without its call and its paths.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return pathErr.Err
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err
	}
	return err
}
