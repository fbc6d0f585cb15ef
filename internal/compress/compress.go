// Package compress owns the compressions that a whole file may be stored in.
package compress

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// Codec is one compression.
type Codec struct {
	Name       string
	magics     []string
	extensions []string
	open       func(io.Reader) (io.Reader, error)
	// Pack compresses src to dst, in bytes that do not depend on the number of
	// threads. It is nil for a codec that is only read.
	Pack func(ctx context.Context, dst io.Writer, src *io.SectionReader, threads int) error
	// Encode is Pack on one thread and in little memory, for one of many small streams.
	Encode func(dst io.Writer, src *io.SectionReader) error
}

// The codecs.
var (
	Gzip = &Codec{"gzip", []string{"\x1f\x8b"}, []string{".gz"}, openGzip, packGzip, encodeGzip}
	// The second magic is the skippable frame that pzstd starts with.
	Zstd  = &Codec{"zstd", []string{"\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"}, []string{".zst", ".zstd"}, NewZstdDecoder, packZstd, encodeZstd}
	Bzip2 = &Codec{"bzip2", []string{"BZh"}, []string{".bz2"}, func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }, nil, nil}
	// Zlib has no magic, and occurs only inside formats that name it.
	Zlib = &Codec{Name: "zlib", open: func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) }}

	codecs = []*Codec{Gzip, Zstd, Bzip2}
)

// gzipReaders are kept, as a file is opened several times for a look at its start.
var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func openGzip(r io.Reader) (io.Reader, error) {
	z := gzipReaders.Get().(*gzip.Reader)
	return z, z.Reset(r)
}

func find(matches func(*Codec) bool) *Codec {
	if i := slices.IndexFunc(codecs, matches); i >= 0 {
		return codecs[i]
	}
	return nil
}

// ByMagic returns the codec that the first four bytes of a file show, or nil.
func ByMagic(head []byte) *Codec {
	return find(func(c *Codec) bool {
		return slices.ContainsFunc(c.magics, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) })
	})
}

// ByExtension returns the codec that a file's name shows, or nil.
func ByExtension(path string) *Codec {
	return find(func(c *Codec) bool { return slices.Contains(c.extensions, strings.ToLower(filepath.Ext(path))) })
}

// Footprint returns about how much memory it takes to decode a file, beyond the
// small buffers that any file needs.
func Footprint(file io.ReaderAt) int64 {
	var head [zstd.HeaderMaxSize]byte
	// An error will recur when the file is read.
	n, _ := file.ReadAt(head[:], 0)
	switch ByMagic(head[:n]) {
	case Zstd:
		return zstdWindow(head[:n])
	case Bzip2:
		return 4 << 20
	}
	return 0
}

// Unpack returns the content of a file, whose name its errors start with. Past
// the first bytes it is decoded on a goroutine of its own, while the caller uses
// what came before.
func (c *Codec) Unpack(name string, packed io.Reader) (io.ReadCloser, error) {
	d, err := c.Decode(name, bufio.NewReaderSize(packed, 64<<10))
	if err != nil {
		return nil, err
	}
	return &ahead{source: d}, nil
}

// Decode is Unpack with no buffer and no goroutine of its own.
func (c *Codec) Decode(name string, packed io.Reader) (_ io.ReadCloser, err error) {
	d := &decoder{name: name, codec: c}
	if d.plain, err = c.open(packed); err != nil {
		return nil, d.explain(err)
	}
	return d, nil
}

type decoder struct {
	name  string
	codec *Codec
	plain io.Reader
}

func (d *decoder) Read(p []byte) (int, error) {
	n, err := d.plain.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = d.explain(err)
	}
	return n, err
}

func (d *decoder) Close() error {
	switch z := d.plain.(type) {
	case *zstd.Decoder:
		spareDecoders.put(z)
	case *gzip.Reader:
		gzipReaders.Put(z)
	}
	d.plain = nil
	return nil
}

// explain never passes on io.ErrUnexpectedEOF, which callers of io.ReadFull
// would take for the end of the content.
func (d *decoder) explain(err error) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s is cut off: its %s data ends early", d.name, d.codec.Name)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("%s needs a zstd window above the limit of %d MiB: decompress it, or compress it without --long and --ultra",
			d.name, MaxZstdWindow>>20)
	}
	return fmt.Errorf("%s has damaged %s data: %w", d.name, d.codec.Name, err)
}
