package text

import (
	"bufio"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mapmm/mapmm/internal/storage"
)

// maxZstdWindow admits every level of zstd but --ultra -21 and -22, and --long.
const maxZstdWindow = 32 << 20

// codec is a compression that text may be stored in.
type codec struct {
	name       string
	magics     []string
	extensions []string
	open       func(io.Reader) (io.ReadCloser, error)
}

var codecs = []codec{
	{"gzip", []string{"\x1f\x8b"}, []string{".gz"}, func(r io.Reader) (io.ReadCloser, error) {
		return gzip.NewReader(r)
	}},
	// The second magic is the skippable frame that pzstd starts with.
	{"zstd", []string{"\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"}, []string{".zst", ".zstd"}, func(r io.Reader) (io.ReadCloser, error) {
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}},
	{"bzip2", []string{"BZh"}, []string{".bz2"}, func(r io.Reader) (io.ReadCloser, error) {
		return io.NopCloser(bzip2.NewReader(r)), nil
	}},
}

// TrimCompression returns path without an extension such as .gz.
func TrimCompression(path string) string {
	extension := filepath.Ext(path)
	for _, c := range codecs {
		if slices.Contains(c.extensions, strings.ToLower(extension)) {
			return strings.TrimSuffix(path, extension)
		}
	}
	return path
}

func startsWithAny(head []byte, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(string(head), prefix) })
}

// stream is the text of a file that has to be decoded from its start.
type stream struct {
	io.Closer
	text  io.Reader
	in    *storage.Input
	codec *codec
}

// Unpack copies the content of a compressed file, text or not, into a spool.
func (f *File) Unpack(ctx context.Context, spool *storage.Spool) (*storage.Input, error) {
	s, err := openBytes(f.in, f.codec)
	if err != nil {
		return nil, err
	}
	defer s.Close() //nolint:errcheck // Reads report all that can go wrong.
	return spool.Copy(ctx, f.in, s)
}

// openStream decodes the text of in, which is compressed unless c is nil.
func openStream(in *storage.Input, c *codec) (*stream, error) {
	s, err := openBytes(in, c)
	if err == nil {
		s.text = transform.NewReader(s.text, unicode.BOMOverride(transform.Nop))
	}
	return s, err
}

func openBytes(in *storage.Input, c *codec) (*stream, error) {
	s := &stream{in: in, codec: c}
	raw := bufio.NewReaderSize(io.NewSectionReader(in, 0, in.Size()), 64<<10)
	stored := io.NopCloser(raw)
	if c != nil {
		var err error
		if stored, err = c.open(raw); err != nil {
			return nil, s.explain(err)
		}
	}
	s.Closer, s.text = stored, stored
	return s, nil
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.text.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = s.explain(err)
	}
	return n, err
}

// explain words a decoder's error. It never passes on io.ErrUnexpectedEOF,
// which callers of io.ReadFull would take for the end of the text.
func (s *stream) explain(err error) error {
	if changed := s.in.Verify(); changed != nil {
		return changed
	}
	switch name := s.in.Name(); {
	case s.codec == nil:
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s is cut off: its %s data ends early", name, s.codec.name)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("%s needs a zstd window above the limit of %d MiB: decompress it, or compress it without --long and --ultra",
			name, maxZstdWindow>>20)
	default:
		return fmt.Errorf("%s has damaged %s data: %w", name, s.codec.name, err)
	}
}
