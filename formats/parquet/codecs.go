package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/mapmm/mapmm/formats/internal/columnar"
)

// codec decompresses a page at once, or as a stream, or either way. It calls
// the compression libraries itself: parquet-go's wrappers grow their output
// to whatever the data asks for.
type codec struct {
	// whole returns the bytes that it wrote to dst.
	whole  func(dst, src []byte) (int, error)
	stream func(io.Reader) (io.ReadCloser, error)
}

var codecs = map[format.CompressionCodec]codec{
	format.Uncompressed: {stream: func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(r), nil }},
	format.Snappy:       {whole: unsnappy, stream: newSnappyStream},
	format.Gzip:         {stream: func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }},
	format.Brotli:       {stream: func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(brotli.NewReader(r)), nil }},
	format.Zstd:         {whole: unzstd, stream: columnar.Unzstd},
	format.Lz4Raw:       {whole: unlz4},
	format.Lz4:          {whole: unlz4Hadoop},
}

var errSize = errors.New("it does not have the declared size")

func unsnappy(dst, src []byte) (int, error) {
	if n, err := snappy.DecodedLen(src); err != nil || n != len(dst) {
		return n, err
	}
	out, err := snappy.Decode(dst, src)
	return len(out), err
}

var zstdPages = sync.Pool{New: func() any {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)) // The options are valid.
	return decoder
}}

func unzstd(dst, src []byte) (int, error) {
	decoder := zstdPages.Get().(*zstd.Decoder)
	defer zstdPages.Put(decoder)
	out, err := decoder.DecodeAll(src, dst[:0:len(dst)+columnar.Padding])
	if err == nil && len(out) > 0 && &out[0] != &dst[0] {
		copy(dst, out)
	}
	return len(out), err
}

func unlz4(dst, src []byte) (int, error) { return lz4.UncompressBlock(src, dst) }

// unlz4Hadoop reads frames of a size and one or more sized blocks. Early versions
// of Arrow wrote one bare block under the same codec's name.
func unlz4Hadoop(dst, src []byte) (int, error) {
	rest, done := src, 0
	size := func() int {
		if len(rest) < 4 {
			return -1
		}
		n := int(int32(binary.BigEndian.Uint32(rest)))
		rest = rest[4:]
		return n
	}
	for frameEnd := 0; done < len(dst); {
		if done == frameEnd {
			frameEnd += size()
		}
		block := size()
		if frameEnd <= done || frameEnd > len(dst) || block < 0 || block > len(rest) {
			return unlz4(dst, src)
		}
		n, err := unlz4(dst[done:frameEnd], rest[:block])
		if err != nil {
			return unlz4(dst, src)
		}
		rest, done = rest[block:], done+n
	}
	return done, nil
}

// content is the decompressed bytes of one page at a time.
type content struct {
	columnar.Stream
	whole columnar.Buffer
	// plain is the same bytes, if they are read in place.
	plain *io.SectionReader
}

func newContent(m *columnar.Memory) content {
	return content{Stream: m.NewStream(), whole: m.NewBuffer()}
}

func (c *content) close() {
	c.Close()
	c.whole.Free()
}

// load starts on a page, but for its first bytes, which are not compressed.
// compressed is needed only during the call.
func (c *content) load(from chunk, p *page, skip int64, compressed *columnar.Buffer, m *columnar.Memory) error {
	stored := from.stored(p, skip)
	size, name := int64(p.size)-skip, from.codecOf(p)
	if name == format.Uncompressed && from.Codec != name || size == 0 {
		name, size = format.Uncompressed, min(size, stored.Size())
	}
	codec, known := codecs[name]
	if !known {
		return fmt.Errorf("it is compressed with %v, which is not supported", name)
	}
	if c.plain = from.plainContent(p, skip); c.plain != nil {
		c.SetReader(io.NopCloser(c.plain), size)
		return nil
	}
	if codec.whole == nil || codec.stream != nil && !m.Roomy(stored.Size()+size) {
		if err := from.checkSum(p, int64(p.storedSize), nil); err != nil {
			return err
		}
		source, err := codec.stream(stored)
		if err != nil {
			return fmt.Errorf("its %v data is damaged: %w", name, err)
		}
		c.SetReader(source, size)
		return nil
	}

	src, err := compressed.Take(stored.Size())
	if err != nil {
		return err
	}
	dst, err := c.whole.Take(size)
	if err != nil {
		return err
	}
	if _, err := io.ReadFull(stored, src); err != nil {
		return err
	}
	if err := from.checkSum(p, skip, src); err != nil {
		return err
	}
	n, err := codec.whole(dst, src)
	if err == nil && n != len(dst) {
		err = errSize
	}
	if err != nil {
		return fmt.Errorf("its %v data is damaged: %w", name, err)
	}
	c.SetBytes(dst)
	return nil
}

// stored returns the bytes of a page, but for the first.
func (c chunk) stored(p *page, skip int64) *io.SectionReader {
	return io.NewSectionReader(c.in, p.body+skip, int64(p.storedSize)-skip)
}

func (c chunk) codecOf(p *page) format.CompressionCodec {
	if p.isUncompressed {
		return format.Uncompressed
	}
	return c.Codec
}

// mayBePlain reports whether a page's header leaves hope for plainContent.
func (c chunk) mayBePlain(p *page) bool {
	codec := c.codecOf(p)
	return p.crc == 0 && (codec == format.Uncompressed ||
		codec == format.Snappy && hardlyShrinks(int64(p.size), int64(p.storedSize)))
}

// plainContent returns a page's content, but for its first bytes, if that can be read in place. Else it returns nil.
func (c chunk) plainContent(p *page, skip int64) *io.SectionReader {
	stored, size := c.stored(p, skip), int64(p.size)-skip
	switch {
	case !c.mayBePlain(p), size > stored.Size() && c.codecOf(p) == format.Uncompressed:
		return nil
	case c.codecOf(p) == format.Uncompressed:
		return io.NewSectionReader(c.in, p.body+skip, size)
	}
	if plain := newPlainSnappy(stored, size); plain != nil {
		return io.NewSectionReader(plain, 0, size)
	}
	return nil
}

// checkSum checks a page that has a checksum. It reads the first bytes, and is given the rest.
func (c chunk) checkSum(p *page, first int64, rest []byte) error {
	if p.crc == 0 {
		return nil
	}
	sum := crc32.NewIEEE()
	if first > 0 {
		if _, err := io.Copy(sum, io.NewSectionReader(c.in, p.body, first)); err != nil {
			return err
		}
	}
	if crc32.Update(sum.Sum32(), crc32.IEEETable, rest) != uint32(p.crc) {
		return errors.New("its checksum is wrong")
	}
	return nil
}
