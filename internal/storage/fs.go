package storage

import (
	"io"
	"io/fs"
	"os"
)

// FS is the files that operands are read from. Formats look at files through
// nothing else, so that a worker can be held to those of its job.
type FS interface {
	// Stat follows symbolic links.
	Stat(path string) (fs.FileInfo, error)
	Open(path string) (File, error)
	// List returns the names in a folder, sorted.
	List(dir string) ([]string, error)
}

// File is an open file or object.
type File interface {
	io.ReaderAt
	io.Closer
	Stat() (fs.FileInfo, error)
}

// Local is all files that this process may read.
var Local FS = local{}

type local struct{}

func (local) Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }

func (local) Open(path string) (File, error) { return os.Open(path) }

func (local) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// Exists reports whether there is anything at path.
func Exists(files FS, path string) bool {
	_, err := files.Stat(path)
	return err == nil
}
