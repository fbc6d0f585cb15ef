package storage

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Store is whole objects under a folder or a prefix. Their names are relative,
// and have "/" between their parts. It is safe for concurrent use.
type Store interface {
	// Put makes an object appear whole, in place of any earlier one.
	Put(ctx context.Context, name string, content io.ReaderAt, size int64) error
	// Get reads one version of an object. One that is absent gives fs.ErrNotExist.
	Get(ctx context.Context, name string) (io.ReadCloser, error)
	// List returns the sorted names of the objects at any depth below dir, which may be "".
	List(ctx context.Context, dir string) ([]string, error)
	// Delete removes an object, or all below a name, which may be "". There need be none.
	Delete(ctx context.Context, name string) error
}

// Tree is an output of many objects.
type Tree interface {
	Store
	// Path returns where the objects lie until Commit, for other processes to add to.
	Path() string
	// Token returns a path that exists until the tree is committed or aborted.
	Token() string
	// Commit writes the last object, without which no reader takes the others for a result.
	Commit(ctx context.Context, name string, content []byte) error
	// Abort removes all that is not the committed output. It follows Commit too.
	Abort()
}

// FolderStore is the Store in a local folder, which the first Put makes.
type FolderStore string

func (s FolderStore) path(verb, name string) (string, error) {
	if name != "" && !filepath.IsLocal(name) {
		return "", Describe(verb, name, errors.New("it lies outside "+string(s)))
	}
	return filepath.Join(string(s), name), nil
}

// Put implements Store.
func (s FolderStore) Put(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	path, err := s.path("write", name)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return Describe("write", path, err)
	}
	out, err := Create(path, size)
	if err != nil {
		return err
	}
	defer out.Abort()
	buffer := chunks.Get().(*chunk)
	defer chunks.Put(buffer)
	if n, err := io.CopyBuffer(out, io.NewSectionReader(content, 0, size), buffer[:]); err != nil {
		return err
	} else if n < size {
		return Describe("write", path, io.ErrUnexpectedEOF)
	}
	return out.Commit(nil)
}

// Get implements Store.
func (s FolderStore) Get(_ context.Context, name string) (io.ReadCloser, error) {
	path, err := s.path("read", name)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, Describe("read", path, err)
	}
	return file, nil
}

// List implements Store.
func (s FolderStore) List(ctx context.Context, dir string) (names []string, _ error) {
	root, err := s.path("list", dir)
	if err != nil {
		return nil, err
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !IsTempName(name) {
			names = append(names, filepath.ToSlash(filepath.Join(dir, name)))
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return errors.Join(err, ctx.Err())
	})
	if err != nil {
		return nil, Describe("list", root, err)
	}
	slices.Sort(names)
	return names, nil
}

// Delete implements Store.
func (s FolderStore) Delete(_ context.Context, name string) error {
	path, err := s.path("remove", name)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(path); err != nil {
		return Describe("remove", path, err)
	}
	return nil
}

// CreateTree starts a Tree that takes the place of a local folder in one step.
// The caller has made sure that any folder at path may be replaced.
func CreateTree(path string) (Tree, error) {
	folder, err := CreateFolder(path)
	if err != nil {
		return nil, err
	}
	return folderTree{FolderStore(folder.temp), folder}, nil
}

type folderTree struct {
	FolderStore
	folder *Folder
}

func (t folderTree) Path() string { return t.folder.temp }

func (t folderTree) Token() string { return t.Path() }

func (t folderTree) Commit(ctx context.Context, name string, content []byte) error {
	if err := PutBytes(ctx, t, name, content); err != nil {
		return err
	}
	return t.folder.Commit(nil)
}

func (t folderTree) Abort() { t.folder.Abort() }

// PutBytes is Put of content in memory.
func PutBytes(ctx context.Context, store Store, name string, content []byte) error {
	return store.Put(ctx, name, bytes.NewReader(content), int64(len(content)))
}
