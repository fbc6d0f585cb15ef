package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"github.com/mapmm/mapmm/formats/internal/columnar"
	"github.com/mapmm/mapmm/internal/memory"
)

// dictionary is a chunk's first page, which later ones may index.
type dictionary struct {
	content
	loaded bool
	columnar.Dictionary
	ends columnar.Buffer
}

// loadDictionary is called for the first page that needs it, as writers give up on one that grows large.
func (r *reader) loadDictionary() error {
	p, err := r.pageAt(mark{offset: r.start()})
	if err != nil {
		return err
	}
	if p.Type != format.DictionaryPage {
		return errors.New("it needs a dictionary, and its column has none")
	}
	d, header := &r.dictionary, p.DictionaryPageHeader.V
	if header.Encoding != format.Plain && header.Encoding != plainDictionary {
		return fmt.Errorf("a dictionary in the encoding %v is not supported", header.Encoding)
	}
	if err = d.load(r.chunk, p, 0, &r.compressed, r.memory); err == nil {
		d.Values, err = d.Take(d.Len())
	}
	if err != nil {
		return fmt.Errorf("its dictionary: %w", err)
	}
	d.loaded, d.Size = true, r.Element.Size
	count := int64(header.NumValues)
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
	if len(data) == 0 || data[0] > 32 {
		return nil, errors.New("its dictionary indices are damaged")
	}
	if !r.dictionary.loaded {
		if err := r.loadDictionary(); err != nil {
			return nil, err
		}
	}
	runs := newHybrid(data[1:], uint(data[0]))
	return func(n int) ([]byte, error) {
		room, err := r.indices.Take(4 * int64(n))
		if err != nil {
			return nil, err
		}
		indices := memory.View[int32](room)
		if err := runs.indices(indices); err != nil {
			return nil, err
		}
		return r.dictionary.LookUp(indices, &r.decoded)
	}, nil
}
