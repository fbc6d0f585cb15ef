package parquet

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/mapmm/mapmm/formats/internal/columnar"
)

const (
	// usualHeader holds a page's header unless that has long statistics.
	usualHeader = 512
	maxHeader   = 16 << 20

	plainDictionary = format.PlainDictionary //nolint:staticcheck // Spark still writes it.
)

// page is a page's header, and its place in the file and in its chunk.
type page struct {
	header
	mark
	// body is the offset after the header.
	body int64
}

// mark is the offset of a page, and the levels that come before it in its chunk.
type mark struct{ offset, first int64 }

// levels returns 0 for any but a data page.
func (p *page) levels() int64 {
	if p.kind != format.DataPage && p.kind != format.DataPageV2 {
		return 0
	}
	return int64(p.count)
}

func (p *page) usesDictionary() bool {
	return p.kind != format.DictionaryPage && (p.encoding == format.RLEDictionary || p.encoding == plainDictionary)
}

func (p *page) next() mark { return mark{p.body + int64(p.storedSize), p.first + p.levels()} }

// placedError is an error that names its place in the file.
type placedError struct{ error }

func (p *page) explain(err error) error {
	if err == nil || errors.Is(err, columnar.ErrRagged) || errors.As(err, new(placedError)) {
		return err
	}
	return placedError{fmt.Errorf("the page at byte %d: %w", p.offset, err)}
}

// chunk is one column of one row group.
type chunk struct {
	*file
	*chunkMetadata
	leaf
	columnar.Column
	rows, width int64
}

func (f *file) chunk(c columnar.Chunk) (chunk, error) {
	group, leaf := f.groups[c.Group], f.leaves[c.Column]
	stored := &group.Chunks[leaf.index]
	found := chunk{f, &stored.Stored, leaf, f.schema.Columns[c.Column], group.Rows, c.Width}
	switch {
	case stored.Key != nil:
		return found, errors.New("it is encrypted, which is not supported")
	case found.Levels < found.rows, found.Levels > found.rows && !found.List:
		return found, fmt.Errorf("row group %d has %d rows, but %d values", c.Group+1, found.rows, found.Levels)
	}
	return found, nil
}

// regular reports whether each cell may have a level of its own, so that a page's
// place follows from the headers before it. A null list has one level for a whole row.
func (c chunk) regular() bool { return c.Levels == c.rows*c.width }

var usualHeaders = sync.Pool{New: func() any { return new([usualHeader]byte) }}

// pageAt reads a page's header.
func (c chunk) pageAt(at mark) (*page, error) {
	p := &page{mark: at}
	room := c.pagesEnd - at.offset
	if at.offset < int64(len(magic)) || room <= 0 {
		return nil, placedError{fmt.Errorf("its pages end after %d of %d values, at byte %d", at.first, c.Levels, at.offset)}
	}
	usual := usualHeaders.Get().(*[usualHeader]byte)
	defer usualHeaders.Put(usual)
	for size := int64(usualHeader); ; size *= 8 {
		data := slices.Grow(usual[:0], int(min(size, room)))[:min(size, room)]
		if _, err := c.in.ReadAt(data, at.offset); err != nil {
			return nil, err
		}
		length, err := p.decode(data)
		if p.body = at.offset + int64(length); err == nil {
			break
		}
		if cut := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); !cut || size >= min(room, maxHeader) {
			return nil, p.explain(fmt.Errorf("its header is damaged: %w", err))
		}
	}
	switch {
	case p.storedSize < 0, p.size < 0, p.next().offset > c.pagesEnd:
		return nil, p.explain(errors.New("its size does not fit the file"))
	case p.levels() < 0, p.levels() > c.Levels-at.first:
		return nil, p.explain(fmt.Errorf("it claims %d values, where %d are left", p.levels(), c.Levels-at.first))
	}
	return p, nil
}
