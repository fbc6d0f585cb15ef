package columnar

import (
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// maxZstdWindow admits every level but 21 and 22.
const maxZstdWindow = 32 << 20

// zstdStreams are decoders that start no goroutines, so they need no closing.
var zstdStreams = sync.Pool{New: func() any {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxZstdWindow)) // The options are valid.
	return decoder
}}

type zstdStream struct{ *zstd.Decoder }

// Unzstd returns the content of a zstd stream.
func Unzstd(r io.Reader) (io.ReadCloser, error) {
	decoder := zstdStreams.Get().(*zstd.Decoder)
	return zstdStream{decoder}, decoder.Reset(r)
}

func (z zstdStream) Close() error {
	defer zstdStreams.Put(z.Decoder)
	return z.Reset(nil)
}
