package broadcast_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/broadcast"
	"github.com/mapmm/mapmm/internal/spill"
)

type pieces struct {
	*broadcast.Origin
	t       *testing.T
	content []byte
	sent    atomic.Int64
}

const pieceCount = 6

func (p *pieces) file() broadcast.File {
	file := spill.NewStore(p.t.TempDir(), 0).NewFile()
	p.t.Cleanup(func() { require.NoError(p.t, file.Close()) })
	return file
}

func newPieces(t *testing.T) (p *pieces) {
	p = &pieces{t: t, content: make([]byte, (pieceCount-1)*broadcast.PieceSize+17)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(p.content)
	var err error
	p.Origin, err = broadcast.Cut(p.file(), func(w io.Writer) error {
		_, err := w.Write(p.content)
		return err
	})
	require.NoError(t, err)
	require.NoError(t, p.Validate())
	return p
}

func (p *pieces) fromDriver(name broadcast.Name, consume func(io.Reader) error) error {
	p.sent.Add(1)
	return consume(p.Piece(name))
}

func (p *pieces) check(r *broadcast.Replica) {
	got, err := io.ReadAll(r.Open(p.Manifest))
	assert.True(p.t, err == nil && bytes.Equal(p.content, got), "error: %v", err)
}

func damaged(name broadcast.Name, consume func(io.Reader) error) error {
	return consume(bytes.NewReader(make([]byte, name.Size)))
}

func TestEachPieceLeavesTheDriverOnce(t *testing.T) {
	p, names := newPieces(t), []string{"a", "b", "c", "d"}
	replicas := make([]*broadcast.Replica, len(names))
	for i := range replicas {
		replicas[i] = broadcast.NewReplica(p.file(), broadcast.NewShelf(0), func(name broadcast.Name, consume func(io.Reader) error) error {
			piece, err := replicas[name.Home(names)].Serve(name)
			return errors.Join(err, consume(piece))
		}, p.fromDriver)
	}
	var group sync.WaitGroup
	for _, r := range append(replicas, replicas...) {
		group.Go(func() { p.check(r) })
	}
	group.Wait()
	assert.EqualValues(t, pieceCount, p.sent.Load())
}

func TestADamagedPieceIsNeverUsedOrKept(t *testing.T) {
	p, shelf := newPieces(t), broadcast.NewShelf(2*pieceCount*broadcast.PieceSize)
	defer shelf.Clear()
	_, err := io.ReadAll(broadcast.NewReplica(p.file(), shelf, damaged, damaged).Open(p.Manifest))
	require.ErrorContains(t, err, "damaged")
	p.check(broadcast.NewReplica(p.file(), shelf, damaged, p.fromDriver))
	p.check(broadcast.NewReplica(p.file(), shelf, damaged, damaged))
}

func TestHomesAreEvenAndMostlyStay(t *testing.T) {
	var names []string
	for i := range 16 {
		names = append(names, fmt.Sprint("node-", i))
	}
	counts, random := make([]int, len(names)), rand.NewChaCha8([32]byte{1})
	for range 16_000 {
		var name broadcast.Name
		_, _ = random.Read(name.Digest[:])
		home := name.Home(names)
		if counts[home]++; home < 15 {
			require.Equal(t, home, name.Home(names[:15]))
		}
	}
	for _, count := range counts {
		assert.InDelta(t, 1000, count, 200)
	}
}
