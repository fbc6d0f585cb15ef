package all

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mtd"
	"github.com/mapmm/mapmm/formats/parts"
	"github.com/mapmm/mapmm/internal/storage"
)

// Parse takes a descriptor apart into its path and its options.
func Parse(descriptor string) (path string, opts formats.Options, err error) {
	return parse(storage.Local, descriptor)
}

// Part is one part of a folder whose other parts may lie elsewhere.
type Part struct {
	// Source is nil if the part is an empty file.
	Source formats.Source
	// FolderRows is what the options or the metadata declare for all parts
	// together, or formats.Unknown.
	FolderRows int64
	spool      *storage.Spool
}

// OpenPart opens one part as its folder's options and metadata say.
func (o Opener) OpenPart(ctx context.Context, dir, name string, opts formats.Options) (_ *Part, err error) {
	d := &folder{files: cmp.Or(o.Files, storage.Local), opts: opts, spool: storage.NewSpool(o.Scratch), looks: make([]*format, 1)}
	d.Listing = &parts.Listing{Name: dir, Folder: dir, Paths: []string{filepath.Join(dir, name)}}
	d.Inputs, d.Empty = make([]*storage.Input, 1), make([]bool, 1)
	part := &Part{FolderRows: formats.Unknown, spool: d.spool}
	defer func() {
		if err != nil {
			_ = d.spool.Close()
		}
	}()
	if d.meta, err = mtd.Read(d.files, dir); err != nil {
		return nil, err
	}
	if err := d.look(ctx, 0, 0); err != nil || d.Empty[0] {
		return part, err
	}
	f, err := d.detect(0)
	if err == nil {
		err = d.declare(f, d.Inputs[0])
	}
	if err == nil {
		part.FolderRows = d.Rows
		part.Source, err = parts.Reopen(d.Inputs[0], d.Open)
	}
	return part, err
}

// Close closes the part.
func (p *Part) Close() (err error) {
	if p.Source != nil {
		err = p.Source.Close()
	}
	return errors.Join(err, p.spool.Close())
}
