package files

import (
	"errors"
	"io/fs"

	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/storage/s3"
)

// InS3 reports whether the operand is objects. Then all its entries are.
func (m Manifest) InS3() bool { return len(m) > 0 && storage.IsS3(m[0].Name) }

// ProveObjects is Roots.Prove for objects: this process must find each with the driver's ETag.
func ProveObjects(m Manifest, objects *s3.Files) (storage.FS, error) {
	if err := CheckEndpoint(m[0].OnAmazon); err != nil {
		return nil, err
	}
	objects.Divided = true
	v := objectView{objects, map[string]Entry{}}
	for _, entry := range m {
		var err error
		// A prefix comes before its objects, and one listing answers for all of them.
		if v.entries[entry.Name] = entry; entry.Names != nil {
			_, err = objects.List(entry.Name)
		} else if !entry.IsDir {
			err = entry.checkObject(objects.Stat(entry.Name))
		}
		if err != nil {
			return nil, err
		}
	}
	return v, nil
}

// CheckEndpoint keeps a worker from asking Amazon for a bucket that the driver has elsewhere.
func CheckEndpoint(driverOnAmazon bool) error {
	if !driverOnAmazon && s3.IsAmazon() {
		return errors.New("the worker has no AWS_ENDPOINT_URL")
	}
	return nil
}

func (e Entry) object() storage.ObjectInfo {
	return storage.ObjectInfo{Path: e.Path, Bytes: e.Size, ETag: e.Identity}
}

func (e Entry) checkObject(info fs.FileInfo, err error) error {
	if err == nil && info != e.object() {
		err = errors.New("the worker finds another version of the object")
	}
	return err
}

// objectView is a storage.FS of the objects that were proved.
type objectView struct {
	objects *s3.Files
	entries map[string]Entry
}

func (v objectView) Stat(name string) (fs.FileInfo, error) {
	entry, found := v.entries[name]
	if !found {
		return nil, fs.ErrNotExist
	}
	return entry.object(), nil
}

func (v objectView) Open(name string) (storage.File, error) {
	entry, found := v.entries[name]
	if !found {
		return nil, fs.ErrNotExist
	}
	if err := entry.checkObject(v.objects.Stat(name)); err != nil {
		return nil, err
	}
	// Reads are of one version, and it is for the driver to notice a newer one.
	file, err := v.objects.Open(name)
	return struct{ storage.File }{file}, err
}

func (v objectView) List(dir string) ([]string, error) { return v.entries[dir].list() }
