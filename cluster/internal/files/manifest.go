package files

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/storage/s3"
)

// Manifest is all that the driver found when it opened an operand. A worker
// opens the operand on nothing else, so it cannot read it in another way.
type Manifest []Entry

// Entry is a file or a folder.
type Entry struct {
	// Name is what it was asked for by, and Path is absolute and free of links.
	Name, Path string
	IsDir      bool
	// Names is what a folder was listed as.
	Names    []string
	Size     int64
	Modified int64
	// Identity is the ETag of an object.
	Identity string
	// Declared says that the user has called its folder shared.
	Declared bool
	// OnAmazon says that an object was found with no endpoint set.
	OnAmazon bool
}

func (e Entry) list() ([]string, error) {
	if !e.IsDir {
		return nil, fs.ErrNotExist
	}
	return slices.Clone(e.Names), nil
}

// Recorder is the local file system and S3 as a storage.FS that notes what is found in it.
type Recorder struct {
	// SharedDirs are the folders that the user has called shared.
	SharedDirs []string
	// Objects is needed for paths in S3.
	Objects *s3.Files

	mu      sync.Mutex
	entries map[string]*Entry
}

// Manifest returns what was found so far, or nothing if that may be incomplete.
func (r *Recorder) Manifest() (m Manifest) {
	if r.Objects != nil && r.Objects.Err() != nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(r.entries)) {
		m = append(m, *r.entries[name])
	}
	return m
}

// Resolve returns a path as an absolute one that is free of links.
func Resolve(path string) (string, error) {
	// Abs would cancel ".." against a folder that may itself be a link.
	path, err := filepath.EvalSymlinks(path)
	if err != nil || filepath.IsAbs(path) {
		return path, err
	}
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	return filepath.Join(dir, path), err
}

// below returns path relative to dir, if it lies in it.
func below(dir, path string) (string, bool) {
	relative, err := filepath.Rel(dir, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

func (r *Recorder) holderOf(name string) storage.FS {
	if r.Objects != nil && storage.IsS3(name) {
		return r.Objects
	}
	return storage.Local
}

func (r *Recorder) entryOf(name string, info fs.FileInfo) (*Entry, error) {
	if object, ok := info.(storage.ObjectInfo); ok {
		return &Entry{Name: name, Path: object.Path, IsDir: object.IsDir(), Size: object.Bytes, Identity: object.ETag, OnAmazon: s3.IsAmazon()}, nil
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return nil, errors.New("it can be read only once")
	}
	path, err := Resolve(name)
	if err != nil {
		return nil, err
	}
	entry := &Entry{Name: name, Path: path, IsDir: info.IsDir(), Size: info.Size(), Modified: info.ModTime().UnixNano(), Identity: identityOf(info)}
	entry.Declared = slices.ContainsFunc(r.SharedDirs, func(dir string) bool {
		_, inside := below(dir, path)
		return inside
	})
	return entry, nil
}

// Stat implements storage.FS.
func (r *Recorder) Stat(name string) (fs.FileInfo, error) {
	info, err := r.holderOf(name).Stat(name)
	if err != nil {
		return nil, err
	}
	entry, err := r.entryOf(name, info)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries == nil {
		r.entries = map[string]*Entry{}
	}
	if r.entries[name] == nil {
		r.entries[name] = entry
	}
	return info, nil
}

// Open implements storage.FS.
func (r *Recorder) Open(name string) (storage.File, error) {
	if _, err := r.Stat(name); err != nil {
		return nil, err
	}
	return r.holderOf(name).Open(name)
}

// List implements storage.FS.
func (r *Recorder) List(dir string) ([]string, error) {
	if _, err := r.Stat(dir); err != nil {
		return nil, err
	}
	names, err := r.holderOf(dir).List(dir)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries[dir].Names = slices.Clone(names)
	return names, err
}

// Nonces is the empty files of one random name that a driver puts in folders, to
// prove that a worker sees them.
type Nonces struct {
	Name string

	mu sync.Mutex
	// planted says for each folder that was tried whether it took one.
	planted map[string]bool
	removed bool
}

// NewNonces returns a set with none planted.
func NewNonces() *Nonces { return &Nonces{Name: storage.TempName(""), planted: map[string]bool{}} }

// Plant puts a nonce in a folder, if it can.
func (n *Nonces) Plant(dir string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, tried := n.planted[dir]; !tried && !n.removed {
		n.planted[dir] = os.WriteFile(filepath.Join(dir, n.Name), nil, 0o644) == nil
	}
}

// PlantBeside puts a nonce beside each file that needs one.
func (n *Nonces) PlantBeside(m Manifest) {
	for _, entry := range m {
		if !entry.IsDir && !entry.Declared {
			n.Plant(filepath.Dir(entry.Path))
		}
	}
}

// Remove removes all nonces, and stops any more from being planted.
func (n *Nonces) Remove() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for dir := range n.planted {
		_ = os.Remove(filepath.Join(dir, n.Name))
	}
	n.removed = true
}
