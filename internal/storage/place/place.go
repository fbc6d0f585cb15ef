// Package place owns the choice between the local disk and S3 for a path.
package place

import (
	"context"

	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/storage/s3"
)

// OpenStore returns the objects under a folder or a prefix. It contacts nothing.
func OpenStore(path string) (storage.Store, error) {
	if storage.IsS3(path) {
		return s3.OpenStore(path)
	}
	return storage.FolderStore(path), nil
}

// CreateTree starts an output of many objects. A prefix must hold nothing. For a
// local folder, the caller has made sure that it may be replaced.
func CreateTree(ctx context.Context, path string) (storage.Tree, error) {
	if storage.IsS3(path) {
		return s3.CreateTree(ctx, path)
	}
	return storage.CreateTree(path)
}
