package systemds

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/mapmm/mapmm/blocks"
)

// visit is given a record's key, and a reader at the start of its value. It
// reads the whole value, or fails.
type visit func(at place, value *reader) error

// walk goes over the records of one span of a file.
type walk struct {
	*file
	stored *reader
	// keys and values decode what is compressed.
	keys, values unpacker
	visit        visit
}

// records visits the records that follow a sync escape that starts in span. The
// span that starts with the first record also has those before any escape.
func (f *file) records(ctx context.Context, span blocks.Range, v visit) error {
	w := walk{file: f, stored: newReader(), visit: v}
	defer func() {
		w.stored.free()
		w.keys.free()
		w.values.free()
	}()
	r := w.stored
	if f.seek(r, span.From); span.From > f.start {
		w.findSync(span.To)
		if r.err == nil && r.at >= span.To {
			return nil
		}
	}
	for r.has(1) {
		if err := ctx.Err(); err != nil {
			return err
		}
		offset := r.at
		length := r.int32()
		var err error
		switch {
		case r.err != nil:
		case length != -1 && f.batched:
			err = errors.New("expected a sync marker")
		case length != -1:
			err = w.record(length)
		// The span that this escape starts in will not find it if it is damaged.
		case !bytes.Equal(r.take(markerSize), f.sync[len(escape):]):
			err = errors.New("a sync marker differs from the header's")
		case offset >= span.To:
			return nil
		case f.batched && r.has(1):
			err = w.batch()
		}
		if err = cmp.Or(r.err, err); err != nil {
			return &recordError{offset, err}
		}
	}
	return r.err
}

// recordError is an error with the place in the file that it is about.
type recordError struct {
	offset int64
	error
}

func (e *recordError) Unwrap() error { return e.error }

// findSync moves to the first sync escape or, if none starts before end, to there or beyond.
func (w *walk) findSync(end int64) {
	r := w.stored
	for r.at < end && r.has(len(w.sync)) {
		if i := bytes.Index(r.unread, w.sync); i >= 0 {
			w.skip(r, int64(i))
			return
		}
		w.skip(r, int64(len(r.unread)-len(w.sync)+1))
	}
	if r.err == nil {
		w.seek(r, end)
	}
}

func readKey(r *reader) place { return place{r.int64() - 1, r.int64() - 1} }

func (w *walk) record(length int64) error {
	r := w.stored
	if keyLength := r.int32(); keyLength != keySize || length < keySize {
		return fmt.Errorf("expected a record with a key of %d bytes, found one of %d bytes with a key of %d", keySize, length, keyLength)
	}
	at, size := readKey(r), length-keySize
	if size > w.Size()-r.at {
		return io.ErrUnexpectedEOF
	}
	if w.codec != nil {
		value := w.values.open(w.file, r, size)
		return cmp.Or(w.visit(at, value), finished(value))
	}
	start := r.at
	if err := w.visit(at, r); err != nil || r.at-start == size {
		return err
	}
	return fmt.Errorf("a block takes %d bytes, and its record has %d for it", r.at-start, size)
}

// batch reads records that are compressed together. Keys and values show their
// own lengths, so the two lists of those are passed over.
func (w *walk) batch() error {
	r := w.stored
	count := r.length()
	w.skip(r, r.length())
	keys := w.keys.open(w.file, r, r.length())
	w.skip(r, r.length())
	values := w.values.open(w.file, r, r.length())
	for ; count > 0 && r.err == nil; count-- {
		at := readKey(keys)
		if keys.err != nil {
			return keys.err
		}
		if err := w.visit(at, values); err != nil {
			return err
		}
	}
	return cmp.Or(finished(keys), finished(values))
}

// finished reads a compressed stream to its end, where its checksum is.
func finished(r *reader) error {
	if r.has(1) {
		return errors.New("compressed data goes on past its last block")
	}
	return r.err
}

// unpacker decodes one compressed stream after another with the same storage.
type unpacker struct {
	plain   *reader
	decoder io.Reader
}

// open returns a reader of what the next size bytes of stored decode to, and moves past them.
func (u *unpacker) open(f *file, stored *reader, size int64) *reader {
	if u.plain == nil {
		u.plain = newReader()
	}
	from := stored.at
	f.skip(stored, size)
	decoder, err := f.codec.open(io.NewSectionReader(f, from, max(0, size)), u.decoder)
	if u.plain.reset(strict{decoder}, 0); err == nil {
		u.decoder = decoder
	} else {
		u.plain.fail(fmt.Errorf("damaged %s data: %w", f.codec.name, err))
	}
	return u.plain
}

func (u *unpacker) free() {
	if u.plain != nil {
		u.plain.free()
	}
}

// strict keeps a decoder's io.ErrUnexpectedEOF from passing for the end of its data.
type strict struct{ io.Reader }

func (s strict) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("damaged compressed data: %w", err)
	}
	return n, err
}
