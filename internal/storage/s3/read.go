package s3

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/mapmm/mapmm/internal/storage"
)

// stream reads a range of one version of an object. After a broken connection
// it asks for the rest.
type stream struct {
	location
	ctx context.Context
	// Without an etag, it is for the whole of whichever version is found first.
	etag    string
	at, end int64
	body    io.ReadCloser
}

func (s *stream) request() error {
	var opts minio.GetObjectOptions
	if s.etag != "" {
		if err := errors.Join(opts.SetMatchETag(s.etag), opts.SetRange(s.at, s.end-1)); err != nil {
			return final{err}
		}
	}
	body, info, header, err := s.api.GetObject(s.ctx, s.bucket, s.key, opts)
	switch status := minio.ToErrorResponse(err).StatusCode; {
	case s.etag != "" && (status == http.StatusNotFound || status == http.StatusRequestedRangeNotSatisfiable):
		return final{errChanged}
	case err != nil:
		return err
	case info.ETag == "" || s.etag == "" && info.Size < 0:
		err = errUnversioned
	case s.etag == "":
		s.etag, s.end = info.ETag, info.Size
	case info.ETag != s.etag:
		err = errChanged
	case s.at > 0 && !strings.HasPrefix(header.Get("Content-Range"), "bytes "+strconv.FormatInt(s.at, 10)+"-"):
		err = errors.New("the server does not serve ranges of bytes")
	}
	if err != nil {
		_ = body.Close()
		return final{err}
	}
	s.body = body
	return nil
}

var errUnversioned = errors.New("the server does not give its ETag and its size")

// Read implements io.Reader.
func (s *stream) Read(p []byte) (n int, err error) {
	if s.at == s.end {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), s.end-s.at)]
	if s.body != nil {
		if n, err = s.read(p); err == nil {
			return n, nil
		}
	}
	err = s.retry(s.ctx, func() (err error) {
		if err = s.request(); err == nil {
			n, err = s.read(p)
		}
		return err
	})
	return n, err
}

// read fails only if it got nothing.
func (s *stream) read(p []byte) (int, error) {
	n, err := s.body.Read(p)
	if s.at += int64(n); err != nil {
		if _ = s.Close(); n == 0 {
			return 0, err
		}
	}
	return n, nil
}

// Close implements io.Closer.
func (s *stream) Close() error {
	if s.body != nil {
		_ = s.body.Close() // It was only read.
		s.body = nil
	}
	return nil
}

// head returns the object at l.
func (l location) head(ctx context.Context) (found storage.ObjectInfo, err error) {
	err = l.retry(ctx, func() error {
		info, err := l.api.StatObject(ctx, l.bucket, l.key, minio.StatObjectOptions{})
		if err == nil && (info.ETag == "" || info.Size < 0) {
			return final{errUnversioned}
		}
		found = storage.ObjectInfo{Path: l.String(), Bytes: info.Size, ETag: info.ETag}
		return err
	})
	return found, err
}

// list returns what lies below l, by names that are relative to it. That of a
// prefix ends with a slash. A limit of 0 is none.
func (l location) list(ctx context.Context, recursive bool, limit int) (map[string]storage.ObjectInfo, error) {
	return l.listWith(ctx, minio.ListObjectsOptions{Prefix: l.prefix(), Recursive: recursive, MaxKeys: limit})
}

func (l location) listWith(ctx context.Context, opts minio.ListObjectsOptions) (found map[string]storage.ObjectInfo, err error) {
	err = l.retry(ctx, func() error {
		found = map[string]storage.ObjectInfo{}
		for object := range l.api.ListObjectsIter(ctx, l.bucket, opts) {
			if object.Err != nil {
				return object.Err
			}
			name := strings.TrimPrefix(object.Key, opts.Prefix)
			info := storage.ObjectInfo{Path: storage.Clean(l.child(name).String())}
			if name != "" && !strings.HasSuffix(name, "/") {
				if info.Bytes, info.ETag = object.Size, strings.Trim(object.ETag, `"`); info.ETag == "" || info.Bytes < 0 {
					return final{errUnversioned}
				}
			}
			if found[name] = info; len(found) == opts.MaxKeys {
				break
			}
		}
		// A listing that is cancelled just ends.
		return ctx.Err()
	})
	return found, err
}
