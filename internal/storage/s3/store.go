package s3

import (
	"context"
	"io"
	"maps"
	"path"
	"slices"

	"github.com/minio/minio-go/v7"

	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/internal/storage"
)

type store struct{ location }

// OpenStore returns the objects under a prefix. It contacts nothing.
func OpenStore(prefix string) (storage.Store, error) {
	l, err := locate(prefix)
	if err != nil {
		return nil, storage.Describe("use", prefix, err)
	}
	return store{l}, nil
}

func (s store) Put(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	l := s.child(name)
	return l.describe("write", l.put(ctx, content, size))
}

func (s store) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	whole := &stream{location: s.child(name), ctx: ctx}
	if err := whole.retry(ctx, whole.request); err != nil {
		return nil, whole.describe("read", err)
	}
	return namedStream{whole}, nil
}

// namedStream names its object in errors.
type namedStream struct{ *stream }

func (s namedStream) Read(p []byte) (int, error) {
	n, err := s.stream.Read(p)
	if err != io.EOF { //nolint:errorlint // A wrapped one is a broken connection.
		err = s.describe("read", err)
	}
	return n, err
}

func (s store) List(ctx context.Context, dir string) (names []string, _ error) {
	l := s.child(dir)
	found, err := l.list(ctx, true, 0)
	if err != nil {
		return nil, l.describe("list", err)
	}
	for name, info := range found {
		if !info.IsDir() {
			names = append(names, path.Join(dir, name))
		}
	}
	slices.Sort(names)
	return names, nil
}

func (s store) Delete(ctx context.Context, name string) error {
	l := s.child(name)
	found, err := l.list(ctx, true, 0)
	if err != nil {
		return l.describe("remove", err)
	}
	below := slices.Collect(maps.Keys(found))
	if name != "" {
		below = append(below, "")
	}
	return l.describe("remove", parallel.For(ctx, connections, len(below), func(ctx context.Context, _, i int) error {
		return l.child(below[i]).remove(ctx)
	}))
}

func (l location) remove(ctx context.Context) error {
	return l.retry(ctx, func() error { return l.api.RemoveObject(ctx, l.bucket, l.key, minio.RemoveObjectOptions{}) })
}
