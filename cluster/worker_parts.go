package cluster

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/formats/parts"
	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/storage"
)

// listParts returns the parts of a folder that this worker has, which may be none.
func (w *Worker) listParts(_ context.Context, f folder) (list []partFile, _ error) {
	names, err := w.roots.List(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, storage.Describe("read", f.Path, err)
	}
	if slices.Contains(names, "_temporary") {
		return nil, fmt.Errorf("%s has a _temporary folder, so the job that writes it is still running or has failed", f.Path)
	}
	for _, name := range names {
		if parts.IsPart(name) {
			file, err := w.statPart(f, name)
			if err != nil {
				return nil, err
			}
			list = append(list, file)
		}
	}
	return list, nil
}

func (w *Worker) statPart(f folder, name string) (partFile, error) {
	path := filepath.Join(f.Path, name)
	info, err := w.roots.Stat(path)
	if err != nil {
		return partFile{}, storage.Describe("read", path, err)
	}
	return partFile{name, info.Size(), info.ModTime().UnixNano()}, nil
}

// openPart opens a part that must still be as it was listed.
func (w *Worker) openPart(ctx context.Context, f folder, file partFile) (*all.Part, error) {
	part, err := all.Opener{Files: w.roots, Scratch: w.opts.Scratch}.OpenPart(ctx, f.Path, file.Name, f.Options, f.Lead)
	if err != nil {
		return nil, err
	}
	if now, _ := w.statPart(f, file.Name); now != file {
		_ = part.Close()
		return nil, fmt.Errorf("%s changed during the job; run again when nothing writes to it", filepath.Join(f.Path, file.Name))
	}
	return part, nil
}

func (w *Worker) leadOf(ctx context.Context, request leadRequest) (reply leadReply, err error) {
	err = w.loading(ctx, func(reblock.Resources) error {
		part, err := w.openPart(ctx, request.Folder, request.Part)
		if err != nil {
			return err
		}
		defer part.Close() //nolint:errcheck // It was only read.
		if reply.HasRows = part.Source != nil && part.Source.Info().Rows != 0; reply.HasRows {
			reply.Lead, err = part.Lead()
		}
		return err
	})
	return reply, err
}

func (w *Worker) examineParts(ctx context.Context, request examineRequest) ([]partFacts, error) {
	if len(request.Replicated) != len(request.Parts) {
		return nil, errors.New("a request is malformed")
	}
	facts := make([]partFacts, len(request.Parts))
	return facts, parallel.For(ctx, w.opts.Threads, len(facts), func(ctx context.Context, _, i int) error {
		return w.loading(ctx, func(reblock.Resources) (err error) {
			if facts[i], err = w.examine(ctx, request.Folder, request.Parts[i]); err == nil && request.Replicated[i] {
				facts[i].Checksum, err = w.checksum(filepath.Join(request.Folder.Path, request.Parts[i].Name))
			}
			return err
		})
	})
}

func (w *Worker) examine(ctx context.Context, f folder, file partFile) (facts partFacts, _ error) {
	part, err := w.openPart(ctx, f, file)
	if err != nil {
		return facts, err
	}
	defer part.Close() //nolint:errcheck // It was only read.
	if part.Source == nil {
		return partFacts{Empty: true}, nil
	}
	facts.Info, facts.FolderRows = part.Source.Info(), part.FolderRows
	if _, surveyed := part.Source.(formats.Reconciler); surveyed {
		splits, err := part.Source.(formats.Scanner).Splits(ctx, splitSize)
		if err != nil {
			return facts, err
		}
		for _, split := range splits {
			facts.Survey = facts.Survey.Join(split.Survey)
		}
	}
	facts.Columns, err = columnsOf(ctx, part.Source)
	return facts, err
}

// columnsOf returns a digest of the names of a source's columns, or "" if it has none.
func columnsOf(ctx context.Context, source formats.Source) (string, error) {
	labeled, ok := source.(formats.Labeled)
	if !ok || labeled.Labels(ctx).Cols == nil {
		return "", nil
	}
	hash := sha256.New()
	for name, err := range labeled.Labels(ctx).Cols.All {
		if err != nil {
			return "", err
		}
		_, _ = fmt.Fprintf(hash, "%q", name)
	}
	return string(hash.Sum(nil)), nil
}

func (w *Worker) checksum(path string) (string, error) {
	in, err := storage.OpenIn(w.roots, path)
	if err != nil {
		return "", err
	}
	defer in.Close() //nolint:errcheck // It was only read.
	hash := sha256.New()
	_, err = io.Copy(hash, io.NewSectionReader(in, 0, in.Size()))
	return string(hash.Sum(nil)), err
}
