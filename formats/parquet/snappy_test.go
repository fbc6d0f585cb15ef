package parquet

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/stretchr/testify/require"
)

// randomSnappy returns a block of a few tags, of every kind and length.
func randomSnappy(rng *rand.Rand) []byte {
	var tags []byte
	size := 0
	for range 1 + rng.IntN(16) {
		kind, length := rng.IntN(4)*min(1, size), 1+rng.IntN(64)
		back := 1 + rng.IntN(max(1, min(size, 1<<rng.IntN(12)-1)))
		switch kind {
		case 0:
			more := rng.IntN(5)
			if length = 1 + rng.IntN([]int{60, 256, 3000, 70_000, 100}[more]); more == 0 {
				tags = append(tags, byte(length-1)<<2)
			} else {
				tags = append(append(tags, byte(59+more)<<2), binary.LittleEndian.AppendUint32(nil, uint32(length-1))[:more]...)
			}
			for range length {
				tags = append(tags, byte(rng.Uint32()))
			}
		case 1:
			length = 4 + rng.IntN(8)
			tags = append(tags, byte(back>>8<<5|(length-4)<<2|1), byte(back))
		default:
			tags = append(append(tags, byte((length-1)<<2|kind)), binary.LittleEndian.AppendUint32(nil, uint32(back))[:2*(kind-1)]...)
		}
		size += length
	}
	return append(binary.AppendUvarint(nil, uint64(size)), tags...)
}

func TestOwnSnappyReadersAgreeWithTheLibrary(t *testing.T) {
	for seed := range uint64(400) {
		rng := rand.New(rand.NewPCG(seed, 3))
		block := randomSnappy(rng)
		size, err := snappy.DecodedLen(block)
		require.NoError(t, err)
		damaged := seed%2 == 1
		if damaged {
			block[rng.IntN(min(len(block), 100))] = byte(rng.Uint32())
		}
		plain := newPlainSnappy(io.NewSectionReader(bytes.NewReader(block), 0, int64(len(block))), int64(size))
		if damaged && plain == nil {
			continue
		}
		require.NotNil(t, plain, seed)
		want, err := snappy.Decode(nil, block)
		require.NoError(t, err, seed)
		for range 10 {
			from := rng.IntN(size)
			got := make([]byte, 1+rng.IntN(size-from))
			_, err := plain.ReadAt(got, int64(from))
			require.NoError(t, err)
			require.True(t, bytes.Equal(want[from:][:len(got)], got), seed)
		}
		stream, err := newSnappyStream(bytes.NewReader(block))
		require.NoError(t, err)
		got, err := io.ReadAll(stream)
		require.NoError(t, err)
		require.True(t, bytes.Equal(want, got), seed)
	}
}
