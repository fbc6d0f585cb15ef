package parquet

import (
	"encoding/binary"
	"io"
	"sort"
)

// plainSnappy reads at any offset of Snappy data that is little but long literals,
// which is what becomes of most floats.
type plainSnappy struct {
	stored io.ReaderAt
	pieces []piece
}

// piece is the output of one tag, which ends at an offset of the content. That of
// a literal lies shift bytes further on in the stored data. That of a copy starts
// as the content does so many bytes back.
type piece struct {
	end         int64
	shift, back int32
}

// hardlyShrinks reports whether size bytes in so many of Snappy's may be worth a plainSnappy.
func hardlyShrinks(size, stored int64) bool { return stored > size-size>>13-16 }

// newPlainSnappy returns nil if there are many tags, each of which costs a system
// call, or if they do not make size bytes. The decoder then meets any fault again.
func newPlainSnappy(stored *io.SectionReader, size int64) *plainSnappy {
	var head [max(binary.MaxVarintLen32, longestTag)]byte
	n, _ := stored.ReadAt(head[:], 0)
	declared, skip := binary.Uvarint(head[:n])
	if skip <= 0 || declared != uint64(size) {
		return nil
	}
	s, at, end := &plainSnappy{stored: stored}, int64(skip), int64(0)
	for end < size {
		n, _ = stored.ReadAt(head[:], at)
		tag, ok := parseTag(head[:n])
		if at += tag.size; !ok || tag.back > end || int64(len(s.pieces)) > 16+end>>15 {
			return nil
		}
		s.pieces = append(s.pieces, piece{end: end + tag.length, shift: int32(at - end), back: int32(tag.back)})
		if end += tag.length; tag.back == 0 {
			at += tag.length
		}
	}
	if end != size || at != stored.Size() {
		return nil
	}
	return s
}

// ReadAt implements io.ReaderAt, for bytes inside the content.
func (s *plainSnappy) ReadAt(p []byte, at int64) (done int, err error) {
	for done < len(p) && err == nil {
		piece := s.pieces[sort.Search(len(s.pieces), func(i int) bool { return s.pieces[i].end > at })]
		part, n := p[done:][:min(int64(len(p)-done), piece.end-at)], 0
		if back := int64(piece.back); back == 0 {
			n, err = s.stored.ReadAt(part, at+int64(piece.shift))
		} else {
			// A copy may overlap its own output.
			n, err = s.ReadAt(part[:min(int64(len(part)), back)], at-back)
		}
		done, at = done+n, at+int64(n)
	}
	return done, err
}
