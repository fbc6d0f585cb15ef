package text

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mapmm/mapmm/internal/compress"
	"github.com/mapmm/mapmm/internal/storage"
)

// TrimCompression returns path without an extension such as .gz.
func TrimCompression(path string) string {
	if compress.ByExtension(path) == nil {
		return path
	}
	return strings.TrimSuffix(path, filepath.Ext(path))
}

func startsWithAny(head []byte, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(string(head), prefix) })
}

// stream is the content of a file that has to be decoded from its start.
type stream struct {
	io.Closer
	content io.Reader
	in      *storage.Input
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
func openStream(in *storage.Input, c *compress.Codec) (*stream, error) {
	s, err := openBytes(in, c)
	if err != nil {
		return nil, err
	}
	// Text without a mark is spared the decoder, which would only copy it in small steps.
	marked := bufio.NewReaderSize(s.content, len(utf8Mark))
	start, err := marked.Peek(len(utf8Mark))
	if err != nil && !errors.Is(err, io.EOF) {
		_ = s.Close()
		return nil, cmp.Or(in.Verify(), err)
	}
	if s.content = marked; startsWithAny(start, utf8Mark, "\xff\xfe", "\xfe\xff") {
		s.content = transform.NewReader(marked, unicode.BOMOverride(transform.Nop))
	}
	return s, nil
}

func openBytes(in *storage.Input, c *compress.Codec) (*stream, error) {
	stored := io.NewSectionReader(in, 0, in.Size())
	if c == nil {
		return &stream{io.NopCloser(nil), bufio.NewReaderSize(stored, 64<<10), in}, nil
	}
	plain, err := c.Unpack(in.Name(), stored)
	if err != nil {
		return nil, cmp.Or(in.Verify(), err)
	}
	return &stream{plain, plain, in}, nil
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.content.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		// What looks like damage may be the work of a writer.
		err = cmp.Or(s.in.Verify(), err)
	}
	return n, err
}
