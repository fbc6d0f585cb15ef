package all

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mtd"
	"github.com/mapmm/mapmm/formats/mtx"
	"github.com/mapmm/mapmm/formats/parts"
	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
)

// folder is the parts of a folder or a pattern, on their way to being a source.
type folder struct {
	parts.Set
	files storage.FS
	opts  formats.Options
	// meta is the folder's own. Without it, each part may have its own.
	meta  *mtd.Metadata
	spool *storage.Spool
	// looks is the format that each part's magic or extension shows, if any.
	looks []*format
}

// newFolder holds nothing that has to be closed until a part is looked at.
func newFolder(files storage.FS, listing *parts.Listing, opts formats.Options, scratch string) (d *folder, err error) {
	count := len(listing.Paths)
	d = &folder{files: files, opts: opts, spool: storage.NewSpool(scratch), looks: make([]*format, count)}
	d.Listing, d.Inputs, d.Empty = listing, make([]*storage.Input, count), make([]bool, count)
	d.Weights, d.Gate, d.Scratch, d.Unpack = make([]int64, count), parts.NewGate(), d.spool, d.unpack
	if listing.Folder != "" {
		d.meta, err = mtd.Read(files, listing.Folder)
	}
	return d, err
}

func openParts(ctx context.Context, files storage.FS, path string, opts formats.Options, scratch string) (source formats.Source, err error) {
	listing, err := parts.List(files, path)
	if err != nil {
		return nil, err
	}
	d, err := newFolder(files, listing, opts, scratch)
	if err != nil {
		return nil, err
	}
	if source, err = d.open(ctx); err != nil {
		_ = d.spool.Close()
		return nil, err
	}
	if err := checkShape(source.Info(), d.meta, opts); err != nil {
		_ = source.Close()
		return nil, err
	}
	return source, nil
}

func (d *folder) open(ctx context.Context) (formats.Source, error) {
	if err := parallel.For(ctx, parts.Threads(), len(d.Inputs), d.look); err != nil {
		return nil, err
	}
	// If all are empty, it is for the format to say whether that is a matrix.
	first := max(0, slices.Index(d.Empty, false))
	d.Empty[first] = false
	f, err := d.detect(first)
	if err != nil {
		return nil, err
	}
	if err := d.declare(f, d.Inputs[first]); err != nil {
		return nil, err
	}
	return parts.Open(ctx, d.Set)
}

// look takes note of part i, and leaves it closed.
func (d *folder) look(ctx context.Context, _, i int) error {
	in, err := storage.OpenIn(d.files, d.Listing.Paths[i])
	if err != nil {
		return err
	}
	defer in.Close() //nolint:errcheck // It was only read.
	d.Inputs[i], d.Weights[i] = in, parts.Weight(in)
	return d.Gate.Pass(ctx, d.Weights[i], func() error {
		file, err := text.Open(in)
		if err != nil {
			return err
		}
		f := lookOf(file)
		d.looks[i], d.Empty[i] = f, len(file.Head()) == 0 && (f == nil || f.mayBeEmpty())
		if file.Compressed() && f != nil && !f.isText {
			d.Inputs[i], err = file.Unpack(ctx, d.spool)
			d.Weights[i] = 0
		}
		return err
	})
}

// mayBeEmpty reports whether a part of no bytes has no rows. In a format with a
// header, it is a write that failed.
func (f format) mayBeEmpty() bool { return f.isText && f.name != mtx.Name }

// lookOf returns the format that a file's magic or extension shows, or nil.
func lookOf(file *text.File) *format {
	return cmp.Or(bySignature(file.Head()), byExtension(file.Name()))
}

func (d *folder) unpack(ctx context.Context, closed *storage.Input) (plain *storage.Input, err error) {
	err = withText(closed, func(file *text.File) error {
		if file.Compressed() {
			plain, err = file.Unpack(ctx, d.spool)
		}
		return err
	})
	return plain, err
}

func withText(closed *storage.Input, use func(*text.File) error) error {
	in, err := closed.Reopen()
	if err != nil {
		return err
	}
	defer in.Close() //nolint:errcheck // It was only read.
	file, err := text.Open(in)
	if err != nil {
		return err
	}
	return use(file)
}

// detect returns the format of the first part, if no other looks different.
func (d *folder) detect(first int) (f *format, err error) {
	opts, meta := d.opts, d.meta
	if _, given := opts["format"]; !given {
		for i, look := range d.looks {
			if look != d.looks[first] && !d.Empty[i] {
				return nil, fmt.Errorf("cannot read %s as one matrix: %s and %s are not in one format; choose the parts with a pattern, such as '%s'",
					d.Listing.Name, d.Listing.Paths[first], d.Listing.Paths[i], d.pattern(first, i))
			}
		}
	}
	if meta == nil {
		if meta, err = mtd.Read(d.files, d.Listing.Paths[first]); err != nil {
			return nil, err
		}
	}
	// Spark's parts have no extension where the folder has one.
	if named := byExtension(d.Listing.Folder); named != nil && named.isRead() && d.looks[first] == nil && (meta == nil || meta.Format == "") {
		opts = formats.Options{"format": cmp.Or(opts["format"], named.name)}
	}
	err = withText(d.Inputs[first], func(file *text.File) error {
		f, err = readable(file, meta, opts)
		return err
	})
	return f, err
}

// pattern suggests one for the files like part i, or like j if only that has a format.
func (d *folder) pattern(i, j int) string {
	if d.looks[i] == nil {
		i = j
	}
	path := d.Listing.Paths[i]
	return storage.JoinPath(storage.Dir(path), "*"+filepath.Ext(path))
}

// declare decides what each part is told of the whole. The count of rows is a
// part's business only if parts are added together, as the first one shows.
func (d *folder) declare(f *format, first *storage.Input) (err error) {
	if d.Rows, err = d.opts.Count("rows"); err != nil {
		return fmt.Errorf("%s: %w", d.Listing.Name, err)
	}
	if d.meta != nil {
		d.NonZeros = d.meta.NonZeros
	}
	if d.RowsFrom = "rows="; d.Rows == formats.Unknown && d.meta != nil {
		d.Rows, d.RowsFrom = d.meta.Rows, d.meta.Path
	}
	if d.Open = d.opener(f, false); d.Rows == formats.Unknown {
		return nil
	}
	// An empty part of cells opens only with its rows. Any other fault will recur.
	if source, err := parts.Reopen(first, d.Open); err == nil {
		indexed := source.Info().Indexed
		if _ = source.Close(); !indexed {
			return nil
		}
	}
	d.Open = d.opener(f, true)
	return nil
}

func (d *folder) opener(f *format, indexed bool) func(*storage.Input) (formats.Source, error) {
	opts := maps.Clone(d.opts)
	if !indexed {
		delete(opts, "rows")
	}
	if d.meta != nil {
		meta := *d.meta
		// Only libsvm, of the stacked formats, looks at the count: for whether it has labels.
		if indexed {
			meta.NonZeros = formats.Unknown
		} else {
			meta.Rows = formats.Unknown
		}
		for _, in := range d.Inputs {
			in.SetFS(mtd.Given(d.files, &meta))
		}
	}
	return func(in *storage.Input) (formats.Source, error) { return f.open(in, opts) }
}
