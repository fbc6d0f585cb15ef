// Package mtx owns the MatrixMarket format, in its coordinate and array forms.
package mtx

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
)

// Name is the format's name in format= and in messages.
const Name = "mtx"

// source is what the two forms share.
type source struct {
	*storage.Input
	header
	// body is the text after the size line.
	body *text.File
	info formats.Info
}

// Open returns a formats.Scanner that owns in. The option symmetry= replaces
// the last word of the banner, and vouches for what the file lists.
func Open(in *storage.Input, opts formats.Options) (formats.Source, error) {
	if err := opts.Allow(Name, "symmetry"); err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name(), err)
	}
	given, vouched := opts["symmetry"]
	if vouched && !slices.Contains([]symmetry{general, symmetric, skew}, symmetry(given)) {
		return nil, fmt.Errorf("%s: option symmetry=%s must be %s, %s or %s", in.Name(), given, general, symmetric, skew)
	}
	file, err := text.Open(in)
	if err != nil {
		return nil, err
	}
	h, body, err := readHeader(file, symmetry(given))
	if err != nil {
		return nil, err
	}
	s := source{Input: in, header: h, body: body, info: formats.Info{
		Name: in.Name(), Format: Name, Rows: h.rows, Cols: h.cols, Type: blocks.Float64, Untyped: true,
		Sparse: !h.array, Indexed: !h.array, ColMajor: h.array, Vector: h.vector, Notes: append(file.Notes(), h.notes()...),
	}}
	if h.array {
		return openArray(context.Background(), s)
	}
	return openCoordinate(s, vouched), nil
}

func (s *source) Info() formats.Info { return s.info }

// miscount is the error for a file that does not list what it declares.
func (s *source) miscount(what string, declared, listed int64) error {
	if err := s.Verify(); err != nil {
		return err
	}
	hint := ""
	if listed < declared {
		hint = ", so it may be cut off"
	}
	return fmt.Errorf("%s: its header declares %d %s and it lists %d%s", s.Name(), declared, what, listed, hint)
}

// lazy is a fact about a file that takes a pass to learn. A scan cannot count on
// Splits for it, which may have run in another process. Unlike sync.OnceValues,
// it does not remember the failure of a call that was cancelled.
type lazy[T any] struct {
	mutex sync.Mutex
	known bool
	value T
}

func (l *lazy[T]) get(learn func() (T, error)) (_ T, err error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !l.known {
		l.value, err = learn()
		l.known = err == nil
	}
	return l.value, err
}
