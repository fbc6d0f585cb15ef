package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"sync"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/format"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats/internal/columnar"
)

// Most columns of floats lie in the file as arrays, a page at a time: Snappy cannot
// shrink them, and a dictionary of values that never repeat has them in order.
// Headers suggest that. Each page is checked when it is read, and decoded if it is not so.

const (
	// longestDecoded bounds a page that may have to be decoded again for each read.
	longestDecoded = 1<<20 + 128<<10
	// leastPlaced is the rows of a group from which checking its pages costs less than decoding them.
	leastPlaced = 2000
)

// looksPlaced reports whether the header of a page with content lets its chunk be read in place.
func (c chunk) looksPlaced(p *page) bool {
	short := p.size <= longestDecoded
	if p.usesDictionary() {
		return short
	}
	return c.mayBePlain(p) && (short || c.Codec == format.Uncompressed && p.kind != format.DictionaryPage) &&
		(p.kind == format.DictionaryPage || p.encoding == format.Plain && int64(p.size) >= p.levels()*int64(c.Element.Size))
}

// Place implements columnar.Placer. It leaves any fault for a scan to report.
func (f *file) Place(which columnar.Chunk, _ *columnar.Memory) (place columnar.Place, ok bool) {
	c, err := f.chunk(which)
	if kind := c.Element.Kind; err != nil || c.List || kind == columnar.Bool || kind == columnar.Decimal ||
		c.valueLevel > 0 && !c.hasNoNulls || c.Codec != format.Uncompressed && c.Codec != format.Snappy {
		return place, false
	}
	if f.groups[0].Rows < leastPlaced {
		return place, false
	}
	x, err := c.index()
	// The first page shows the habits of the writer.
	return columnar.Place{File: placedChunk{f, which}}, err == nil && x.looksPlaced && (c.rows == 0 || c.recall(x.marks[0], c.findValues) != nil)
}

// placedChunk reads a chunk's values at any offset.
type placedChunk struct {
	*file
	which columnar.Chunk
}

// ReadAt implements io.ReaderAt, for whole values inside the chunk.
func (p placedChunk) ReadAt(dst []byte, at int64) (int, error) {
	c, _ := p.chunk(p.which) // Place has met no error here, nor in the index.
	x, _ := c.index()
	size := int64(c.Element.Size)
	for done := int64(0); done < int64(len(dst)); {
		cell, end := (at+done)/size, c.Levels
		i := x.find(cell)
		if i+1 < len(x.marks) {
			end = x.marks[i+1].first
		}
		part := dst[done:][:min(int64(len(dst))-done, (end-cell)*size)]
		var err error
		if values := c.recall(x.marks[i], c.findValues); values != nil {
			_, err = values.ReadAt(part, (cell-x.marks[i].first)*size)
		} else if err = p.decode(part, cell); err != nil {
			err = fmt.Errorf("%s: column %q: %w", c.in.Name(), c.Name, err)
		}
		if err != nil {
			return int(done), err
		}
		done += int64(len(part))
	}
	return len(dst), nil
}

// decode fills dst with the values from a cell on.
func (p placedChunk) decode(dst []byte, cell int64) error {
	r, err := p.Open(p.which, cell, columnar.Unshared())
	if err != nil {
		return err
	}
	defer r.Close()
	for size := p.schema.Columns[p.which.Column].Element.Size; len(dst) > 0; {
		run, err := r.Next(min(len(dst)/size, columnar.RunCells))
		if err != nil {
			return err
		}
		if len(run.Values) < run.Len*size {
			return errors.New("it has nulls, and its statistics say that it has none")
		}
		dst = dst[copy(dst, run.Values):]
	}
	return nil
}

// findValues returns the values of the data page at a mark, or nil if they have to be decoded.
func (c chunk) findValues(at mark) *io.SectionReader {
	r := c.newReader(at, columnar.Unshared())
	defer r.Close()
	for {
		if r.decodeLevels() != nil || bytes.Count(r.definitions.ready, []byte{c.valueLevel}) < len(r.definitions.ready) {
			return nil
		}
		if r.definitions.ready = nil; r.undecoded == 0 {
			break
		}
	}
	count, size := r.page.levels(), int64(c.Element.Size)
	values, first := r.content.plain, int64(0)
	if r.page.usesDictionary() {
		values, first = c.recall(mark{offset: c.start(), first: -1}, c.findDictionaryValues), at.first*size
		if !r.indicesCountUp(at.first, count) {
			return nil
		}
	} else if values != nil {
		first = values.Size() - r.content.Len()
	}
	if values == nil || first+count*size > values.Size() {
		return nil
	}
	return io.NewSectionReader(values, first, count*size)
}

func (c chunk) findDictionaryValues(at mark) *io.SectionReader {
	r := c.newReader(at, columnar.Unshared())
	defer r.Close()
	if r.findDictionary() != nil {
		return nil
	}
	return r.dictionary.unloaded
}

// indicesCountUp reports whether the page's indices, so many of them, count up from first.
func (r *reader) indicesCountUp(first, count int64) bool {
	data, err := r.content.Take(r.content.Len())
	if err != nil {
		return false
	}
	runs, err := indexRuns(data)
	for step := range (blocks.Range{From: first, To: first + count}).Steps(columnar.RunCells) {
		var indices []int32
		if err == nil {
			indices, err = r.nextIndices(&runs, int(step.Len()))
		}
		if err != nil || int64(indices[0]) != step.From || !countUp(indices) {
			return false
		}
	}
	return true
}

// checked holds what was found of recent pages. One table for all files bounds its memory.
var (
	checked     [1 << 12]atomic.Pointer[checkedPage]
	checkedSeed = sync.OnceValue(maphash.MakeSeed)
)

type checkedPage struct {
	pageKey
	values func() *io.SectionReader
}

type pageKey struct {
	chunk *chunkMetadata
	mark
}

// recall returns what find gives for a page, and as a rule calls it only once.
func (c chunk) recall(at mark, find func(mark) *io.SectionReader) *io.SectionReader {
	key := pageKey{c.chunkMetadata, at}
	slot := &checked[maphash.Comparable(checkedSeed(), key)%uint64(len(checked))]
	page := slot.Load()
	if page == nil || page.pageKey != key {
		page = &checkedPage{key, sync.OnceValue(func() *io.SectionReader { return find(at) })}
		slot.Store(page)
	}
	return page.values()
}
