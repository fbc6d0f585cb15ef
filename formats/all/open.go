package all

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/csv"
	"github.com/mapmm/mapmm/formats/ignite"
	"github.com/mapmm/mapmm/formats/mtd"
	"github.com/mapmm/mapmm/formats/parts"
	"github.com/mapmm/mapmm/formats/zarr"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
)

// Opener opens files of every format.
type Opener struct {
	// Files is where they are found. The default is the local file system, and S3.
	// Only that has stdin, pipes and file descriptors: any other refuses them.
	Files storage.FS
	// Scratch is the folder for copies of pipes, and of compressed files that are
	// read by offset or twice. The default is $TMPDIR, or else /var/tmp.
	Scratch string
	// IgniteNodes are the only ones, between commas, that are connected to if Files is set.
	IgniteNodes string
}

// Open implements formats.Opener. The format comes from format=, else from a
// .mtd file beside the data, else from its magic or banner, else from its extension.
// An operand in S3 can be read until ctx ends.
func (o Opener) Open(ctx context.Context, descriptor string) (formats.Source, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if o.Files == nil && storage.IsS3(descriptor) {
		return o.openObjects(ctx, descriptor)
	}
	files := cmp.Or(o.Files, storage.Local)
	path, opts, err := parse(files, descriptor)
	if err != nil {
		return nil, err
	}
	norm, err := opts.TakeNorm()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	source, err := o.openPath(ctx, files, path, opts)
	if err != nil {
		return nil, err
	}
	return formats.Normalize(source, norm), nil
}

func (o Opener) openPath(ctx context.Context, files storage.FS, path string, opts formats.Options) (_ formats.Source, err error) {
	var in *storage.Input
	switch private := storage.IsPrivate(files, path); {
	case private && files != storage.Local:
		return nil, fmt.Errorf("cannot read %s here: no other process can open a pipe or a descriptor of this one; %w", path, ErrPrivate)
	case private:
		in, err = openPrivate(ctx, path, o.Scratch)
	case ignite.IsURL(path) && !storage.Exists(files, path):
		return ignite.Opener{Scratch: o.Scratch, Confined: o.Files != nil, Allowed: strings.FieldsFunc(o.IgniteNodes, isComma)}.Open(ctx, path, opts)
	case strings.Contains(path, "://") && !storage.IsS3(path) && !storage.Exists(files, path):
		return nil, unread(path, "it is a URL of a kind that is not supported")
	case isZarr(files, path, opts):
		return zarr.Open(ctx, files, storage.Clean(path), opts)
	case parts.Several(files, path):
		return openParts(ctx, files, path, opts, o.Scratch)
	default:
		in, err = storage.OpenIn(files, path)
	}
	if err != nil {
		return nil, err
	}
	source, err := open(ctx, in, opts, o.Scratch)
	if err != nil {
		_ = in.Close()
		return nil, err
	}
	return source, nil
}

func isComma(r rune) bool { return r == ',' }

// isZarr leaves a file to be told by its content, and a pattern to be one.
func isZarr(files storage.FS, path string, opts formats.Options) bool {
	name, given := opts["format"]
	if given && !strings.EqualFold(name, zarr.Name) {
		return false
	}
	info, err := files.Stat(path)
	return err == nil && info.IsDir() && (given || byExtension(storage.Clean(path)) == byName(zarr.Name)) || zarr.Recognize(files, path)
}

// ErrPrivate is in the error for an input that only the local Opener can open.
var ErrPrivate = errors.New("save it to a file first")

func openPrivate(ctx context.Context, path, scratch string) (*storage.Input, error) {
	in, err := storage.OpenPrivate(ctx, path, scratch)
	if err == nil && in.Name() != path {
		// A file named stdin.mtd has nothing to do with it.
		in.SetFS(mtd.Given(in.FS(), nil))
	}
	return in, err
}

func unread(path, why string) error {
	return fmt.Errorf("cannot read %s: %s; the formats that are read are %s", path, why, names(format.isRead))
}

// open returns the matrix in one file. The source owns in, unless there is an error.
func open(ctx context.Context, in *storage.Input, opts formats.Options, scratch string) (_ formats.Source, err error) {
	// Even under format=, the metadata may say that the file is incomplete.
	meta, err := mtd.Read(in.FS(), in.Name())
	if err != nil {
		return nil, err
	}
	file, err := text.Open(in)
	if err != nil {
		return nil, err
	}
	f, err := readable(file, meta, opts)
	if err != nil {
		return nil, err
	}
	if file.Compressed() && (!f.isText || f.surveyed && opts["base"] == "") {
		// Binary formats are read by offset, and surveyed text is read twice.
		spool := storage.NewSpool(scratch)
		defer func() {
			if err != nil {
				_ = spool.Close()
			}
		}()
		plain, err := file.Unpack(ctx, spool)
		if err != nil {
			return nil, err
		}
		plain.Own(in, spool)
		in = plain
	}
	source, err := f.open(in, opts)
	if err != nil {
		return nil, err
	}
	if err := checkShape(source.Info(), meta, opts); err != nil {
		return nil, err
	}
	return source, nil
}

func readable(file *text.File, meta *mtd.Metadata, opts formats.Options) (*format, error) {
	f, err := detect(file, meta, opts)
	if err == nil && f.isTree {
		return nil, fmt.Errorf("cannot read %s: a Zarr array is a folder, and this is a file; unpack it if it is an archive", file.Name())
	}
	if err == nil && !f.isRead() {
		return nil, unread(file.Name(), "it is in "+f.name+" format")
	}
	return f, err
}

// checkShape holds a matrix to its metadata, unless options may have changed its shape.
func checkShape(info formats.Info, meta *mtd.Metadata, opts formats.Options) error {
	if meta != nil && len(opts) == 0 && (differ(meta.Rows, info.Rows) || differ(meta.Cols, info.Cols)) {
		return fmt.Errorf("%s is %d x %d, but %s says %d x %d: correct or remove the metadata",
			info.Name, info.Rows, info.Cols, meta.Path, meta.Rows, meta.Cols)
	}
	return nil
}

func differ(a, b int64) bool { return a != b && a != formats.Unknown && b != formats.Unknown }

func detect(file *text.File, meta *mtd.Metadata, opts formats.Options) (*format, error) {
	path, head := file.Name(), file.Head()
	if name, given := opts["format"]; given {
		if f := byName(name); f != nil && f.isRead() {
			return f, nil
		}
		return nil, unread(path, fmt.Sprintf("format=%s is not supported", name))
	}
	signed := bySignature(head)
	if meta != nil && meta.Format != "" {
		f := find(func(f format) bool { return f.inMetadata == meta.Format })
		switch {
		case f == nil:
			return nil, unread(path, fmt.Sprintf("%s gives its format as %s", meta.Path, text.Quote([]byte(meta.Format))))
		case signed != nil && signed != f:
			return nil, fmt.Errorf("%s is in %s format, but %s says %q: remove the metadata, or add format=%[2]s",
				path, signed.name, meta.Path, meta.Format)
		}
		return f, nil
	}
	if f := cmp.Or(signed, byExtension(path)); f != nil {
		return f, nil
	}
	if f := find(func(f format) bool { return f.evident != nil && f.evident(head) }); f != nil {
		return f, nil
	}
	if hasTextExtension(path) || csv.Recognize(head) {
		return guessedTable(head), nil
	}
	return nil, unread(path, "neither its name nor its first bytes show its format")
}
