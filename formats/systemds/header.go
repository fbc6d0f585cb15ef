package systemds

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
)

// file is a SequenceFile whose header has been read.
type file struct {
	*storage.Input
	// codec is nil unless values are compressed: each by itself or, if batched,
	// many together, and then their keys too.
	codec   *codec
	batched bool
	// sync is the escape and the marker, and start is where the records start.
	sync  []byte
	start int64
}

// seek makes r read the file from offset on.
func (f *file) seek(r *reader, offset int64) {
	r.reset(io.NewSectionReader(f, offset, max(0, f.Size()-offset)), offset)
}

// skip moves r, which reads the file, past n bytes.
func (f *file) skip(r *reader, n int64) {
	switch {
	case n < 0:
		r.fail(errors.New("a length is negative"))
	case n > f.Size()-r.at:
		r.fail(io.ErrUnexpectedEOF)
	case n <= int64(len(r.unread)):
		r.unread, r.at = r.unread[n:], r.at+n
	case r.err == nil:
		f.seek(r, r.at+n)
	}
}

// explain words an error that was met in what starts at offset.
func (f *file) explain(offset int64, err error) error {
	if changed := f.Verify(); changed != nil {
		return changed
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s is cut off or damaged: what starts at byte %d ends early", f.Name(), offset)
	}
	return fmt.Errorf("%s, at byte %d: %w", f.Name(), offset, err)
}

func readHeader(in *storage.Input) (*file, error) {
	f, r := &file{Input: in}, newReader()
	defer r.free()
	f.seek(r, 0)
	if magic := r.take(len(Magic)); string(magic) != Magic {
		return nil, fmt.Errorf("%s is not in SystemDS's binary format: it does not start with %q", in.Name(), Magic)
	}
	key, value := className(r), className(r)
	compressed := r.take(1)[0] != 0
	f.batched = r.take(1)[0] != 0
	codecName := ""
	if compressed {
		codecName = className(r)
	}
	for strings := 2 * r.int32(); strings > 0 && r.err == nil; strings-- {
		f.skip(r, r.length())
	}
	f.sync = append([]byte(escape), r.take(markerSize)...)
	f.start, f.codec = r.at, codecs[codecName]
	switch {
	case r.err != nil:
		return nil, f.explain(0, r.err)
	// Only the packages' names changed when SystemML became SystemDS.
	case key != simpleName(keyClass) || value != simpleName(valueClass):
		return nil, fmt.Errorf("%s is a SequenceFile from %s to %s, and only SystemDS's matrix blocks are read",
			in.Name(), text.Quote([]byte(key)), text.Quote([]byte(value)))
	case f.codec == nil && (compressed || f.batched):
		return nil, fmt.Errorf("%s is compressed with %s, which is not read; write it again with another codec, or none", in.Name(), text.Quote([]byte(codecName)))
	}
	return f, nil
}

// className reads the name of a Java class, and drops its package.
func className(r *reader) string {
	n := r.length()
	if n < 0 || n > int64(len(zeros)) {
		r.fail(errors.New("expected the name of a class in the header"))
		return ""
	}
	return simpleName(string(r.take(int(n))))
}

func simpleName(class string) string { return class[strings.LastIndexByte(class, '.')+1:] }

// marker is the sync marker of our files. Hadoop draws one at random, but equal
// results are to have equal bytes.
const marker = "\x9b\x1e\xc4\x57\xe2\x6d\x38\xa1\x4f\xd0\x73\x86\x2a\xf5\xbc\x09"

// plainHeader is that of a file with no compression and no metadata.
func plainHeader() []byte {
	return fmt.Appendf(nil, "%s%c%s%c%s\x00\x00\x00\x00\x00\x00%s", Magic, len(keyClass), keyClass, len(valueClass), valueClass, marker)
}
