package all

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
)

// route is the way to an output that is not a plain file. The format writes a
// plain file somewhere else first, so it need not know, and so nothing comes out
// of a job that fails.
type route interface {
	// start returns the path of the plain file.
	start(scratch formats.Scratch) (string, error)
	// finish passes that file on, with its metadata, if there is any.
	finish(ctx context.Context, threads int, plain *storage.Input, metadata []byte) error
	// close removes all that is not the finished output. It may be called again.
	close()
}

// routed is a target at the end of a route. It is no formats.FileTarget, since
// only this process can write it.
type routed struct {
	plain    target
	newRoute func() route
}

func (t routed) Create(h formats.Header, scratch formats.Scratch) (sink formats.Sink, err error) {
	s := &stage{route: t.newRoute()}
	if s.path, err = s.route.start(scratch); err == nil {
		t.plain.path = s.path
		s.sink, err = t.plain.Create(h, scratch)
	}
	if err != nil {
		s.route.close()
		return nil, err
	}
	if h.Type == blocks.Float32 {
		return staged[float32](s), nil
	}
	return staged[float64](s), nil
}

// stage is a formats.StagedSink.
type stage struct {
	sink  formats.Sink
	path  string
	route route
}

func (s *stage) Commit() error { return s.CommitWith(context.Background(), runtime.GOMAXPROCS(0)) }

func (s *stage) CommitWith(ctx context.Context, threads int) error {
	defer s.route.close()
	if err := s.sink.Commit(); err != nil {
		return err
	}
	metadata, err := os.ReadFile(s.path + storage.MetadataSuffix)
	if err == nil {
		err = os.Remove(s.path + storage.MetadataSuffix)
	}
	if err != nil && !os.IsNotExist(err) {
		return err
	}
	plain, err := storage.Open(s.path)
	if err != nil {
		return err
	}
	defer plain.Close() //nolint:errcheck // It was only read.
	return s.route.finish(ctx, threads, plain, metadata)
}

func (s *stage) Abort() {
	s.sink.Abort()
	s.route.close()
}

// staged returns s as the kind of sink that its format's is.
func staged[T blocks.Float](s *stage) formats.Sink {
	switch s.sink.(type) {
	case formats.GridSink[T]:
		return stagedGrid[T]{s}
	case formats.DenseSink[T]:
		return stagedDense[T]{stagedStream{s}}
	}
	return stagedSparse[T]{stagedStream{s}}
}

type (
	stagedGrid[T blocks.Float]   struct{ *stage }
	stagedStream                 struct{ *stage }
	stagedDense[T blocks.Float]  struct{ stagedStream }
	stagedSparse[T blocks.Float] struct{ stagedStream }
)

func (s stagedGrid[T]) Write(row, col int64, tile blocks.Dense[T]) error {
	return s.sink.(formats.GridSink[T]).Write(row, col, tile)
}

func (s stagedStream) Append(part *formats.Part) error {
	return s.sink.(formats.StreamSink).Append(part)
}

func (s stagedDense[T]) ColMajor() bool { return s.sink.(formats.DenseSink[T]).ColMajor() }

func (s stagedDense[T]) Encode(part *formats.Part, at int64, cells []T) {
	s.sink.(formats.DenseSink[T]).Encode(part, at, cells)
}

func (s stagedSparse[T]) Encode(part *formats.Part, entries *blocks.Sparse[T]) {
	s.sink.(formats.SparseSink[T]).Encode(part, entries)
}

func (s stagedSparse[T]) BestFirst() bool { return formats.WantsBestFirst(s.sink) }

// workshop is a private folder in scratch for a plain file.
type workshop struct{ dir string }

// open returns a path in the workshop. A format may go by the name's extension.
func (w *workshop) open(scratch formats.Scratch, name string) (_ string, err error) {
	dir := storage.ScratchDir("")
	if folder, ok := scratch.(interface{ Dir() string }); ok {
		dir = folder.Dir()
	}
	if err = os.MkdirAll(dir, 0o700); err == nil {
		w.dir, err = os.MkdirTemp(dir, "mapmm-*")
	}
	if err != nil {
		return "", fmt.Errorf("cannot use the scratch folder %s: %w; choose another", dir, err)
	}
	return filepath.Join(w.dir, filepath.Base(name)), nil
}

func (w *workshop) close() { _ = os.RemoveAll(w.dir) }

func whole(in *storage.Input) *io.SectionReader { return io.NewSectionReader(in, 0, in.Size()) }
