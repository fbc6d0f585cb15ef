package zarr

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/storage/place"
)

type target struct {
	path   string
	layout Layout
}

// Target returns an array in a folder or under a prefix, whose sink is a formats.GridSink
// and a Shared. The options are chunks=ROWSxCOLS and codec=.
func Target(path string, opts formats.Options) (formats.Target, error) {
	layout, err := parseLayout(opts)
	if err = cmp.Or(opts.AllowOutput(Name, "chunks", "codec"), err); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return target{storage.Clean(path), layout}, nil
}

// Shared is an output that other processes may write Shares of.
type Shared interface {
	formats.ChunkedSink
	// Invitation returns its name, its layout, and a temporary path that exists until it is
	// committed or aborted: the folder that holds the chunks, or an object beside them.
	Invitation() (name string, layout Layout, token string)
}

func (t target) Create(h formats.Header, scratch formats.Scratch) (_ formats.Sink, err error) {
	size, ok := ndarray.Shape{h.Rows, h.Cols, h.Type.Size()}.Product()
	if !ok {
		return nil, fmt.Errorf("cannot write %s: %d x %d cells need more than 2^62 bytes; use a sparse format such as .npz", t.path, h.Rows, h.Cols)
	}
	if t.layout, err = t.layout.fit(h); err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", t.path, err)
	}
	o := &output{target: t, header: h}
	if err := o.start(size); err != nil {
		return nil, err
	}
	if h.Type == blocks.Float32 {
		return sink[float32]{o, newWriter[float32](t.layout, h, o.tree.Put, scratch)}, nil
	}
	return sink[float64]{o, newWriter[float64](t.layout, h, o.tree.Put, scratch)}, nil
}

// output is the place of an array in the making.
type output struct {
	target
	header formats.Header
	tree   storage.Tree
}

func (o *output) start(size int64) (err error) {
	if err := o.checkEarlier(); err != nil {
		return err
	}
	if o.tree, err = place.CreateTree(context.Background(), o.path); err != nil {
		return err
	}
	if !storage.IsS3(o.path) && o.layout.Codec == "" {
		err = storage.CheckSpace(o.path, o.tree.Path(), size)
	}
	if err != nil {
		o.tree.Abort()
	}
	return err
}

// checkEarlier fails unless all that would be replaced is an array. A group may hold other results.
func (o *output) checkEarlier() error {
	if storage.IsS3(o.path) {
		return nil
	}
	// Whatever is no folder to lose is for CreateTree to refuse.
	names, _ := storage.Local.List(o.path)
	if len(names) == 0 {
		return nil
	}
	refusal := func(what string) error {
		return fmt.Errorf("cannot write %s: it is a folder that %s, and only a Zarr array is replaced; remove it, or choose another name", o.path, what)
	}
	ofArray := regexp.MustCompile(`^(zarr\.json|\.zarray|\.zattrs|\.DS_Store|c(\.\d+)*|\d+(\.\d+)*)$`)
	for _, name := range names {
		if !ofArray.MatchString(name) && !storage.IsTempName(name) {
			return refusal("holds " + name)
		}
	}
	// An array is one even if its codecs cannot be read.
	metadata, _ := os.ReadFile(filepath.Join(o.path, metadataName))
	if d, _ := decodeJSON[document](metadata); d.NodeType != "array" && !slices.Contains(names, arrayName2) {
		return refusal("has no array's metadata")
	}
	return nil
}

func (o *output) Chunk() (rows, cols int64) { return o.layout.Rows, o.layout.Cols }

func (o *output) Invitation() (string, Layout, string) {
	return o.path, o.layout, o.tree.Token()
}

func (o *output) commit(ctx context.Context) error {
	// Something may have been put there while the job ran.
	if err := o.checkEarlier(); err != nil {
		return err
	}
	return o.tree.Commit(ctx, metadataName, o.layout.metadata(o.header))
}

type sink[T blocks.Float] struct {
	*output
	writer *writer[T]
}

func (s sink[T]) Write(row, col int64, tile blocks.Dense[T]) error {
	return s.writer.write(context.Background(), formats.TileOf[T]{Row: row, Col: col, Values: tile}.Box(), tile)
}

func (s sink[T]) Commit() error { return s.CommitWith(context.Background(), runtime.GOMAXPROCS(0)) }

func (s sink[T]) CommitWith(ctx context.Context, threads int) error {
	defer s.Abort()
	if err := s.writer.flush(ctx, threads); err != nil {
		return err
	}
	return s.commit(ctx)
}

func (s sink[T]) Abort() {
	s.writer.close()
	s.tree.Abort()
}
