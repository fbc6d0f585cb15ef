package files

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/storage/s3"
)

// TempFolder is the temporary folder of another process's output.
type TempFolder struct {
	root *os.Root
	// path is relative to root, and name is what messages call the output.
	path, name string
}

// OpenTempFolder fails unless the worker sees the folder and may write beside it.
func (roots Roots) OpenTempFolder(dir, name string) (TempFolder, error) {
	return in(roots, dir, func(root *os.Root, relative string) (TempFolder, error) {
		f := TempFolder{root, relative, name}
		info, err := root.Lstat(relative)
		if !storage.IsTempName(relative) || err == nil && !info.IsDir() {
			return f, errors.New("it is not a temporary folder")
		}
		if probe := storage.TempNameAfter(relative); err == nil {
			err = cmp.Or(root.WriteFile(probe, nil, 0o600), root.Remove(probe))
		}
		return f, storage.Cause(err)
	})
}

// Put makes a file appear whole and synced. It is written beside the folder and
// then moved in by the folder's temporary name, so it can neither leave a part
// of a file in the output, nor reach that after its commit.
func (f TempFolder) Put(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := f.put(name, io.NewSectionReader(content, 0, size)); err != nil {
		return storage.Describe("write", f.name, err)
	}
	return nil
}

func (f TempFolder) put(name string, content io.Reader) error {
	temp := storage.TempNameAfter(f.path)
	file, err := f.root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = cmp.Or(err, file.Sync(), file.Close(), f.makeFolders(path.Dir(name))); err == nil {
		err = f.root.Rename(temp, filepath.Join(f.path, name))
	}
	if err != nil {
		_ = f.root.Remove(temp)
	} else if dir, err := f.root.Open(filepath.Join(f.path, path.Dir(name))); err == nil {
		_, _ = dir.Sync(), dir.Close() // Not every system can sync a folder.
	}
	return err
}

// makeFolders never makes the temporary folder itself.
func (f TempFolder) makeFolders(name string) error {
	if name == "." {
		return nil
	}
	err := cmp.Or(f.makeFolders(path.Dir(name)), f.root.Mkdir(filepath.Join(f.path, name), 0o777))
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// MarkedPrefix is the prefix of another process's output, which holds a marker until that is committed or aborted.
type MarkedPrefix struct {
	store  storage.Store
	marker string
}

// OpenMarkedPrefix fails unless the worker finds the marker, and so the driver's bucket.
func OpenMarkedPrefix(ctx context.Context, marker string, onAmazon bool) (p MarkedPrefix, err error) {
	if err := CheckEndpoint(onAmazon); err != nil {
		return p, err
	}
	p.marker = path.Base(marker)
	if p.store, err = s3.OpenStore(storage.Dir(marker)); err == nil {
		err = p.findMarker(ctx)
	}
	return p, err
}

func (p MarkedPrefix) findMarker(ctx context.Context) error {
	marker, err := p.store.Get(ctx, p.marker)
	if err != nil {
		return err
	}
	return marker.Close()
}

// Put makes an object appear whole, unless the job has ended.
func (p MarkedPrefix) Put(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	if err := p.findMarker(ctx); err != nil {
		return err
	}
	return p.store.Put(ctx, name, content, size)
}
