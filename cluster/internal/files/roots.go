package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mapmm/mapmm/internal/storage"
)

// ErrOutside is the refusal of a path.
var ErrOutside = errors.New("it is outside the worker's --data-dir")

// Roots is the folders that a worker may read and write under. It is a
// storage.FS, in which a relative path starts at the first folder. No link or
// ".." leads out of them.
type Roots []root

type root struct {
	*os.Root
	// paths are the folder as it was given and without links, both absolute.
	paths [2]string
}

// OpenRoots opens at least one folder.
func OpenRoots(dirs []string) (roots Roots, err error) {
	for _, dir := range dirs {
		var r root
		if r.paths[0], err = filepath.Abs(dir); err == nil {
			r.paths[1], err = Resolve(dir)
		}
		if err == nil {
			r.Root, err = os.OpenRoot(r.paths[1])
		}
		if err != nil {
			roots.Close()
			return nil, fmt.Errorf("cannot use the data folder %s: %w", dir, storage.Cause(err))
		}
		roots = append(roots, r)
	}
	return roots, nil
}

// Close closes the folders.
func (roots Roots) Close() {
	for _, r := range roots {
		_ = r.Close() // Nothing was written through it.
	}
}

// in calls use with the folder that path lies in.
func in[R any](roots Roots, path string, use func(root *os.Root, relative string) (R, error)) (none R, err error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(roots[0].paths[1], path)
	}
	for _, r := range roots {
		for _, dir := range r.paths {
			if relative, inside := below(dir, path); inside {
				return use(r.Root, relative)
			}
		}
	}
	return none, ErrOutside
}

// Stat implements storage.FS.
func (roots Roots) Stat(path string) (fs.FileInfo, error) { return in(roots, path, (*os.Root).Stat) }

// Open implements storage.FS.
func (roots Roots) Open(path string) (storage.File, error) { return in(roots, path, (*os.Root).Open) }

// List implements storage.FS.
func (roots Roots) List(dir string) ([]string, error) {
	return in(roots, dir, func(root *os.Root, relative string) (names []string, err error) {
		entries, err := fs.ReadDir(root.FS(), filepath.ToSlash(relative))
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return names, err
	})
}

// OpenTemp opens a file for writing, with more flags of os.OpenFile. A worker
// writes only to temporary files, so no caller can make it change a user's.
func (roots Roots) OpenTemp(path string, flags int) (*os.File, error) {
	return in(roots, path, func(root *os.Root, relative string) (*os.File, error) {
		if info, err := root.Lstat(relative); !storage.IsTempName(path) || err == nil && !info.Mode().IsRegular() {
			return nil, errors.New("it is not a temporary file")
		}
		file, err := root.OpenFile(relative, os.O_RDWR|flags, 0o600)
		return file, storage.Cause(err)
	})
}

// RemoveTemp removes a file that OpenTemp made, if it is still there.
func (roots Roots) RemoveTemp(path string) {
	_, _ = in(roots, path, func(root *os.Root, relative string) (struct{}, error) { return struct{}{}, root.Remove(relative) })
}

// ErrUnproved says that a nonce might yet show a file to be the driver's.
var ErrUnproved = errors.New("nothing proves that the worker's file of that name is the same one; if it is, give --shared-dir")

// Prove returns the file system that holds just the manifest, if all its files
// are the driver's. Else it says why one is not.
func (roots Roots) Prove(m Manifest, nonce string) (storage.FS, error) {
	v := view{roots, map[string]proved{}}
	for _, entry := range m {
		p := proved{Entry: entry}
		if !entry.IsDir {
			var err error
			if p.info, err = roots.prove(entry, nonce); err != nil {
				return nil, err
			}
		}
		v.entries[entry.Name] = p
	}
	return v, nil
}

func (roots Roots) prove(entry Entry, nonce string) (fs.FileInfo, error) {
	info, err := roots.Stat(entry.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errors.New("the worker has no such file")
	case err != nil:
		return nil, storage.Cause(err)
	case !info.Mode().IsRegular() || info.Size() != entry.Size:
		return nil, errors.New("the worker has another file of that name")
	}
	same := entry.Declared || entry.Identity != "" && entry.Identity == identityOf(info) ||
		info.ModTime().UnixNano() == entry.Modified && storage.IsTempName(nonce) && storage.Exists(roots, filepath.Join(filepath.Dir(entry.Path), nonce))
	if !same {
		return nil, ErrUnproved
	}
	file, err := roots.Open(entry.Path)
	if err != nil {
		return nil, storage.Cause(err)
	}
	return info, file.Close()
}

type proved struct {
	Entry
	info fs.FileInfo
}

// view is a storage.FS of the files that were proved, by the driver's names.
type view struct {
	roots   Roots
	entries map[string]proved
}

// folder is the fs.FileInfo of one that only the driver need have seen.
type folder struct{ fs.FileInfo }

func (folder) IsDir() bool       { return true }
func (folder) Mode() fs.FileMode { return fs.ModeDir }

func (v view) Stat(name string) (fs.FileInfo, error) {
	entry, found := v.entries[name]
	if !found {
		return nil, fs.ErrNotExist
	}
	if entry.IsDir {
		info, err := v.roots[0].Stat(".")
		return folder{info}, err
	}
	return entry.check(v.roots.Stat(entry.Path))
}

// check fails if info is not of the file that was proved.
func (p proved) check(info fs.FileInfo, err error) (fs.FileInfo, error) {
	if err == nil && (p.IsDir || !os.SameFile(info, p.info) || info.Size() != p.Size || !info.ModTime().Equal(p.info.ModTime())) {
		err = errors.New("it changed during the job; run again when nothing writes to it")
	}
	return info, err
}

func (v view) Open(name string) (storage.File, error) {
	if _, err := v.Stat(name); err != nil {
		return nil, err
	}
	file, err := v.roots.Open(v.entries[name].Path)
	if err != nil {
		return nil, err
	}
	if _, err := v.entries[name].check(file.Stat()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (v view) List(dir string) ([]string, error) { return v.entries[dir].list() }
