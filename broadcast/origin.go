package broadcast

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"hash/fnv"
	"io"
	"sync"

	"github.com/mapmm/mapmm/blocks"
)

// PieceSize is the length of every travelling piece but the last.
const PieceSize = 1 << 20

// Digest names a piece by its content.
type Digest [sha256.Size]byte

// Manifest lists the pieces of an operand.
type Manifest struct {
	Size int64
	// Digests are those of all pieces, one after another.
	Digests []byte
}

// Validate fails if the digests are not as many as the pieces.
func (m Manifest) Validate() error {
	if m.Size < 0 || int64(len(m.Digests)) != (blocks.Range{To: m.Size}).Count(PieceSize)*sha256.Size {
		return errors.New("the list of an operand's pieces is malformed")
	}
	return nil
}

// Name identifies a piece.
type Name struct {
	Digest Digest
	Size   int64
}

func (m Manifest) name(i int64) Name {
	return Name{Digest(m.Digests[i*sha256.Size:]), blocks.Range{To: m.Size}.Step(PieceSize, i).Len()}
}

// Home returns the index of the worker that is a piece's home. Few pieces move
// when a worker comes or goes, so the next job finds them where they were.
func (n Name) Home(workers []string) (home int) {
	var best uint64
	for i, worker := range workers {
		hash := fnv.New64a()
		_, _ = io.WriteString(hash, worker)
		_, _ = hash.Write(n.Digest[:])
		if score := hash.Sum64(); score >= best {
			home, best = i, score
		}
	}
	return home
}

// File is storage that may be larger than memory.
type File interface {
	io.ReaderAt
	io.WriterAt
}

// Origin is the driver's copy of the pieces.
type Origin struct {
	Manifest
	file    File
	offsets map[Name]int64
}

// Cut keeps in file the bytes that produce writes, as pieces.
func Cut(file File, produce func(io.Writer) error) (*Origin, error) {
	o := &Origin{file: file, offsets: map[Name]int64{}}
	r, w := io.Pipe()
	var producing sync.WaitGroup
	producing.Go(func() { w.CloseWithError(produce(w)) })
	defer producing.Wait()
	defer r.CloseWithError(nil)
	for piece := new(bytes.Buffer); ; piece.Reset() {
		n, err := piece.ReadFrom(io.LimitReader(r, PieceSize))
		if n == 0 || err != nil {
			return o, err
		}
		if _, err := file.WriteAt(piece.Bytes(), o.Size); err != nil {
			return nil, err
		}
		name := Name{sha256.Sum256(piece.Bytes()), n}
		o.offsets[name], o.Size, o.Digests = o.Size, o.Size+n, append(o.Digests, name.Digest[:]...)
	}
}

// Piece returns the bytes of a piece, or nil if it is none of this operand's.
func (o *Origin) Piece(name Name) io.Reader {
	if offset, found := o.offsets[name]; found {
		return io.NewSectionReader(o.file, offset, name.Size)
	}
	return nil
}
