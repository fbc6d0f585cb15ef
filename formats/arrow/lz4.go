package arrow

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/pierrec/lz4/v4"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats/internal/columnar"
	"github.com/mapmm/mapmm/internal/storage"
)

var lz4Streams = sync.Pool{New: func() any { return lz4.NewReader(nil) }}

type lz4Stream struct{ reader *lz4.Reader }

func unlz4(r io.Reader) (io.ReadCloser, error) {
	reader := lz4Streams.Get().(*lz4.Reader)
	reader.Reset(r)
	return lz4Stream{reader}, nil
}

func (s lz4Stream) Read(p []byte) (int, error) { return s.reader.Read(p) }

func (s lz4Stream) Close() error {
	s.reader.Reset(nil)
	lz4Streams.Put(s.reader)
	return nil
}

// An LZ4 frame with no options is a header, blocks that each follow a word with
// their length, and a word of 0.
const (
	frameHeader = 7
	frameWord   = 4
	// storedBlock marks the length of a block that is not compressed.
	storedBlock = 1 << 31
)

// storedFrame reads at any offset of an LZ4 frame whose blocks are stored as they
// are, which is what becomes of most floats.
type storedFrame struct {
	in              *storage.Input
	stored          blocks.Range
	size, blockSize int64
	// checked counts the first blocks, which are known to be full and stored.
	checked atomic.Int64
}

// asStoredFrame returns nil unless the bytes are a frame that has no checksum to
// verify, and the length that size bytes take in stored blocks.
func asStoredFrame(in *storage.Input, stored blocks.Range, size int64) *storedFrame {
	var ends [frameHeader + frameWord]byte
	if size <= 0 || size > stored.Len()-int64(len(ends)) {
		return nil
	}
	_, headErr := in.ReadAt(ends[:frameHeader], stored.From)
	_, tailErr := in.ReadAt(ends[frameHeader:], stored.To-frameWord)
	const magic, version, independent = "\x04\x22\x4d\x18", 0x40, 0x20
	f := &storedFrame{in: in, stored: stored, size: size, blockSize: 1 << (8 + 2*(ends[5]>>4&7))}
	if headErr != nil || tailErr != nil || string(ends[:len(magic)]) != magic || ends[4]&^independent != version ||
		stored.Len() != int64(len(ends))+size+frameWord*(blocks.Range{To: size}).Count(f.blockSize) {
		return nil
	}
	// The two ends make an empty frame, in which the library checks all that is left to check.
	empty, _ := unlz4(bytes.NewReader(ends[:]))
	defer func() { _ = empty.Close() }()
	if _, err := empty.Read(make([]byte, 1)); !errors.Is(err, io.EOF) || binary.LittleEndian.Uint32(ends[frameHeader:]) != 0 {
		return nil
	}
	return f
}

// place returns the offset of a block's data.
func (f *storedFrame) place(block int64) int64 {
	return f.stored.From + frameHeader + frameWord + block*(frameWord+f.blockSize)
}

// ReadAt implements io.ReaderAt, for bytes inside the content.
func (f *storedFrame) ReadAt(p []byte, at int64) (int, error) {
	if !f.isStored((blocks.Range{To: at + int64(len(p))}).Count(f.blockSize)) {
		return f.decode(p, at)
	}
	for done := 0; done < len(p); {
		block, within := (at+int64(done))/f.blockSize, (at+int64(done))%f.blockSize
		n, err := f.in.ReadAt(p[done:min(len(p), done+int(f.blockSize-within))], f.place(block)+within)
		if done += n; err != nil {
			return done, err
		}
	}
	return len(p), nil
}

// isStored reports whether so many of the first blocks are as the frame's length
// suggests. To look at all of them on opening would take a pass over the file.
func (f *storedFrame) isStored(count int64) bool {
	for block := f.checked.Load(); block < count; block = f.checked.Load() {
		var word [frameWord]byte
		_, err := f.in.ReadAt(word[:], f.place(block)-frameWord)
		if err != nil || int64(binary.LittleEndian.Uint32(word[:])) != storedBlock|(blocks.Range{To: f.size}).Step(f.blockSize, block).Len() {
			return false
		}
		f.checked.CompareAndSwap(block, block+1)
	}
	return true
}

// decode is ReadAt for a frame that is damaged, or has that length by chance.
func (f *storedFrame) decode(p []byte, at int64) (int, error) {
	content, _ := unlz4(io.NewSectionReader(f.in, f.stored.From, f.stored.Len()))
	defer func() { _ = content.Close() }()
	_, err := io.CopyN(io.Discard, content, at)
	if err == nil {
		_, err = io.ReadFull(content, p)
	}
	if err == nil && at+int64(len(p)) == f.size {
		err = columnar.RequireEnd(content)
	}
	if err != nil {
		return 0, fmt.Errorf("%s: the LZ4 frame at byte %d is damaged: %v", f.in.Name(), f.stored.From, err) //nolint:errorlint // io.EOF must not pass for an end.
	}
	return len(p), nil
}
