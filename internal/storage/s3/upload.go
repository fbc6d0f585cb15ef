package s3

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/mapmm/mapmm/internal/parallel"
)

const (
	// Parts are read as they are sent, so their size costs no memory.
	partSize, maxParts = 16 << 20, 10_000
	uploaders          = 8
	// cleanupTime bounds the removal of what a failed job has left.
	cleanupTime = 30 * time.Second
)

// put makes an object appear whole, or leaves nothing.
func (l location) put(ctx context.Context, content io.ReaderAt, size int64) error {
	place, abort, err := l.stage(ctx, content, size)
	if err != nil {
		return err
	}
	defer abort()
	return place()
}

// stage sends all that can be sent before an object shows. One request of place is
// then enough, and abort must follow.
func (l location) stage(ctx context.Context, content io.ReaderAt, size int64) (place func() error, abort func(), _ error) {
	if size <= partSize {
		return func() error {
			return l.send(ctx, content, 0, size, func(body io.Reader, sum string) error {
				_, err := l.api.PutObject(ctx, l.bucket, l.key, body, size, sum, "", minio.PutObjectOptions{DisableContentSha256: true})
				return err
			})
		}, func() {}, nil
	}
	u, err := l.startUpload(ctx)
	if err != nil {
		return nil, nil, err
	}
	if err := u.sendParts(ctx, content, size); err != nil {
		u.abort()
		return nil, nil, err
	}
	return func() error { return u.complete(ctx) }, u.abort, nil
}

// send makes a request with a range of content and its MD5, which the server checks.
func (l location) send(ctx context.Context, content io.ReaderAt, off, size int64, request func(body io.Reader, sum string) error) error {
	hash := md5.New()
	if _, err := io.CopyN(hash, io.NewSectionReader(content, off, size), size); err != nil {
		return err
	}
	sum := base64.StdEncoding.EncodeToString(hash.Sum(nil))
	return l.retry(ctx, func() error { return request(io.NewSectionReader(content, off, size), sum) })
}

// upload is an object in parts, of which nothing shows until it is complete.
type upload struct {
	location
	id    string
	parts []minio.CompletePart
	size  int64
	ended bool
}

func (l location) startUpload(ctx context.Context) (*upload, error) {
	u := &upload{location: l}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// An upload that starts must become known, or it could not be aborted.
	known := context.WithoutCancel(ctx)
	return u, l.retry(ctx, func() (err error) {
		u.id, err = l.api.NewMultipartUpload(known, l.bucket, l.key, minio.PutObjectOptions{})
		return err
	})
}

func (u *upload) sendParts(ctx context.Context, content io.ReaderAt, size int64) error {
	step := max(partSize, (size+maxParts-1)/maxParts)
	u.size, u.parts = size, make([]minio.CompletePart, max(1, (size+step-1)/step))
	return parallel.For(ctx, uploaders, len(u.parts), func(ctx context.Context, _, i int) error {
		off := int64(i) * step
		length := min(step, size-off)
		return u.send(ctx, content, off, length, func(body io.Reader, sum string) error {
			part, err := u.api.PutObjectPart(ctx, u.bucket, u.key, u.id, i+1, body, length, minio.PutObjectPartOptions{Md5Base64: sum, DisableContentSha256: true})
			u.parts[i] = minio.CompletePart{PartNumber: i + 1, ETag: part.ETag}
			return err
		})
	})
}

func (u *upload) complete(ctx context.Context) error {
	err := u.retry(ctx, func() error {
		_, err := u.api.CompleteMultipartUpload(ctx, u.bucket, u.key, u.id, u.parts, minio.PutObjectOptions{})
		// An earlier try may have lost only its answer.
		if minio.ToErrorResponse(err).Code == minio.NoSuchUpload {
			if found, headErr := u.head(ctx); headErr == nil && found.Bytes == u.size && found.ETag == u.etag() {
				return nil
			}
		}
		return err
	})
	u.ended = err == nil
	return err
}

// etag is what S3 makes of those of the parts.
func (u *upload) etag() string {
	hash := md5.New()
	for _, part := range u.parts {
		sum, _ := hex.DecodeString(part.ETag)
		hash.Write(sum)
	}
	return fmt.Sprintf("%x-%d", hash.Sum(nil), len(u.parts))
}

// abort removes the parts of an upload that is not complete, if the server can still be reached.
func (u *upload) abort() {
	if !u.ended {
		ctx, cancel := context.WithTimeout(context.Background(), cleanupTime)
		defer cancel()
		_ = u.retry(ctx, func() error { return u.api.AbortMultipartUpload(ctx, u.bucket, u.key, u.id) })
		u.ended = true
	}
}
