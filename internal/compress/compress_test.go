package compress

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strconv"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func numbers(size int) []byte {
	rng := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for len(text) < size {
		text = append(strconv.AppendInt(text, rng.Int64N(1<<rng.IntN(30)), 10), '\n')
	}
	return text[:size]
}

func section(content []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
}

func pack(t *testing.T, c *Codec, plain []byte, threads int) []byte {
	var packed bytes.Buffer
	require.NoError(t, c.Pack(t.Context(), &packed, section(plain), threads))
	return packed.Bytes()
}

func unpack(c *Codec, packed []byte) ([]byte, error) {
	r, err := c.Unpack("x", bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	plain, err := io.ReadAll(iotest.HalfReader(r))
	return plain, errors.Join(err, r.Close())
}

func eachWritten(t *testing.T, test func(*testing.T, *Codec)) {
	for _, name := range []string{"x.gz", "x.zst"} {
		t.Run(name, func(t *testing.T) { test(t, ByExtension(name)) })
	}
}

func TestBytesDoNotDependOnThreads(t *testing.T) {
	eachWritten(t, func(t *testing.T, c *Codec) {
		for _, size := range []int{0, 1, inline, shareSize, 5*shareSize + 17} {
			plain := numbers(size)
			packed := pack(t, c, plain, 1)
			for _, threads := range []int{2, 3, 16} {
				require.True(t, bytes.Equal(packed, pack(t, c, plain, threads)), "%d bytes on %d threads", size, threads)
			}
			require.Same(t, c, ByMagic(packed))
			again, err := unpack(c, packed)
			require.NoError(t, err)
			require.True(t, bytes.Equal(plain, again), size)
		}
	})
}

func TestGzipIsOneMemberToTheStandardLibrary(t *testing.T) {
	plain := numbers(3 * shareSize)
	r, err := gzip.NewReader(bufio.NewReader(bytes.NewReader(pack(t, ByExtension(".gz"), plain, 2))))
	require.NoError(t, err)
	r.Multistream(false)
	again, err := io.ReadAll(r)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(plain, again))
}

func TestFaultsFarIntoAFile(t *testing.T) {
	eachWritten(t, func(t *testing.T, c *Codec) {
		packed := pack(t, c, numbers(2*shareSize), 2)
		_, err := unpack(c, packed[:len(packed)-100])
		require.EqualError(t, err, "x is cut off: its "+c.Name+" data ends early")
		packed[len(packed)-2] ^= 1
		_, err = unpack(c, packed)
		require.ErrorContains(t, err, "x has damaged "+c.Name+" data")
	})
}

func TestClosingStopsTheReadingAhead(t *testing.T) {
	packed := bytes.NewReader(pack(t, ByExtension(".gz"), numbers(8*shareSize), 2))
	r, err := ByExtension(".gz").Unpack("x", packed)
	require.NoError(t, err)
	_, err = io.CopyN(io.Discard, r, shareSize)
	require.NoError(t, err)
	require.NoError(t, r.Close())
	assert.Greater(t, packed.Len(), int(packed.Size()/2))
}

// failing takes so many bytes, and then calls fail.
type failing struct {
	room int
	fail func() error
}

func (f *failing) Write(p []byte) (int, error) {
	if f.room -= len(p); f.room < 0 {
		return len(p), f.fail()
	}
	return len(p), nil
}

func TestPackingEndsOnFailureOrCancel(t *testing.T) {
	eachWritten(t, func(t *testing.T, c *Codec) {
		plain, full := numbers(24*shareSize), errors.New("full")
		require.ErrorIs(t, c.Pack(t.Context(), &failing{shareSize, func() error { return full }}, section(plain), 3), full)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		require.ErrorIs(t, c.Pack(ctx, &failing{shareSize, func() error { cancel(); return nil }}, section(plain), 3), context.Canceled)
	})
}
