package compress

import (
	"io"
	"sync"
)

const (
	// inline is how much is read on the caller's goroutine, so that a look at the
	// start of a file decodes no more than that.
	inline = 192 << 10
	// piecesAhead is enough to even out the pace of the two goroutines.
	piecesAhead = 8
)

type piece struct {
	bytes [128 << 10]byte
	n     int
	err   error
}

var pieces = sync.Pool{New: func() any { return new(piece) }}

// ahead reads its source before it is asked to.
type ahead struct {
	source io.ReadCloser
	given  int

	// Pieces go round from free to full, and are current while they are read.
	free, full chan *piece
	current    *piece
	unread     []byte
}

func (a *ahead) Read(p []byte) (int, error) {
	if a.given < inline {
		n, err := a.source.Read(p)
		if err == nil {
			a.given += n
		}
		return n, err
	}
	if a.free == nil {
		a.start()
	}
	for len(a.unread) == 0 {
		if a.current != nil {
			if a.current.err != nil {
				return 0, a.current.err
			}
			a.free <- a.current
		}
		a.current = <-a.full
		a.unread = a.current.bytes[:a.current.n]
	}
	n := copy(p, a.unread)
	a.unread = a.unread[n:]
	return n, nil
}

func (a *ahead) start() {
	a.free, a.full = make(chan *piece, piecesAhead), make(chan *piece, piecesAhead)
	for range piecesAhead {
		a.free <- pieces.Get().(*piece)
	}
	go func() {
		defer close(a.full)
		for p := range a.free {
			for p.n, p.err = 0, nil; p.n < len(p.bytes) && p.err == nil; {
				var n int
				n, p.err = a.source.Read(p.bytes[p.n:])
				p.n += n
			}
			failed := p.err != nil
			if a.full <- p; failed {
				return
			}
		}
	}()
}

func (a *ahead) Close() error {
	if a.free != nil {
		a.stop()
	}
	return a.source.Close()
}

// stop returns once the source is no longer read.
func (a *ahead) stop() {
	close(a.free)
	for _, queue := range []chan *piece{a.free, a.full} {
		for p := range queue {
			pieces.Put(p)
		}
	}
	if a.current != nil {
		pieces.Put(a.current)
	}
	*a = ahead{source: a.source}
}
