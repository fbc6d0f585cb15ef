package compress

import (
	"io"
	"sync"
	"weak"

	"github.com/klauspost/compress/zstd"
)

// MaxZstdWindow admits every level of zstd but --ultra -21 and -22, and --long.
const MaxZstdWindow = 32 << 20

// NewZstdDecoder returns a decoder of bounded memory, which has a Reset method.
// It starts no goroutine, and so needs no Close.
func NewZstdDecoder(r io.Reader) (io.Reader, error) {
	if d := spareDecoders.take(); d != nil {
		return d, d.Reset(r)
	}
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(MaxZstdWindow))
}

// spareDecoders keeps the windows of one file after another from piling up as
// garbage. Unlike a sync.Pool, it hands a decoder to any thread that asks.
var spareDecoders decoderList

type decoderList struct {
	mu   sync.Mutex
	list []weak.Pointer[zstd.Decoder]
}

func (l *decoderList) put(d *zstd.Decoder) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.list = append(l.list, weak.Make(d))
}

func (l *decoderList) take() (d *zstd.Decoder) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for last := len(l.list) - 1; d == nil && last >= 0; last-- {
		d, l.list = l.list[last].Value(), l.list[:last]
	}
	return d
}

// zstdWindow returns the window that a file's first frame asks for.
func zstdWindow(head []byte) int64 {
	var h zstd.Header
	switch err := h.Decode(head); {
	case err != nil, h.Skippable:
		// This is the most that zstd takes unasked.
		return 8 << 20
	case h.SingleSegment:
		return int64(min(h.FrameContentSize, MaxZstdWindow))
	}
	return int64(min(h.WindowSize, MaxZstdWindow))
}
