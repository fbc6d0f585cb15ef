package text

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/compress"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/partition"
)

const (
	// MaxLine is the longest line that is read under any memory cap.
	MaxLine = 256 << 20
	// MaxHeader is the most text that may come before the data.
	MaxHeader = 16 << 20

	headSize = 16 << 10
	utf8Mark = "\xef\xbb\xbf"
)

// File is the text in a file, from some line on. It is safe for concurrent use.
//
// Plain text is read at any offset. Compressed and UTF-16 text is a stream: it
// has one split, and offsets in it count decoded bytes.
type File struct {
	in       *storage.Input
	codec    *compress.Codec
	streamed bool
	start    int64
	head     []byte
	// unended says that plain text stops in the middle of a line.
	unended bool
	kept    *kept
}

// Open looks at the start of in, which the caller still has to close.
func Open(in *storage.Input) (*File, error) {
	f := &File{in: in}
	var magic [4]byte
	if _, err := in.ReadAt(magic[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	f.codec = compress.ByMagic(magic[:])
	f.streamed = f.codec != nil || startsWithAny(magic[:], "\xff\xfe", "\xfe\xff")
	if startsWithAny(magic[:], utf8Mark) {
		f.start = int64(len(utf8Mark))
	}
	if !f.streamed && in.Size() > f.start {
		var last [1]byte
		if _, err := in.ReadAt(last[:], in.Size()-1); err != nil {
			return nil, err
		}
		f.unended = !isLineEnd(last[0])
	}
	r, err := f.readFrom(f.start)
	if err != nil {
		return nil, err
	}
	defer r.Close() //nolint:errcheck // Reads report all that can go wrong.
	f.head, err = io.ReadAll(io.LimitReader(r, headSize))
	return f, err
}

// Name returns the path of the file.
func (f *File) Name() string { return f.in.Name() }

// Head returns the first few KiB of the whole text, which may end mid-line.
func (f *File) Head() []byte { return f.head }

// Compressed reports whether the text is stored in compressed form.
func (f *File) Compressed() bool { return f.codec != nil }

// Unended reports whether plain text stops in the middle of a line.
func (f *File) Unended() bool { return f.unended }

// Notes says how the text is stored, where that is worth knowing.
func (f *File) Notes() []string {
	switch {
	case f.codec != nil:
		return []string{f.codec.Name}
	case f.streamed:
		return []string{"UTF-16"}
	case f.unended:
		// Nothing else can show that a file was cut inside its last number.
		return []string{"no newline at the end"}
	}
	return nil
}

// Size estimates the bytes of text, and bounds them. The bound is exact for
// plain text, and for compressed text it is the most that gzip can pack.
func (f *File) Size() (likely, atMost int64) {
	if f.codec != nil {
		return 3 * f.in.Size(), 1032 * f.in.Size()
	}
	return f.Span().Len(), f.Span().Len()
}

// From returns the text from the line at offset on.
func (f *File) From(offset int64) *File {
	rest := *f
	rest.start = offset
	return &rest
}

// Start returns the offset of the first line.
func (f *File) Start() int64 { return f.start }

// Span returns the bytes of the file that the text lies in.
func (f *File) Span() blocks.Range {
	if f.streamed {
		return blocks.Range{To: f.in.Size()}
	}
	return blocks.Range{From: f.start, To: f.in.Size()}
}

// Splits cuts the text into splits of about size bytes, or one if it is a stream.
func (f *File) Splits(size int64) []partition.Split {
	if f.streamed {
		size = f.in.Size()
	}
	return partition.Splits(f.Span(), max(size, 1))
}

func (f *File) readFrom(offset int64) (io.ReadCloser, error) {
	if !f.streamed {
		return io.NopCloser(io.NewSectionReader(f.in, offset, max(0, f.in.Size()-offset))), nil
	}
	if f.kept != nil {
		return &replay{kept: f.kept, at: offset}, nil
	}
	s, err := openStream(f.in, f.codec)
	if err != nil {
		return nil, err
	}
	if _, err := io.CopyN(io.Discard, s, offset); err != nil && !errors.Is(err, io.EOF) {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

// ErrorAt returns an error that names the file and the line that holds offset.
func (f *File) ErrorAt(ctx context.Context, offset int64, message string) error {
	// What looks like a bad line may be the work of a writer.
	if err := f.in.Verify(); err != nil {
		return err
	}
	number, err := f.lineNumber(ctx, offset)
	if err != nil {
		return err
	}
	return fmt.Errorf("%s:%d: %s", f.Name(), number, message)
}

// lineNumber returns the 1-based number of the line that holds offset. It
// reads all text before it, so that scans need not count lines.
func (f *File) lineNumber(ctx context.Context, offset int64) (int64, error) {
	r, err := f.readFrom(0)
	if err != nil {
		return 0, err
	}
	defer r.Close() //nolint:errcheck // Reads report all that can go wrong.
	number, afterCR := int64(1), false
	for buffer := make([]byte, min(offset, windowSize)); offset > 0; {
		piece := buffer[:min(offset, windowSize)]
		if _, err := io.ReadFull(r, piece); err != nil {
			return 0, err
		}
		ends := bytes.Count(piece, []byte("\n"))
		if returns := bytes.Count(piece, []byte("\r")); returns > 0 {
			ends += returns - bytes.Count(piece, []byte("\r\n"))
		}
		if afterCR && piece[0] == '\n' {
			ends--
		}
		number, afterCR, offset = number+int64(ends), piece[len(piece)-1] == '\r', offset-int64(len(piece))
		if err := ctx.Err(); err != nil {
			return 0, err
		}
	}
	return number, nil
}
