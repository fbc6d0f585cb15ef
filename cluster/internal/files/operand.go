package files

import (
	"context"

	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/storage/s3"
	"github.com/mapmm/mapmm/mapmm"
)

// NoFile is why an operand has no manifest.
const NoFile = "it is not a file that another process can open"

// Of returns the manifest of an operand, if it has one. Opening it once more shows which files that takes.
func Of(ctx context.Context, o mapmm.Operand, sharedDirs []string, scratch string) Manifest {
	recorder := &Recorder{SharedDirs: sharedDirs, Objects: s3.NewFiles(ctx, scratch)}
	again, err := all.Opener{Files: recorder, Scratch: scratch}.Open(ctx, o.Descriptor())
	if err != nil {
		return nil
	}
	first, info := o.Source().Info(), again.Info()
	if _ = again.Close(); info.Name != first.Name || info.Format != first.Format || info.Rows != first.Rows || info.Cols != first.Cols {
		return nil
	}
	return recorder.Manifest()
}

// ResolveShared returns the folders that the user has called shared, as Of takes them.
func ResolveShared(dirs []string) (resolved []string, _ error) {
	for _, dir := range dirs {
		path, err := Resolve(dir)
		if err != nil {
			return nil, storage.Describe("use the shared folder", dir, err)
		}
		resolved = append(resolved, path)
	}
	return resolved, nil
}

// Bytes returns the size of all its files.
func (m Manifest) Bytes() (bytes int64) {
	for _, entry := range m {
		bytes += entry.Size
	}
	return bytes
}
