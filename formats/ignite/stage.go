package ignite

import (
	"math"
	"sync"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
)

// stageWords is a multiple of the three in a cell.
const stageWords = 3 << 15

var spareWords = sync.Pool{New: func() any { return new([stageWords]float64) }}

// stage holds a partition back until all of it has come, so that a failed scan
// leaves no trace. It is a stream of 8-byte words, whose start may lie in scratch.
type stage struct {
	scratch formats.Scratch
	file    formats.ScratchFile
	// filed counts the bytes in file.
	filed int64
	words *[stageWords]float64
	used  int
	err   error
}

func newStage(scratch formats.Scratch) *stage {
	return &stage{scratch: scratch, words: spareWords.Get().(*[stageWords]float64)}
}

// free closes only scratch, so no failure matters.
func (s *stage) free() {
	if spareWords.Put(s.words); s.file != nil {
		_ = s.file.Close()
	}
}

// next returns room for between 1 and n more words.
func (s *stage) next(n int) []float64 {
	if s.used == stageWords {
		s.flush()
	}
	from := s.used
	s.used += min(n, stageWords-from)
	return s.words[from:s.used]
}

func (s *stage) putIndex(index int64) { s.next(1)[0] = math.Float64frombits(uint64(index)) }

func (s *stage) flush() {
	if s.file == nil {
		s.file = s.scratch.NewFile()
	}
	if s.err == nil {
		_, s.err = s.file.WriteAt(memory.Bytes(s.words[:s.used]), s.filed)
	}
	s.filed, s.used = s.filed+8*int64(s.used), 0
}

// replay gives all words, in order.
func (s *stage) replay(take func([]float64) error) error {
	if s.file == nil {
		return take(s.words[:s.used])
	}
	if s.flush(); s.err != nil {
		return s.err
	}
	for span := range (blocks.Range{To: s.filed}).Steps(8 * stageWords) {
		words := s.words[:span.Len()/8]
		if _, err := s.file.ReadAt(memory.Bytes(words), span.From); err != nil {
			return err
		}
		if err := take(words); err != nil {
			return err
		}
	}
	return nil
}

// yieldCells takes each three words for a cell.
func (s *stage) yieldCells(yield func(formats.Batch) error) error {
	return s.replay(func(words []float64) error {
		if len(words) == 0 {
			return nil
		}
		return yield(formats.Cells(memory.View[blocks.Cell[float64]](memory.Bytes(words))))
	})
}

// yieldRows takes the words for indices, each followed by a row. It leaves out rows below the matrix.
func (s *stage) yieldRows(rows, cols int64, yield func(formats.Batch) error) error {
	row, col := int64(0), cols
	return s.replay(func(words []float64) error {
		for len(words) > 0 {
			if col == cols {
				row, col, words = int64(math.Float64bits(words[0])), 0, words[1:]
				continue
			}
			n := int(min(int64(len(words)), cols-col))
			if row < rows {
				if err := yield(formats.Tile{Row: row, Col: col, Values: blocks.RowMajor(1, n, words[:n])}); err != nil {
					return err
				}
			}
			col, words = col+int64(n), words[n:]
		}
		return nil
	})
}
