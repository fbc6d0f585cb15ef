// Package storage owns files: inputs that notice when they change, outputs
// that appear whole or not at all, and nameless scratch files.
package storage

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// Input is a file that is open for reading. It is safe for concurrent use.
type Input struct {
	files  FS
	path   string
	file   *os.File
	opened os.FileInfo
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
		return nil, describe("read", path, err)
	}
	opened, err := file.Stat()
	if err != nil {
		return nil, errors.Join(describe("read", path, err), file.Close())
	}
	return &Input{files: files, path: path, file: file, opened: opened}, nil
}

// Name returns the path that the file was opened by.
func (in *Input) Name() string { return in.path }

// FS returns where the file was found, for opening those beside it.
func (in *Input) FS() FS { return in.files }

// Size returns the size that the file had when it was opened.
func (in *Input) Size() int64 { return in.opened.Size() }

// ReadAt implements io.ReaderAt. It gives io.EOF only at Size: a file that has
// shrunk is an error of its own.
func (in *Input) ReadAt(p []byte, off int64) (int, error) {
	want := min(int64(len(p)), max(0, in.Size()-off))
	n, err := in.file.ReadAt(p[:want], off)
	switch {
	case errors.Is(err, io.EOF):
		return n, in.changed()
	case err != nil:
		return n, describe("read", in.Name(), err)
	case n < len(p):
		return n, io.EOF
	}
	return n, nil
}

// Verify fails if the file was changed or replaced after it was opened.
func (in *Input) Verify() error {
	now, err := in.files.Stat(in.path)
	if err != nil || !os.SameFile(now, in.opened) || now.Size() != in.Size() || !now.ModTime().Equal(in.opened.ModTime()) {
		return in.changed()
	}
	return nil
}

func (in *Input) changed() error {
	return fmt.Errorf("%s changed while it was being read; run again when nothing writes to it", in.Name())
}

// Close closes the file.
func (in *Input) Close() error { return in.file.Close() }

// describe words a system error with the user's path in place of the system
// call and of any temporary name.
func describe(verb, path string, err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	return fmt.Errorf("cannot %s %s: %w", verb, path, err)
}
