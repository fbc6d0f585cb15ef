// Package parts owns matrices that lie in several files: which files a folder or
// a pattern stands for, their order, and one source over all of them.
package parts

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mapmm/mapmm/internal/storage"
)

const (
	// Success is the file that Hadoop and Spark leave in a folder that is finished.
	Success = "_SUCCESS"
	// temporary is their folder in one that is not.
	temporary = "_temporary"
)

// Listing is the files of one matrix.
type Listing struct {
	// Name is the folder or the pattern.
	Name string
	// Paths are in natural order.
	Paths []string
	// Folder is set if the paths are all the parts of one folder.
	Folder string

	files storage.FS
}

// Several reports whether path is a folder or a pattern. A file that exists
// under the very name is no pattern.
func Several(files storage.FS, path string) bool {
	if info, err := files.Stat(path); err == nil {
		return info.IsDir()
	}
	return isPattern(path)
}

func isPattern(name string) bool {
	_, malformed := path.Match(filepath.ToSlash(name), "")
	return malformed == nil && strings.ContainsAny(name, "*?[")
}

// IsPart reports whether a name in a folder is that of data, and not of a
// marker, a checksum or metadata.
func IsPart(name string) bool {
	return !strings.HasPrefix(name, "_") && !strings.HasPrefix(name, ".") && !strings.HasSuffix(name, storage.MetadataSuffix)
}

// List returns the parts of a folder, or those that match a pattern. It fails if
// there are none, or if their writer seems not to have finished.
func List(files storage.FS, path string) (*Listing, error) {
	dirs, pattern := []string{storage.Clean(path)}, "*"
	isFolder := storage.Exists(files, path)
	if !isFolder {
		var err error
		if dirs, err = folders(files, storage.Dir(storage.Clean(path))); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", path, err)
		}
		pattern = filepath.Base(path)
	}
	l := &Listing{Name: path, files: files}
	for _, dir := range dirs {
		if err := l.add(dir, pattern); err != nil {
			return nil, err
		}
	}
	switch {
	case len(l.Paths) == 0 && isFolder:
		return nil, fmt.Errorf("cannot read %s: the folder has no parts", path)
	case len(l.Paths) == 0:
		return nil, fmt.Errorf("cannot read %s: no file matches the pattern", path)
	case len(dirs) > 1:
		l.Folder = ""
	}
	return l, nil
}

// add appends the parts in dir that match.
func (l *Listing) add(dir, pattern string) error {
	names, err := l.files.List(dir)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", l.Name, err)
	}
	all := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !IsPart(name) })
	chosen, err := matching(all, pattern)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", l.Name, err)
	}
	if slices.Contains(names, temporary) && (len(chosen) > 0 || len(all) == 0) {
		return unfinished(dir)
	}
	// A pattern that leaves out some files is free to leave gaps.
	if len(chosen) == len(all) {
		l.Folder = dir
		if !slices.Contains(names, Success) && !inFinishedTable(l.files, dir) {
			if err := CheckNumbers(dir, chosen); err != nil {
				return err
			}
		}
	}
	for _, name := range chosen {
		path := storage.JoinPath(dir, name)
		if isDir(l.files, path) {
			return fmt.Errorf("cannot read %s: %s is a folder, and parts are files; name them with a pattern, such as '%s'",
				l.Name, path, storage.JoinPath(dir, pattern, "*"))
		}
		l.Paths = append(l.Paths, path)
	}
	return nil
}

// inFinishedTable reports whether dir is a partition, such as table/year=2020,
// of a table that has the marker. Spark leaves it only at the top.
func inFinishedTable(files storage.FS, dir string) bool {
	if !strings.Contains(filepath.Base(dir), "=") {
		return false
	}
	parent := storage.Dir(dir)
	return storage.Exists(files, storage.JoinPath(parent, Success)) || inFinishedTable(files, parent)
}

func unfinished(dir string) error {
	return fmt.Errorf("%s has a %s folder, so the job that writes it is still running or has failed; wait for it, or run it again", dir, temporary)
}

// folders returns the folders that match a pattern, in natural order.
func folders(files storage.FS, pattern string) ([]string, error) {
	if isDir(files, pattern) {
		return []string{pattern}, nil
	}
	if !isPattern(pattern) {
		return nil, nil
	}
	parents, err := folders(files, storage.Dir(pattern))
	if err != nil {
		return nil, err
	}
	var found []string
	for _, parent := range parents {
		names, err := files.List(parent)
		if slices.Contains(names, temporary) {
			return nil, unfinished(parent)
		}
		if err == nil {
			names, err = matching(names, filepath.Base(pattern))
		}
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if path := storage.JoinPath(parent, name); (IsPart(name) || name == filepath.Base(pattern)) && isDir(files, path) {
				found = append(found, path)
			}
		}
	}
	return found, nil
}

// matching returns the names that match, in natural order.
func matching(names []string, pattern string) (found []string, _ error) {
	for _, name := range names {
		matches, err := filepath.Match(pattern, name)
		if err != nil {
			return nil, err
		}
		if matches {
			found = append(found, name)
		}
	}
	slices.SortFunc(found, Compare)
	return found, nil
}

func isDir(files storage.FS, path string) bool {
	info, err := files.Stat(path)
	return err == nil && info.IsDir()
}

// Verify fails if parts have come or gone.
func (l *Listing) Verify() error {
	now, err := List(l.files, l.Name)
	if err != nil && storage.IsS3(l.Name) {
		return err
	}
	if err != nil || !slices.Equal(now.Paths, l.Paths) {
		return fmt.Errorf("the parts of %s changed while they were being read; run again when nothing writes to them", l.Name)
	}
	return nil
}
