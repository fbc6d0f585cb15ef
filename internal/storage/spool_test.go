package storage

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// interrupting calls between before each read.
type interrupting struct {
	io.Reader
	between func()
}

func (r interrupting) Read(p []byte) (int, error) {
	r.between()
	return r.Reader.Read(p)
}

func TestCopiesThatAreMadeAtTheSameTime(t *testing.T) {
	dir, random := t.TempDir(), rand.NewChaCha8([32]byte{})
	spool, origin := NewSpool(dir), &Input{path: "x"}
	long := make([]byte, 3*len(chunk{})+5)
	_, _ = random.Read(long)
	var shorts []*Input
	copied, err := spool.Copy(t.Context(), origin, interrupting{bytes.NewReader(long), func() {
		short, err := spool.Copy(t.Context(), origin, bytes.NewReader([]byte("short")))
		require.NoError(t, err)
		shorts = append(shorts, short)
	}})
	require.NoError(t, err)
	require.EqualValues(t, len(long), copied.Size())

	for rng, i := rand.New(random), 0; i < 50; i++ {
		from := rng.IntN(len(long))
		got := make([]byte, rng.IntN(len(long)-from+1))
		_, err := copied.ReadAt(got, int64(from))
		require.NoError(t, err)
		require.True(t, bytes.Equal(long[from:][:len(got)], got))
	}
	for _, short := range shorts {
		got, err := io.ReadAll(io.NewSectionReader(short, 0, 100))
		require.NoError(t, err)
		assert.Equal(t, "short", string(got))
	}
	require.NoError(t, spool.Close())
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}
