package s3

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/internal/testenv/s3server"
)

func isComplete(r *http.Request) bool {
	return r.Method == http.MethodPost && r.URL.Query().Has("uploadId")
}

func publish(ctx context.Context, bucket *testenv.S3, content, metadata []byte) error {
	return Publish(ctx, bucket.URL+"/x", bytes.NewReader(content), int64(len(content)), metadata)
}

func TestAnUploadSurvivesFaults(t *testing.T) {
	flaky, completions := s3server.Flaky(), atomic.Int64{}
	bucket, _ := behind(t, func(r *http.Request) s3server.Fault {
		if isComplete(r) && completions.Add(1) == 1 {
			return s3server.Unanswered
		}
		return flaky(r)
	})
	content := noise(partSize + 5)
	require.NoError(t, publish(t.Context(), bucket, content, []byte("{}")))
	assert.True(t, bytes.Equal(content, bucket.Get(t, "x")))
	assert.Equal(t, "{}", string(bucket.Get(t, "x.mtd")))

	require.NoError(t, publish(t.Context(), bucket, nil, nil))
	assert.Equal(t, []string{"x"}, bucket.Keys(t))
	assert.Empty(t, bucket.Get(t, "x"))
}

func TestAFailedUploadLeavesTheEarlierOutput(t *testing.T) {
	content := noise(partSize + 5)
	for name, strikes := range map[string]func(*http.Request) bool{
		"part":     func(r *http.Request) bool { return r.URL.Query().Get("partNumber") == "2" },
		"complete": isComplete,
	} {
		for _, want := range []string{"access is denied", "context canceled"} {
			t.Run(name+"/"+want, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				var bucket *testenv.S3
				bucket, _ = behind(t, func(r *http.Request) s3server.Fault {
					if !strikes(r) {
						return s3server.None
					}
					assert.Len(t, bucket.Uploads(t, "x"), 1)
					if isComplete(r) {
						assert.JSONEq(t, storage.PendingMetadata, string(bucket.Get(t, "x.mtd")))
					}
					if strings.HasPrefix(want, "context") {
						cancel()
					}
					return s3server.Denied
				})
				bucket.Put(t, "x", []byte("earlier"))
				bucket.Put(t, "x.mtd", []byte("its metadata"))
				require.ErrorContains(t, publish(ctx, bucket, content, []byte("{}")), want)
				assert.Equal(t, "earlier", string(bucket.Get(t, "x")))
				assert.Equal(t, "its metadata", string(bucket.Get(t, "x.mtd")))
				assert.Empty(t, bucket.Uploads(t, "x"))
			})
		}
	}
}

func TestNewDataNeverGetsTheEarlierMetadata(t *testing.T) {
	bucket := testenv.StartS3(t)
	bucket.Put(t, "x", []byte("earlier"))
	bucket.Put(t, "x.mtd", []byte("its metadata"))
	require.ErrorIs(t, Describing(t.Context(), bucket.URL+"/x", nil, func() error {
		bucket.Put(t, "x", []byte("new"))
		return context.Canceled
	}), context.Canceled)
	assert.JSONEq(t, storage.PendingMetadata, string(bucket.Get(t, "x.mtd")))
}

func TestATreeThatLostItsPrefixNeitherCommitsNorDeletes(t *testing.T) {
	ctx, bucket := t.Context(), testenv.StartS3(t)
	first, err := CreateTree(ctx, bucket.URL+"/out")
	require.NoError(t, err)
	require.ErrorContains(t, CheckTree(ctx, bucket.URL+"/out"), "there are objects under that prefix")

	// A user does as that message says, and runs the second job again.
	require.NoError(t, first.Delete(ctx, ""))
	second, err := CreateTree(ctx, bucket.URL+"/out")
	require.NoError(t, err)
	require.NoError(t, second.Commit(ctx, "last", []byte("second")))

	require.ErrorContains(t, first.Commit(ctx, "last", []byte("first")), "its objects were removed while the job ran")
	first.Abort()
	assert.Equal(t, []string{"out/last"}, bucket.Keys(t))
	assert.Equal(t, "second", string(bucket.Get(t, "out/last")))
	require.ErrorContains(t, CheckTree(ctx, bucket.URL), "it is a bucket")
}
