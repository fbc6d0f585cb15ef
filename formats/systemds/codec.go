package systemds

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/pierrec/lz4/v4"

	"github.com/mapmm/mapmm/internal/compress"
)

// codec is one of Hadoop's compressions.
type codec struct {
	name string
	// open decodes source. It may reuse earlier, which is nil or what it last returned.
	open func(source, earlier io.Reader) (io.Reader, error)
}

// codecs goes by the names of Hadoop's classes.
var codecs = map[string]*codec{
	"DefaultCodec": {"zlib", openZlib},
	"DeflateCodec": {"zlib", openZlib},
	"GzipCodec": {"gzip", func(source, earlier io.Reader) (io.Reader, error) {
		if r, ok := earlier.(*gzip.Reader); ok {
			return r, r.Reset(source)
		}
		return gzip.NewReader(source)
	}},
	"ZStandardCodec": {"zstd", func(source, earlier io.Reader) (io.Reader, error) {
		if r, ok := earlier.(interface{ Reset(io.Reader) error }); ok {
			return earlier, r.Reset(source)
		}
		return compress.NewZstdDecoder(source)
	}},
	"BZip2Codec": {"bzip2", func(source, _ io.Reader) (io.Reader, error) { return bzip2.NewReader(source), nil }},
	"SnappyCodec": {"Snappy", chunked(func(src, dst []byte) (int, error) {
		if n, err := snappy.DecodedLen(src); err != nil || n > len(dst) {
			return 0, errChunk
		}
		plain, err := snappy.Decode(dst, src)
		return len(plain), err
	})},
	"Lz4Codec": {"LZ4", chunked(lz4.UncompressBlock)},
}

func openZlib(source, earlier io.Reader) (io.Reader, error) {
	if r, ok := earlier.(zlib.Resetter); ok {
		return earlier, r.Reset(source, nil)
	}
	return zlib.NewReader(source)
}

// maxChunk is four times the buffer that Hadoop compresses by default.
const maxChunk = 1 << 20

var errChunk = errors.New("a compressed chunk is damaged, or above the limit of 1 MiB")

// chunks is Hadoop's framing for codecs that have none. A group is its plain
// length, and then as many chunks as fill that, each after its packed length.
type chunks struct {
	source io.Reader
	decode func(src, dst []byte) (int, error)
	// left is the plain bytes of the group that are not yet decoded.
	left          int
	packed, plain []byte
	ready         bytes.Reader
}

func chunked(decode func(src, dst []byte) (int, error)) func(source, earlier io.Reader) (io.Reader, error) {
	return func(source, earlier io.Reader) (io.Reader, error) {
		c := &chunks{source: source, decode: decode}
		if old, ok := earlier.(*chunks); ok {
			c.packed, c.plain = old.packed, old.plain
		}
		return c, nil
	}
}

func (c *chunks) Read(p []byte) (int, error) {
	for c.ready.Len() == 0 {
		var length int32
		if err := binary.Read(c.source, binary.BigEndian, &length); err != nil {
			return 0, err
		}
		if length < 0 || c.left > 0 && length > maxChunk {
			return 0, errChunk
		}
		if c.left == 0 {
			c.left = int(length)
		} else if err := c.decodeChunk(int(length)); err != nil {
			return 0, err
		}
	}
	return c.ready.Read(p)
}

func (c *chunks) decodeChunk(length int) error {
	room := min(c.left, maxChunk)
	c.packed, c.plain = slices.Grow(c.packed[:0], length)[:length], slices.Grow(c.plain[:0], room)[:room]
	if _, err := io.ReadFull(c.source, c.packed); err != nil {
		return err
	}
	n, err := c.decode(c.packed, c.plain)
	if err != nil {
		return errChunk
	}
	c.left -= n
	c.ready.Reset(c.plain[:n])
	return nil
}
