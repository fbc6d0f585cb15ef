package columnar

import (
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/mapmm/mapmm/internal/compress"
)

// zstdStreams are decoders that start no goroutines, so they need no closing.
var zstdStreams = sync.Pool{New: func() any {
	decoder, _ := compress.NewZstdDecoder(nil) // With nothing to read, it cannot fail.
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
