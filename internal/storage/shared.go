package storage

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const tempPrefix, tempSuffix = ".mapmm-", ".tmp"

// TempName returns a path in dir that is hidden and that nobody can guess.
func TempName(dir string) string { return filepath.Join(dir, tempPrefix+rand.Text()+tempSuffix) }

// TempNameAfter returns a new path beside a temporary one, which RemoveTempsAfter finds.
func TempNameAfter(path string) string {
	return strings.TrimSuffix(path, tempSuffix) + "-" + rand.Text() + tempSuffix
}

// IsTempAfter reports whether TempNameAfter(first) could have returned path.
func IsTempAfter(first, path string) bool {
	return IsTempName(first) && IsTempName(path) && filepath.Dir(path) == filepath.Dir(first) && strings.HasPrefix(path, strings.TrimSuffix(first, tempSuffix)+"-")
}

// RemoveTempsAfter removes the files that other processes have named after a temporary one.
func RemoveTempsAfter(first string) {
	dir := filepath.Dir(first)
	names, _ := Local.List(dir)
	for _, name := range names {
		if path := filepath.Join(dir, name); IsTempAfter(first, path) {
			_ = os.Remove(path)
		}
	}
}

// IsTempName reports whether TempName could have returned path.
func IsTempName(path string) bool {
	base := filepath.Base(path)
	return strings.HasPrefix(base, tempPrefix) && strings.HasSuffix(base, tempSuffix)
}

// Name returns the path that the output was created by.
func (o *Output) Name() string { return o.name }

// TempPath returns the file that is written until the output is committed.
func (o *Output) TempPath() string { return o.temp.Name() }

// Join writes to the temporary file of another process's output, which messages
// call name. Abort closes the file and leaves it there.
func Join(temp *os.File, name string) *Output {
	return &Output{name: name, temp: temp, writer: newWindowWriter(temp), joined: true}
}

// Flush waits until all that was written so far is on the disk.
func (o *Output) Flush() error { return o.explain(o.temp.Sync()) }

// Detach moves the output to a fresh file, which no process that joined it can
// reach. No write may be under way here.
func (o *Output) Detach() error {
	o.stopWriter()
	info, err := o.temp.Stat()
	if err != nil {
		return o.explain(err)
	}
	fresh, err := os.OpenFile(TempName(filepath.Dir(o.TempPath())), os.O_RDWR|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return o.explain(err)
	}
	_ = fresh.Chmod(info.Mode().Perm())
	old := o.temp
	o.temp, o.writer = fresh, plainWriter{fresh}
	// Opening it again is what shows the writes of other NFS clients.
	source, err := os.Open(old.Name())
	if err == nil {
		_, err = io.CopyN(fresh, source, o.size.Load())
		err = errors.Join(err, source.Close())
	}
	return o.explain(errors.Join(err, old.Close(), os.Remove(old.Name())))
}
