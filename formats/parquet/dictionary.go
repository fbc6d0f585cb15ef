package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/mapmm/mapmm/formats/internal/columnar"
	"github.com/mapmm/mapmm/internal/memory"
)

// dictionary is a chunk's first page, which later ones may index.
type dictionary struct {
	page  *page
	count int64
	// unloaded is the values, for as long as they are read where they lie in the file.
	unloaded *io.SectionReader

	content
	columnar.Dictionary
	ends columnar.Buffer
}

// findDictionary is called for the first page that needs it, as writers give up on one that grows large.
func (r *reader) findDictionary() error {
	p, err := r.pageAt(mark{offset: r.start()})
	if err != nil {
		return err
	}
	if p.kind != format.DictionaryPage {
		return errors.New("it needs a dictionary, and its column has none")
	}
	d := &r.dictionary
	if p.encoding != format.Plain && p.encoding != plainDictionary {
		return fmt.Errorf("a dictionary in the encoding %v is not supported", p.encoding)
	}
	d.page, d.count, d.Size = p, int64(p.count), r.Element.Size
	if d.unloaded = r.plainContent(p, 0); d.unloaded == nil || d.Size == 0 || d.count*int64(d.Size) != d.unloaded.Size() {
		return r.loadDictionary()
	}
	return nil
}

func (r *reader) loadDictionary() (err error) {
	d, count := &r.dictionary, r.dictionary.count
	d.unloaded = nil
	if err = d.load(r.chunk, d.page, 0, &r.compressed, r.memory); err == nil {
		d.Values, err = d.Take(d.Len())
	}
	if err != nil {
		return fmt.Errorf("its dictionary: %w", err)
	}
	if count < 0 || count*int64(max(d.Size, 1)) > int64(len(d.Values)) {
		return errShortDictionary
	}
	if d.Size > 0 {
		d.Values = d.Values[:count*int64(d.Size)]
		return nil
	}
	return d.dropLengths(count)
}

var errShortDictionary = errors.New("its dictionary ends early")

// dropLengths closes up values that each follow their length.
func (d *dictionary) dropLengths(count int64) error {
	ends, err := d.ends.Take(4 * count)
	if err != nil {
		return err
	}
	stored := cursor{data: d.Values}
	d.Ends, d.Values = memory.View[int32](ends), d.Values[:0]
	for i := range d.Ends {
		if length := stored.take(4); stored.err == nil {
			d.Values = append(d.Values, stored.take(uint64(binary.LittleEndian.Uint32(length)))...)
		}
		if d.Ends[i] = int32(len(d.Values)); stored.err != nil {
			return errShortDictionary
		}
	}
	return nil
}

// lookUp decodes indices into the dictionary.
func (r *reader) lookUp(data []byte) (decoder, error) {
	runs, err := indexRuns(data)
	if err == nil && r.dictionary.page == nil {
		err = r.findDictionary()
	}
	if err != nil {
		return nil, err
	}
	return func(n int) ([]byte, error) {
		indices, err := r.nextIndices(&runs, n)
		if err != nil {
			return nil, err
		}
		return r.valuesAt(indices)
	}, nil
}

func indexRuns(data []byte) (hybrid, error) {
	if len(data) == 0 || data[0] > 32 {
		return hybrid{}, errors.New("its dictionary indices are damaged")
	}
	return newHybrid(data[1:], uint(data[0])), nil
}

func (r *reader) nextIndices(runs *hybrid, n int) ([]int32, error) {
	room, err := r.indices.Take(4 * int64(n))
	if err != nil {
		return nil, err
	}
	indices := memory.View[int32](room)
	return indices, runs.indices(indices)
}

// valuesAt looks indices up. Writers number values as they first meet them, so
// where none comes twice, as in most columns of floats, nothing has to be loaded.
func (r *reader) valuesAt(indices []int32) ([]byte, error) {
	d, first, n := &r.dictionary, int64(indices[0]), int64(len(indices))
	if d.unloaded != nil && first >= 0 && first+n <= d.count && countUp(indices) {
		values, err := r.decoded.Take(n * int64(d.Size))
		if err == nil {
			_, err = d.unloaded.ReadAt(values, first*int64(d.Size))
		}
		return values, err
	}
	if d.unloaded != nil {
		if err := r.loadDictionary(); err != nil {
			return nil, err
		}
	}
	return d.LookUp(indices, &r.decoded)
}

// countUp reports whether each index is one more than the one before. The first must not be negative.
func countUp(indices []int32) bool {
	// A word holds two indices, in a little-endian machine's order.
	const both = 1<<32 + 1
	words, next, differ := memory.View[uint64](memory.Bytes(indices)), uint64(indices[0])*both+1<<32, uint64(0)
	for ; len(words) >= 4; words, next = words[4:], next+8*both {
		differ |= (words[0] ^ next) | (words[1] ^ (next + 2*both)) | (words[2] ^ (next + 4*both)) | (words[3] ^ (next + 6*both))
	}
	for i := len(indices) &^ 7; i < len(indices); i++ {
		differ |= uint64(indices[i] ^ (indices[0] + int32(i)))
	}
	return differ == 0
}
