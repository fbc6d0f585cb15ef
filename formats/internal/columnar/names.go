package columnar

import (
	"context"
	"errors"

	"github.com/mapmm/mapmm/blocks"
)

var errEnough = errors.New("no more names are wanted")

// eachName yields the values of a column as text, for as long as yield wants them.
func (s *source) eachName(ctx context.Context, column int, yield func([]byte, error) bool) error {
	element, name := s.columns[column].Element, []byte{}
	visit := func(_ int64, run Run) error {
		for i := range run.Len {
			if name = name[:0]; run.Present == nil || run.Present[i] != 0 {
				size := element.Size
				if size == 0 {
					size = len(run.Values)
				}
				name, run.Values = element.appendName(name, run.Values[:size]), run.Values[size:]
			}
			if !yield(name, nil) {
				return errEnough
			}
		}
		return ctx.Err()
	}
	for group := range s.groups() {
		c := Chunk{Group: group, Column: column, Width: 1}
		switch err := eachRun(s.file, c, blocks.Range{To: s.rowsOf(group).Len()}, Unshared(), visit); {
		case errors.Is(err, errEnough):
			return nil
		case err != nil:
			return s.inChunk(c, err)
		}
	}
	return nil
}
