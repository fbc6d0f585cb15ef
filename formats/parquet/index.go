package parquet

import (
	"cmp"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/mapmm/mapmm/formats/internal/columnar"
)

// maxMarks bounds the pages that the indexes of a file remember, beside one for each chunk.
const maxMarks = 1 << 18

// index is where the pages of a chunk start, as their headers tell.
type index struct {
	// marks has the first data page, and as many others as there is room for.
	marks []mark
	// A reader that starts before the level dictionaryEnd has to decode dictionaryBytes first.
	dictionaryEnd, dictionaryBytes int64
	// looksPlaced says that each page has a mark, and its values seem to lie in the file as an array.
	looksPlaced bool
}

// index walks over the chunk's pages once, however often it is called.
func (c chunk) index() (index, error) {
	load, known := c.indexes.Load(c.chunkMetadata)
	if !known {
		load, _ = c.indexes.LoadOrStore(c.chunkMetadata, sync.OnceValues(c.readIndex))
	}
	return load.(func() (index, error))()
}

func (c chunk) readIndex() (index, error) {
	x := index{marks: []mark{{offset: c.start()}}, looksPlaced: true}
	var distinct int64
	for at := x.marks[0]; at.first < c.Levels; {
		p, err := c.pageAt(at)
		switch {
		case err != nil:
			return x, err
		case p.kind == format.DictionaryPage:
			if x.dictionaryBytes = int64(p.size); c.looksPlaced(p) && c.Element.Size > 0 {
				distinct = int64(p.count)
			}
		case p.levels() == 0:
		case p.first == 0:
			x.marks[0], x.looksPlaced = p.mark, c.looksPlaced(p)
		case p.first-x.marks[len(x.marks)-1].first > c.levels/maxMarks:
			x.marks, x.looksPlaced = append(x.marks, p.mark), x.looksPlaced && c.looksPlaced(p)
		default:
			x.looksPlaced = false
		}
		if at = p.next(); p.usesDictionary() {
			x.dictionaryEnd = at.first
		}
	}
	if distinct >= x.dictionaryEnd {
		// No value comes twice, so each page reads its own stretch of the dictionary.
		x.dictionaryBytes = 0
	} else {
		x.looksPlaced = false
	}
	return x, nil
}

// find returns the number of the last mark that is not after a level.
func (x index) find(level int64) int {
	after, _ := slices.BinarySearchFunc(x.marks, level+1, func(m mark, level int64) int { return cmp.Compare(m.first, level) })
	return after - 1
}

// markBefore returns a page that starts at the given level, or not long before.
func (c chunk) markBefore(level int64) (mark, error) {
	if level == 0 {
		return mark{offset: c.start()}, nil
	}
	x, err := c.index()
	return x.marks[x.find(level)], err
}

// Cuts implements columnar.File with the starts of pages.
func (f *file) Cuts(which columnar.Chunk, size int64) (cuts []int64, err error) {
	c, err := f.chunk(which)
	if err != nil || !c.regular() {
		return nil, err
	}
	x, err := c.index()
	var last int64
	for _, m := range x.marks[1:] {
		least := size
		if m.first < x.dictionaryEnd {
			least = max(size, 8*x.dictionaryBytes)
		}
		if m.first-last >= least/8 {
			cuts, last = append(cuts, m.first), m.first
		}
	}
	return cuts, err
}
