package arrow

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

const testBlock = 64 << 10

// frameOf has the library compress some pieces, each of which ends a block.
func frameOf(t *testing.T, option lz4.Option, pieces ...[]byte) []byte {
	var frame bytes.Buffer
	w := lz4.NewWriter(&frame)
	require.NoError(t, w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false), option))
	for _, piece := range pieces {
		_, err := w.Write(piece)
		require.NoError(t, err)
		require.NoError(t, w.Flush())
	}
	require.NoError(t, w.Close())
	return frame.Bytes()
}

func TestStoredFrames(t *testing.T) {
	content := make([]byte, 3*testBlock+1000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	open := func(frame []byte) *storedFrame {
		in := texttest.Input(t, texttest.File(t, "x.arrow", "before"+string(frame)+"after"))
		return asStoredFrame(in, blocks.Range{From: 6, To: 6 + int64(len(frame))}, int64(len(content)))
	}
	plain := lz4.ChecksumOption(false)
	full := frameOf(t, plain, content)
	// The second has the length of the first, and its later blocks lie elsewhere.
	for i, frame := range [][]byte{full, frameOf(t, plain, content[:testBlock+1000], content[testBlock+1000:])} {
		f := open(frame)
		require.NotNil(t, f)
		for _, step := range slices.Backward(slices.Collect((blocks.Range{To: int64(len(content))}).Steps(50_001))) {
			got := make([]byte, step.Len())
			_, err := f.ReadAt(got, step.From)
			require.NoError(t, err)
			require.True(t, bytes.Equal(content[step.From:step.To], got), step)
		}
		assert.Equal(t, []int64{4, 1}[i], f.checked.Load())
	}

	assert.Nil(t, open(frameOf(t, lz4.ChecksumOption(true), content)))
	assert.Nil(t, open(frameOf(t, lz4.BlockChecksumOption(true), content)))
	assert.Nil(t, open(frameOf(t, plain, make([]byte, len(content)))))
	for _, at := range []int{0, 4, 5, 6, len(full) - 1} {
		damaged := slices.Clone(full)
		damaged[at] ^= 1
		assert.Nil(t, open(damaged), at)
	}
	binary.LittleEndian.PutUint32(full[frameHeader+frameWord+testBlock:], 0)
	_, err := open(full).ReadAt(make([]byte, 10), 2*testBlock)
	require.ErrorContains(t, err, "x.arrow: the LZ4 frame at byte 6 is damaged")
}
