package testenv

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/mapmm/mapmm/internal/testenv/s3server"
)

// S3 is a bucket of one test, on a server that the package's tests share. Its methods work in a cleanup too.
type S3 struct {
	*s3server.Server
	Bucket string
	// URL is s3:// and the bucket.
	URL string
}

var sharedS3 struct {
	sync.Mutex
	server *s3server.Server
}

// StartS3 returns an empty bucket. It points the AWS_* variables of this process
// at the server, which is $MAPMM_TEST_MINIO, or else minio.
func StartS3(t testing.TB) *S3 {
	t.Helper()
	Long(t)
	sharedS3.Lock()
	defer sharedS3.Unlock()
	if sharedS3.server == nil {
		program, err := s3server.Find()
		if err != nil {
			Missing(t, err.Error())
		}
		if sharedS3.server, err = s3server.Start(program, os.TempDir()); err != nil {
			t.Fatal(err)
		}
		sharedS3.server.SetEnvironment()
	}
	s := &S3{Server: sharedS3.server, Bucket: strings.ToLower(rand.Text())}
	s.URL = "s3://" + s.Bucket
	if err := s.Client.MakeBucket(context.Background(), s.Bucket, minio.MakeBucketOptions{}); err != nil {
		t.Fatal(err)
	}
	return s
}

func stopS3() {
	if sharedS3.server != nil {
		sharedS3.server.Stop()
	}
}

// Put stores an object.
func (s *S3) Put(t testing.TB, key string, content []byte) {
	t.Helper()
	if _, err := s.Client.PutObject(context.Background(), s.Bucket, key, bytes.NewReader(content), int64(len(content)), minio.PutObjectOptions{DisableContentSha256: true}); err != nil {
		t.Fatal(err)
	}
}

// Get returns an object.
func (s *S3) Get(t testing.TB, key string) (content []byte) {
	t.Helper()
	object, err := s.Client.GetObject(context.Background(), s.Bucket, key, minio.GetObjectOptions{})
	if err == nil {
		content, err = io.ReadAll(object)
		_ = object.Close()
	}
	if err != nil {
		t.Fatalf("%s: %v", key, err)
	}
	return content
}

// Keys lists the bucket.
func (s *S3) Keys(t testing.TB) (keys []string) {
	t.Helper()
	for object := range s.Client.ListObjectsIter(context.Background(), s.Bucket, minio.ListObjectsOptions{Recursive: true}) {
		if object.Err != nil {
			t.Fatal(object.Err)
		}
		keys = append(keys, object.Key)
	}
	return keys
}

// Uploads returns the uploads of a key that were neither completed nor aborted.
func (s *S3) Uploads(t testing.TB, key string) (ids []string) {
	t.Helper()
	for upload := range s.Client.ListIncompleteUploads(context.Background(), s.Bucket, key, true) {
		if upload.Err != nil {
			t.Fatal(upload.Err)
		}
		ids = append(ids, upload.UploadID)
	}
	return ids
}

// Proxy starts a proxy for the length of the test.
func (s *S3) Proxy(t testing.TB, decide func(*http.Request) s3server.Fault) *s3server.Proxy {
	proxy := s.NewProxy(decide)
	t.Cleanup(proxy.Close)
	return proxy
}
