package parquet

import (
	"bytes"
	"iter"
	"slices"

	"github.com/mapmm/mapmm/formats/internal/columnar"
)

// takeLists cuts the next levels, so many of which are values, before the first
// list that has no cells, and checks that rows start where they should. If that
// list comes first, it is taken instead.
func (r *reader) takeLists(defined []byte, values int) (cells []byte, cellValues int, err error) {
	if values < len(defined) {
		if end := slices.IndexFunc(defined, func(level byte) bool { return level <= r.emptyLevel }); end == 0 {
			return nil, 0, r.takeNullList()
		} else if end > 0 {
			defined = defined[:end]
			values = bytes.Count(defined, []byte{r.valueLevel})
		}
	}
	repeated, starts := r.repetitions.ready[:len(defined)], 0
	for i := (r.width - r.cell%r.width) % r.width; i < int64(len(repeated)); i += r.width {
		if starts++; repeated[i] != 0 {
			return nil, 0, columnar.ErrRagged
		}
	}
	if bytes.Count(repeated, []byte{0}) != starts {
		return nil, 0, columnar.ErrRagged
	}
	r.repetitions.ready = r.repetitions.ready[len(defined):]
	return defined, values, nil
}

func (r *reader) takeNullList() error {
	// Where the counts add up in spite of a null list, another is too long.
	if r.definitions.ready[0] == r.emptyLevel || r.repetitions.ready[0] != 0 || r.cell%r.width != 0 || r.regular() && r.width > 1 {
		return columnar.ErrRagged
	}
	r.repetitions.ready, r.definitions.ready, r.nulls = r.repetitions.ready[1:], r.definitions.ready[1:], r.width
	return nil
}

// Lengths implements columnar.File.
func (f *file) Lengths(which columnar.Chunk, m *columnar.Memory) iter.Seq2[int64, error] {
	return func(yield func(int64, error) bool) {
		c, err := f.chunk(which)
		if err != nil {
			yield(0, err)
			return
		}
		r := c.newReader(mark{offset: c.start()}, m)
		defer r.Close()
		length, begun := int64(0), false
		for ; !r.exhausted(); r.definitions.ready = nil {
			if err := r.decodeLevels(); err != nil {
				yield(0, r.page.explain(err))
				return
			}
			for i, level := range r.definitions.ready {
				switch starts := r.repetitions.ready[i] == 0; {
				case !starts && (length <= 0 || level <= r.emptyLevel):
					yield(0, r.page.explain(errLevels))
					return
				case !starts:
					length++
				case begun && !yield(length, nil):
					return
				case level < r.emptyLevel:
					length, begun = columnar.NullList, true
				default:
					length, begun = int64(min(1, level-r.emptyLevel)), true
				}
			}
		}
		if begun {
			yield(length, nil)
		}
	}
}
