package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/minio/minio-go/v7"

	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/storage"
)

// Files is S3 as a storage.FS, for one operand. It remembers what it has found:
// once a prefix is listed, Stat and Open of what lies there make no request.
type Files struct {
	// Divided says that other processes read the same objects, so that what
	// follows a read is as likely theirs.
	Divided bool

	ctx     context.Context
	scratch string

	mu       sync.Mutex
	found    map[string]finding
	listings map[string]map[string]storage.ObjectInfo
	failure  error

	holdings
}

type finding struct {
	info storage.ObjectInfo
	err  error
}

// NewFiles returns files that can be read until ctx ends. It contacts nothing.
// What is not read in order is copied to storage.ScratchDir(scratch).
func NewFiles(ctx context.Context, scratch string) *Files {
	return &Files{ctx: ctx, scratch: scratch, found: map[string]finding{}, listings: map[string]map[string]storage.ObjectInfo{}}
}

// Err returns the first failure to find out whether something exists. A reader
// may have taken that for absence, so what it has made of the files is void.
func (f *Files) Err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.failure
}

// ask makes a request, unless one has failed for good.
func (f *Files) ask(name string, request func(location) error) error {
	if err := f.Err(); err != nil {
		return err
	}
	memory.WantReadAhead()
	l, err := locate(name)
	if err == nil {
		err = request(l)
	}
	// Without the right to list, S3 denies access to what is absent.
	if err != nil && !isAbsentOrDenied(err) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.failure = err
	}
	return err
}

func isAbsentOrDenied(err error) bool {
	_, refused := errors.AsType[refusal](err)
	return refused
}

// Stat implements storage.FS.
func (f *Files) Stat(name string) (fs.FileInfo, error) {
	found := f.stat(name, false)
	return found.info, found.err
}

// stat answers from the last listing of the prefix, if there is one.
func (f *Files) stat(name string, afresh bool) finding {
	clean := storage.Clean(name)
	onlyPrefix := clean != name
	f.mu.Lock()
	found, known := f.found[name]
	listing, listed := f.listings[storage.Dir(clean)]
	f.mu.Unlock()
	if listed {
		if info, ok := listing[path.Base(clean)]; ok && !onlyPrefix {
			return finding{info: info}
		}
		if info, ok := listing[path.Base(clean)+"/"]; ok {
			return finding{info: info}
		}
		return finding{err: errAbsent}
	}
	if known && !afresh {
		return found
	}
	found.err = f.ask(name, func(l location) (err error) {
		found.info, err = l.find(f.ctx, onlyPrefix)
		return err
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	if !known {
		f.found[name] = found
	}
	return found
}

// find returns the object at l, or else the prefix.
func (l location) find(ctx context.Context, onlyPrefix bool) (info storage.ObjectInfo, err error) {
	err = errAbsent
	if l.key != "" && !onlyPrefix {
		if info, err = l.head(ctx); err == nil {
			return info, nil
		}
		if _, unexplained := errors.AsType[badRequest](err); !unexplained && !isAbsentOrDenied(err) {
			return info, err
		}
	}
	// Unlike the answer to HEAD, this one tells a missing bucket or a wrong password from the rest.
	below, listErr := l.list(ctx, false, 1)
	switch {
	case listErr != nil:
		return info, listErr
	case len(below) > 0 || l.key == "":
		return storage.ObjectInfo{Path: l.String()}, nil
	case errors.Is(err, fs.ErrPermission):
		alike, _ := l.listWith(ctx, minio.ListObjectsOptions{Prefix: l.key, MaxKeys: 1})
		if _, exists := alike[""]; exists {
			return info, fmt.Errorf("%s exists, but %s", l, err.Error())
		}
	}
	return info, err
}

// List implements storage.FS.
func (f *Files) List(dir string) ([]string, error) {
	var listing map[string]storage.ObjectInfo
	if err := f.ask(dir, func(l location) (err error) {
		listing, err = l.list(f.ctx, false, 0)
		return err
	}); err != nil {
		return nil, err
	}
	var names []string
	for name := range listing {
		// Consoles and Hadoop mark folders with empty objects.
		if name = strings.TrimSuffix(name, "/"); name != "" && !strings.HasSuffix(name, "_$folder$") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.listings[storage.Clean(dir)] = listing
	return slices.Compact(names), nil
}

// Open implements storage.FS. All reads are of the version that Stat gives.
func (f *Files) Open(name string) (storage.File, error) {
	found := f.stat(name, false)
	if found.err != nil {
		return nil, found.err
	}
	if found.info.IsDir() {
		return nil, errors.New("it is a prefix, and not an object")
	}
	l, err := locate(name)
	if err != nil {
		return nil, err
	}
	return &file{object: pool.open(f, l, found.info)}, nil
}

type file struct {
	*object
	closed sync.Once
}

func (f *file) Stat() (fs.FileInfo, error) { return f.info, nil }

// Current implements storage.Object.
func (f *file) Current() (fs.FileInfo, error) {
	found := f.files.stat(f.info.Path, true)
	return found.info, found.err
}

func (f *file) Close() error {
	f.closed.Do(func() { pool.close(f.object) })
	return nil
}
