package s3

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/internal/testenv/s3server"
)

const mib = 1 << 20

func TestMain(m *testing.M) {
	defer testenv.RemovePrograms()
	m.Run()
}

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

// behind returns a bucket that this package reaches only through a proxy.
func behind(t *testing.T, decide func(*http.Request) s3server.Fault) (*testenv.S3, *s3server.Proxy) {
	bucket := testenv.StartS3(t)
	proxy := bucket.Proxy(t, decide)
	t.Setenv("AWS_ENDPOINT_URL", proxy.URL)
	return bucket, proxy
}

// openNoise stores an object, and opens it with an empty pool of some size.
func openNoise(t *testing.T, bucket *testenv.S3, size int, poolSize int64) (*storage.Input, []byte) {
	content, files := noise(size), NewFiles(t.Context(), t.TempDir())
	bucket.Put(t, "x", content)
	in, err := storage.OpenIn(files, bucket.URL+"/x")
	require.NoError(t, err)
	memory.GrantReadAhead(2 * poolSize)
	t.Cleanup(func() {
		pool.mu.Lock()
		assert.LessOrEqual(t, int64(len(pool.slabs))*slabPages*pageSize, poolSize)
		pool.mu.Unlock()
		require.NoError(t, in.Close())
		require.Eventually(t, func() bool {
			pool.sweep(files)
			return memory.Mapped() == 0
		}, time.Minute, time.Millisecond)
	})
	return in, content
}

func checkRead(t *testing.T, in *storage.Input, content []byte, off, size int) {
	want, got := content[off:min(off+size, len(content))], make([]byte, size)
	n, err := in.ReadAt(got, int64(off))
	assert.Equal(t, len(want) < size, err == io.EOF, "%v", err) //nolint:errorlint // It must be bare.
	assert.True(t, bytes.Equal(want, got[:n]), "%d bytes at %d: %v", size, off, err)
}

func TestAnyReadsSurviveFaults(t *testing.T) {
	bucket, proxy := behind(t, s3server.Flaky())
	in, content := openNoise(t, bucket, 12*mib+7, 4*mib)
	var readers sync.WaitGroup
	// There are more readers than pages.
	for seed := range uint64(24) {
		readers.Go(func() {
			rng := rand.New(rand.NewPCG(seed, 0))
			for range 8 {
				checkRead(t, in, content, rng.IntN(len(content)), rng.IntN(1<<rng.IntN(24)))
			}
		})
	}
	readers.Wait()
	assert.Greater(t, proxy.Faults.Load(), int64(10))
}

func TestSmallReadsInOrderBecomeFewRequests(t *testing.T) {
	bucket, proxy := behind(t, s3server.Sound)
	const size, step = 48 * mib, 100_000
	in, content := openNoise(t, bucket, size, 32*mib)
	for off := 0; off < size; off += step {
		checkRead(t, in, content, off, step)
	}
	assert.Equal(t, int64(size), proxy.Bytes.Load())
	assert.Less(t, proxy.Requests.Load(), int64(size/mib))
}

func TestReadsByColumnsDownloadLittleMore(t *testing.T) {
	bucket, proxy := behind(t, s3server.Sound)
	const size, row, piece = 12 * mib, 300_000, 10_000
	in, content := openNoise(t, bucket, size, 4*mib)
	for col := 0; col < row; col += piece {
		for off := col; off < size; off += row {
			checkRead(t, in, content, off, piece)
		}
	}
	assert.LessOrEqual(t, proxy.Bytes.Load(), int64(3*size))
	assert.Less(t, proxy.Requests.Load(), int64(100), "of 1,260 reads")
}

func TestAnObjectThatChangesIsAnError(t *testing.T) {
	for name, replacement := range map[string][]byte{"same size": make([]byte, 2*mib), "shorter": {1}, "removed": nil} {
		t.Run(name, func(t *testing.T) {
			bucket := testenv.StartS3(t)
			in, content := openNoise(t, bucket, 2*mib, 4*mib)
			checkRead(t, in, content, 0, 100)
			require.NoError(t, in.Verify())
			if bucket.Put(t, "x", replacement); replacement == nil {
				objects, _ := OpenStore(bucket.URL)
				require.NoError(t, objects.Delete(t.Context(), "x"))
			}
			_, err := in.ReadAt(make([]byte, 10), mib)
			require.ErrorContains(t, err, "changed while it was being read")
			require.ErrorContains(t, in.Verify(), "changed while it was being read")
		})
	}
}

func TestAListingIsPagedAndAnswersForItsObjects(t *testing.T) {
	var pages atomic.Int64
	bucket, proxy := behind(t, func(r *http.Request) s3server.Fault {
		if r.URL.Query().Has("continuation-token") && pages.Add(1) == 1 {
			return s3server.Cut
		}
		return s3server.None
	})
	want := make([]string, 1003)
	require.NoError(t, parallel.For(t.Context(), 8, len(want), func(_ context.Context, _, i int) error {
		want[i] = fmt.Sprintf("%04d", i)
		bucket.Put(t, "d/"+want[i], nil)
		return nil
	}))
	bucket.Put(t, "d/sub/x", nil)
	bucket.Put(t, "d/sub_$folder$", nil)
	files := NewFiles(t.Context(), "")
	names, err := files.List(bucket.URL + "/d")
	require.NoError(t, err)
	assert.Equal(t, append(want, "sub"), names)
	assert.Equal(t, int64(2), pages.Load())

	before := proxy.Requests.Load()
	for _, name := range names {
		info, err := files.Stat(bucket.URL + "/d/" + name)
		require.NoError(t, err)
		assert.Equal(t, name == "sub", info.IsDir())
	}
	_, err = files.Stat(bucket.URL + "/d/absent")
	require.ErrorIs(t, err, fs.ErrNotExist)
	assert.Equal(t, before, proxy.Requests.Load())
}

func TestAFailureIsNotTakenForAbsence(t *testing.T) {
	bucket := testenv.StartS3(t)
	files := NewFiles(t.Context(), "")
	assert.False(t, storage.Exists(files, bucket.URL+"/absent"))
	require.NoError(t, files.Err())
	assert.False(t, storage.Exists(files, "s3://"+strings.Repeat("z", 10)+"/x"))
	require.ErrorContains(t, files.Err(), "has no bucket zzzzzzzzzz")
}

func TestClosedObjectsAreForgotten(t *testing.T) {
	files := NewFiles(t.Context(), t.TempDir())
	open := func(name string) *object { return pool.open(files, location{}, storage.ObjectInfo{Path: name}) }
	defer pool.close(open("stays open"))
	for i := range 100 {
		pool.close(open(fmt.Sprint(i)))
	}
	assert.Len(t, files.objects, 1)
}
