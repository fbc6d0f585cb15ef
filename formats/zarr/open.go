// Package zarr owns Zarr: a dense array that is cut into chunks, each a file in a
// folder or an object under a prefix. Versions 2 and 3 are read, and 3 is written.
package zarr

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
)

// Name is the format's name in format=.
const Name = "zarr"

const (
	metadataName, arrayName2, groupName2 = "zarr.json", ".zarray", ".zgroup"
	maxMetadataBytes                     = 16 << 20
)

var metadataNames = []string{metadataName, arrayName2, groupName2}

// Recognize reports whether a path is a folder with Zarr's metadata, or is that metadata.
func Recognize(files storage.FS, path string) bool {
	info, err := files.Stat(path)
	return err == nil && (info.IsDir() && metadataIn(files, path) != "" || slices.Contains(metadataNames, filepath.Base(path)))
}

func metadataIn(files storage.FS, dir string) string {
	for _, name := range metadataNames {
		if path := storage.JoinPath(dir, name); storage.Exists(files, path) {
			return path
		}
	}
	return ""
}

// Open returns the array in a folder, unfolded as in .npy. Of a group it
// returns the member that the option array= names, or else the only one.
func Open(ctx context.Context, files storage.FS, dir string, opts formats.Options) (formats.Source, error) {
	if err := opts.Allow(Name, "array", "mode"); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if slices.Contains(metadataNames, filepath.Base(dir)) {
		dir = storage.Dir(dir)
	}
	if member, given := opts["array"]; given {
		dir = storage.JoinPath(dir, member)
	}
	name := dir
	// Links can make a group its own member.
	const deepest = 32
	for range deepest {
		in, a, err := readMetadata(files, dir)
		if err != nil {
			return nil, err
		}
		if a != nil {
			if dir != name {
				a.notes = append(a.notes, "its only array, "+filepath.Base(dir))
			}
			return newSource(ctx, in, dir, a, opts)
		}
		if dir, err = onlyMember(files, dir); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%s has groups nested more than %d deep, which is the limit", name, deepest)
}

// readMetadata returns no array for a group. The input is closed, and serves to notice changes.
func readMetadata(files storage.FS, dir string) (in *storage.Input, a *array, err error) {
	if _, err := files.Stat(dir); err != nil {
		return nil, nil, storage.Describe("read", dir, err)
	}
	path := metadataIn(files, dir)
	if path == "" {
		return nil, nil, fmt.Errorf("cannot read %s: a Zarr array is a folder with a %s or a %s, and it has neither; it may not have been written to its end", dir, metadataName, arrayName2)
	}
	if in, err = storage.OpenIn(files, path); err != nil {
		return nil, nil, err
	}
	defer in.Close() //nolint:errcheck // It was only read.
	if in.Size() > maxMetadataBytes {
		return nil, nil, fmt.Errorf("%s has %d bytes, and the limit is %d MiB", path, in.Size(), maxMetadataBytes>>20)
	}
	data := make([]byte, in.Size())
	if _, err := in.ReadAt(data, 0); err != nil {
		return nil, nil, err
	}
	switch filepath.Base(path) {
	case metadataName:
		a, err = parseVersion3(data)
	case arrayName2:
		a, err = parseVersion2(data)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return in, a, nil
}

func onlyMember(files storage.FS, group string) (string, error) {
	names, err := files.List(group)
	if err != nil {
		return "", storage.Describe("read", group, err)
	}
	const mostNamed = 10
	var members []string
	for _, name := range names {
		if len(members) == mostNamed {
			members = append(members, "…")
			break
		}
		if metadataIn(files, storage.JoinPath(group, name)) != "" {
			members = append(members, name)
		}
	}
	switch len(members) {
	case 0:
		return "", fmt.Errorf("%s is a Zarr group with no array in it", group)
	case 1:
		return storage.JoinPath(group, members[0]), nil
	}
	return "", fmt.Errorf("%s is a Zarr group of %s; name one, as in %s", group, strings.Join(members, ", "), storage.JoinPath(group, members[0]))
}
