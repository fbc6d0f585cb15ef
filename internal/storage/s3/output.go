package s3

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/mapmm/mapmm/internal/storage"
)

// CheckOutput fails if an object could not be written. It leaves nothing there.
func CheckOutput(ctx context.Context, path string) error {
	l, err := locate(path)
	if err != nil {
		return storage.Describe("write", path, err)
	}
	if l.key == "" {
		return l.describe("write", errors.New("it is a bucket; name an object or a prefix in it"))
	}
	u, err := l.startUpload(ctx)
	if err != nil {
		return l.describe("write", err)
	}
	u.abort()
	if storage.Clean(path) == path {
		if below, _ := l.list(ctx, false, 1); len(below) > 0 {
			return l.describe("write", errors.New("it is a prefix that holds objects; remove them, or choose another name"))
		}
	}
	return nil
}

// Publish makes an object appear whole, in place of any earlier one. The .mtd
// object beside it is dealt with as in Describing.
func Publish(ctx context.Context, path string, content io.ReaderAt, size int64, metadata []byte) error {
	l, err := locate(path)
	if err != nil {
		return storage.Describe("write", path, err)
	}
	place, abort, err := l.stage(ctx, content, size)
	if err != nil {
		return l.describe("write", err)
	}
	defer abort()
	return Describing(ctx, path, metadata, func() error { return l.describe("write", place()) })
}

// Describing calls place while the .mtd object beside path says that the data is
// incomplete. Then that object gets metadata or, if that is nil, is removed.
func Describing(ctx context.Context, path string, metadata []byte, place func() error) error {
	data, err := locate(path)
	if err != nil {
		return storage.Describe("write", path, err)
	}
	l := data
	l.key += storage.MetadataSuffix
	earlier, err := l.readSmall(ctx)
	if err != nil {
		return l.describe("replace", err)
	}
	if earlier == nil && metadata == nil {
		return place()
	}
	before, err := data.version(ctx)
	if err != nil {
		return data.describe("replace", err)
	}
	if err = l.settle(ctx, []byte(storage.PendingMetadata)); err == nil {
		err = place()
	}
	// An interrupted job still tidies up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
	defer cancel()
	if err != nil {
		// A request that failed may have been carried out. Then the earlier metadata would lie, so the mark stays.
		if now, unknown := data.version(ctx); unknown != nil || now != before {
			return err
		}
		metadata = earlier
	}
	return cmp.Or(err, l.settle(ctx, metadata))
}

// version returns the ETag, or "" for an object that is absent or may not be read.
func (l location) version(ctx context.Context) (string, error) {
	info, err := l.head(ctx)
	if isAbsentOrDenied(err) {
		return "", nil
	}
	return info.ETag, err
}

// readSmall returns nil for an object that is absent or may not be read.
func (l location) readSmall(ctx context.Context) ([]byte, error) {
	const most = 1 << 20
	whole := &stream{location: l, ctx: ctx}
	defer whole.Close() //nolint:errcheck // It was only read.
	switch err := l.retry(ctx, whole.request); {
	case isAbsentOrDenied(err):
		return nil, nil
	case err != nil:
		return nil, err
	case whole.end > most:
		return nil, errors.New("it is too large to be metadata")
	}
	return io.ReadAll(whole)
}

// settle writes an object or, if content is nil, removes it.
func (l location) settle(ctx context.Context, content []byte) error {
	if content == nil {
		return l.describe("remove", l.remove(ctx))
	}
	return l.describe("write", l.put(ctx, bytes.NewReader(content), int64(len(content))))
}
