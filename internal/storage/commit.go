package storage

import (
	"errors"
	"os"
	"path/filepath"
)

// MetadataSuffix turns a file's path into that of its SystemDS metadata.
const MetadataSuffix = ".mtd"

// PendingMetadata stands in a .mtd file while its data is being replaced, so
// that a crash between the two renames reads as an error.
const PendingMetadata = `{"format": "incomplete"}`

// Commit syncs the file and renames it into place. The .mtd file beside it gets
// metadata or, if that is nil, is removed, as is a Hadoop checksum file: both
// would describe the earlier output. If the output's name is a link, this also
// goes for such files beside its target.
func (o *Output) Commit(metadata []byte) error {
	if err := o.sync(); err != nil {
		return err
	}
	return placeWith(sidecarsOf(o.name, o.path, metadata), metadata, o.rename)
}

// sidecarsOf returns the .mtd files to deal with for a name that leads to target.
func sidecarsOf(name, target string, metadata []byte) (sidecars []string) {
	if path := target + MetadataSuffix; isLink(name) && exists(path) {
		sidecars = append(sidecars, path)
	}
	if path := name + MetadataSuffix; metadata != nil || exists(path) {
		sidecars = append(sidecars, path)
	}
	return sidecars
}

// placeWith calls place while all the sidecars are marked as pending.
func placeWith(sidecars []string, metadata []byte, place func() error) error {
	if len(sidecars) == 0 {
		return place()
	}
	sidecar := sidecars[0]
	earlier, err := os.ReadFile(sidecar)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return Describe("replace", sidecar, err)
	}
	// Both outcomes are on disk before the first rename, so a full disk harms nothing.
	final, err := stage(sidecar, metadata)
	if err != nil {
		return err
	}
	defer final.Abort()
	undo, err := stage(sidecar, earlier)
	if err != nil {
		return err
	}
	defer undo.Abort()
	pending, err := stage(sidecar, []byte(PendingMetadata))
	if err != nil {
		return err
	}
	defer pending.Abort()
	if err := pending.rename(); err != nil {
		return err
	}
	if err := placeWith(sidecars[1:], metadata, place); err != nil {
		return errors.Join(err, undo.settle(earlier != nil))
	}
	switch {
	case metadata != nil:
		return final.rename()
	case isLink(sidecar):
		// Only the link goes: its target may describe another file too.
		return errors.Join(remove(sidecar), undo.settle(earlier != nil))
	}
	return remove(sidecar)
}

// stage returns a synced output that holds content and awaits its rename.
func stage(path string, content []byte) (*Output, error) {
	out, err := Create(path, 0)
	if err != nil {
		return nil, err
	}
	if _, err = out.Write(content); err == nil {
		err = out.sync()
	}
	if err != nil {
		out.Abort()
		return nil, err
	}
	return out, nil
}

// settle puts a staged sidecar in place, or else removes the one that is there.
func (o *Output) settle(keep bool) error {
	if keep {
		return o.rename()
	}
	return remove(o.path)
}

func checksumPath(path string) string {
	dir, base := filepath.Split(path)
	return dir + "." + base + ".crc"
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

func remove(path string) error {
	if !exists(path) {
		return nil
	}
	if err := os.Remove(path); err != nil {
		return Describe("remove", path, err)
	}
	return nil
}
