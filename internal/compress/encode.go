package compress

import (
	"cmp"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Encoders are kept, since each serves for one small stream after another. Their options cannot be wrong.
var (
	gzipWriters = sync.Pool{New: func() any {
		w, _ := gzip.NewWriterLevel(nil, gzipLevel)
		return w
	}}
	zstdWriters = sync.Pool{New: func() any {
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(shareSize/4), zstd.WithLowerEncoderMem(true))
		return w
	}}
)

func encodeGzip(dst io.Writer, src *io.SectionReader) error {
	w := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(w)
	w.Reset(dst)
	_, err := io.Copy(w, src)
	return cmp.Or(err, w.Close())
}

func encodeZstd(dst io.Writer, src *io.SectionReader) error {
	w := zstdWriters.Get().(*zstd.Encoder)
	defer zstdWriters.Put(w)
	w.ResetContentSize(dst, src.Size())
	_, err := w.ReadFrom(src)
	return cmp.Or(err, w.Close())
}
