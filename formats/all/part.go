package all

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/parts"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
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

	folder *folder
	format *format
	leader formats.Source
}

// Lead stands for the part of text that decides how those after it are read.
// The zero value is none.
type Lead struct {
	Name string
	// Head is enough of its start for that decision.
	Head []byte
}

// OpenPart opens one part as its folder's options and metadata say, and as the lead would.
func (o Opener) OpenPart(ctx context.Context, dir, name string, opts formats.Options, lead Lead) (*Part, error) {
	listing := &parts.Listing{Name: dir, Folder: dir, Paths: []string{filepath.Join(dir, name)}}
	d, err := newFolder(cmp.Or(o.Files, storage.Local), listing, opts, o.Scratch)
	if err != nil {
		return nil, err
	}
	p := &Part{FolderRows: formats.Unknown, folder: d}
	if err := p.open(ctx, name, lead); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Part) open(ctx context.Context, name string, lead Lead) (err error) {
	d := p.folder
	if err := d.look(ctx, 0, 0); err != nil || d.Empty[0] {
		return err
	}
	if p.format, err = d.detect(0); err != nil {
		return err
	}
	if err := d.declare(p.format, d.Inputs[0]); err != nil {
		return err
	}
	open := d.Open
	if lead.Name != "" && parts.Compare(name, lead.Name) > 0 {
		if p.leader, err = p.openLead(lead); err != nil {
			return err
		}
		leader, leads := p.leader.(formats.Leader)
		if !leads {
			return fmt.Errorf("%s and %s are not in one format", lead.Name, name)
		}
		open = leader.OpenPart
	}
	p.FolderRows = d.Rows
	p.Source, err = parts.Reopen(d.Inputs[0], open)
	return err
}

func (p *Part) openLead(lead Lead) (formats.Source, error) {
	d := p.folder
	return d.Open(d.Inputs[0].Lookalike(filepath.Join(d.Listing.Folder, text.TrimCompression(lead.Name)), lead.Head))
}

// A table's layout comes from its first 1,000 rows, which as a rule lie within so many lines.
const leadLines, leadBytes = 1200, 4 << 20

// Lead returns the part as the lead of others, or none if its format needs none.
func (p *Part) Lead() (lead Lead, err error) {
	if _, leads := p.Source.(formats.Leader); !leads || !p.format.isText {
		return lead, nil
	}
	in, whole := p.folder.Inputs[0], p.Source.Info()
	lead.Name = filepath.Base(in.Name())
	for _, lines := range []int{leadLines, leadBytes} {
		if err := withText(in, func(file *text.File) (err error) {
			lead.Head, err = file.Sample(lines, leadBytes)
			return err
		}); err != nil {
			return lead, err
		}
		if source, err := p.openLead(lead); err == nil {
			head := source.Info()
			if _ = source.Close(); head.Cols == whole.Cols && head.ShapeHint == whole.ShapeHint {
				return lead, nil
			}
		}
	}
	return lead, fmt.Errorf("the first %d MiB of %s do not show how the other parts are to be read", leadBytes>>20, in.Name())
}

// Close closes the part.
func (p *Part) Close() (err error) {
	for _, source := range []formats.Source{p.Source, p.leader} {
		if source != nil {
			err = errors.Join(err, source.Close())
		}
	}
	return errors.Join(err, p.folder.spool.Close())
}
