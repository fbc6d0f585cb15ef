package all

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mtd"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
)

// Opener opens files of every format.
type Opener struct {
	// Files is where they are found. The default is the local file system.
	Files storage.FS
}

// Open implements formats.Opener. The format comes from format=, else from a
// .mtd file beside the data, else from its magic or banner, else from its extension.
func (o Opener) Open(ctx context.Context, descriptor string) (formats.Source, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	files := cmp.Or(o.Files, storage.Local)
	path, opts, err := parse(files, descriptor)
	if err != nil {
		return nil, err
	}
	if kind := otherThanFile(files, path); kind != "" {
		return nil, unread(path, "it is "+kind+", and not one local file")
	}
	in, err := storage.OpenIn(files, path)
	if err != nil {
		return nil, err
	}
	source, err := open(in, opts)
	if err != nil {
		_ = in.Close()
		return nil, err
	}
	return source, nil
}

// otherThanFile names what path stands for, unless that is a file or nothing.
func otherThanFile(files storage.FS, path string) string {
	info, err := files.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return "a folder"
	case err == nil && !info.Mode().IsRegular(), err != nil && path == "-":
		return "a pipe or a device"
	case err == nil:
		return ""
	case strings.Contains(path, "://"):
		return "a URL"
	}
	if matches, _ := filepath.Glob(path); len(matches) > 0 && matches[0] != path {
		return "a pattern"
	}
	return ""
}

func unread(path, why string) error {
	return fmt.Errorf("cannot read %s: %s; the formats that are read are %s", path, why, names(format.isRead))
}

func open(in *storage.Input, opts formats.Options) (formats.Source, error) {
	// Even under format=, the metadata may say that the file is incomplete.
	meta, err := mtd.Read(in.FS(), in.Name())
	if err != nil {
		return nil, err
	}
	file, err := text.Open(in)
	if err != nil {
		return nil, err
	}
	f, err := detect(file, meta, opts)
	switch {
	case err != nil:
		return nil, err
	case !f.isRead():
		return nil, unread(in.Name(), "it is in "+f.name+" format")
	case file.Compressed() && !f.isText:
		return nil, fmt.Errorf("cannot read %s: %s files are read in place, so decompress it first", in.Name(), f.name)
	}
	source, err := f.open(in, opts)
	if err != nil {
		return nil, err
	}
	if info := source.Info(); meta != nil && len(opts) == 0 && (differ(meta.Rows, info.Rows) || differ(meta.Cols, info.Cols)) {
		return nil, fmt.Errorf("%s is %d x %d, but %s says %d x %d: correct or remove the metadata",
			in.Name(), info.Rows, info.Cols, meta.Path, meta.Rows, meta.Cols)
	}
	return source, nil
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
	signed := find(func(f format) bool { return f.signed != nil && f.signed(head) })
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
	if f := find(func(f format) bool { return f.resembles != nil && f.resembles(head) }); f != nil {
		return nil, unread(path, fmt.Sprintf("its first lines look like %[1]s but could be a table, so add format=%[1]s if they are", f.name))
	}
	return nil, unread(path, "neither its name nor its first bytes show its format")
}
