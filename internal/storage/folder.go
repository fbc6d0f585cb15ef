package storage

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Folder is a folder that appears under its name only when it is committed.
type Folder struct {
	name string // As the user gave it.
	path string // With symbolic links followed.
	temp string
}

// CreateFolder starts a folder under a hidden name beside path. The caller has
// made sure that any folder at path may be replaced.
func CreateFolder(path string) (*Folder, error) {
	path = filepath.Clean(path)
	f := &Folder{name: path, path: resolve(path)}
	if base := filepath.Base(path); strings.Trim(base, "./") == "" {
		return nil, fmt.Errorf("cannot write %s: a folder is replaced by its name, so give that", path)
	}
	earlier, err := os.Lstat(f.path)
	if err == nil && !earlier.IsDir() {
		return nil, fmt.Errorf("cannot write %s: it exists and is not a folder", path)
	}
	f.temp = TempName(filepath.Dir(f.path))
	if err := os.Mkdir(f.temp, 0o777); err != nil {
		return nil, Describe("write", path, err)
	}
	if earlier != nil {
		// A private result stays private, and a system that cannot replace it says so before any work.
		_ = os.Chmod(f.temp, earlier.Mode().Perm())
		if err := f.tryExchange(); err != nil {
			f.Abort()
			return nil, fmt.Errorf("cannot replace the folder %s in one step here (%w); remove it first, or choose another name", path, err)
		}
	}
	return f, nil
}

func (f *Folder) tryExchange() error {
	a, b := f.Path("a"), f.Path("b")
	return errors.Join(os.Mkdir(a, 0o700), os.Mkdir(b, 0o700), exchange(a, b), os.Remove(a), os.Remove(b))
}

// Path returns where a file of the folder lies until it is committed.
func (f *Folder) Path(name string) string { return filepath.Join(f.temp, name) }

// Commit puts the folder, whose files are synced, in place of any earlier one.
// The .mtd file beside it is dealt with as in Output.Commit.
func (f *Folder) Commit(metadata []byte) error {
	syncFolder(f.temp)
	return placeWith(sidecarsOf(f.name, f.path, metadata), metadata, func() (err error) {
		if exists(f.path) {
			err = exchange(f.temp, f.path)
		} else {
			err = os.Rename(f.temp, f.path)
		}
		if err != nil {
			return Describe("write", f.name, err)
		}
		syncFolder(filepath.Dir(f.path))
		return nil
	})
}

// Abort removes the folder that is not in place: the new one, or after Commit the earlier one.
func (f *Folder) Abort() { _ = os.RemoveAll(f.temp) }

// syncFolder cannot fail: not every system can sync a folder, and the output is whole either way.
func syncFolder(path string) {
	if dir, err := os.Open(path); err == nil {
		_, _ = dir.Sync(), dir.Close()
	}
}
