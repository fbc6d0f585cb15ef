package all

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/parts"
	"github.com/mapmm/mapmm/internal/compress"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/storage/s3"
	"github.com/mapmm/mapmm/internal/text"
)

// openObjects opens an operand in S3.
func (o Opener) openObjects(ctx context.Context, descriptor string) (formats.Source, error) {
	objects := s3.NewFiles(ctx, o.Scratch)
	o.Files = objects
	source, err := o.Open(ctx, descriptor)
	if failure := objects.Err(); failure != nil {
		if err == nil {
			_ = source.Close()
		}
		path, _, _ := Parse(descriptor)
		return nil, storage.Describe("read", cmp.Or(path, descriptor), failure)
	}
	return source, err
}

// toObject leads to one object in S3, which may be compressed.
type toObject struct {
	workshop
	path  string
	codec *compress.Codec
}

func (r *toObject) start(scratch formats.Scratch) (string, error) {
	if err := s3.CheckOutput(context.Background(), r.path); err != nil {
		return "", err
	}
	return r.open(scratch, "result"+filepath.Ext(text.TrimCompression(r.path)))
}

func (r *toObject) finish(ctx context.Context, threads int, plain *storage.Input, metadata []byte) error {
	if r.codec == nil {
		return s3.Publish(ctx, r.path, plain, plain.Size(), metadata)
	}
	packed, err := storage.NewTemp(r.dir)
	if err != nil {
		return storage.Describe("use the scratch folder", r.dir, err)
	}
	defer packed.Close() //nolint:errcheck // It is scratch.
	if err := r.codec.Pack(ctx, packed, whole(plain), threads); err != nil {
		return storage.Describe("compress", r.path, err)
	}
	size, err := packed.Seek(0, io.SeekCurrent)
	objects := s3.NewFiles(ctx, "")
	metadata = packedMetadata(objects, r.path, metadata)
	if err = errors.Join(err, objects.Err()); err != nil {
		return storage.Describe("write", r.path, err)
	}
	return s3.Publish(ctx, r.path, packed, size, metadata)
}

// toPrefix leads to a prefix of one part, as Spark would leave it.
type toPrefix struct {
	workshop
	path   string
	format *format
}

func (r *toPrefix) start(scratch formats.Scratch) (string, error) {
	if err := s3.CheckOutput(context.Background(), r.path); err != nil {
		return "", err
	}
	if err := s3.CheckTree(context.Background(), r.path); err != nil {
		return "", err
	}
	return r.open(scratch, onlyPart(r.path, r.format))
}

func (r *toPrefix) finish(ctx context.Context, _ int, plain *storage.Input, metadata []byte) error {
	// Something may have been put there while the job ran.
	tree, err := s3.CreateTree(ctx, r.path)
	if err != nil {
		return err
	}
	defer tree.Abort()
	return s3.Describing(ctx, r.path, metadata, func() error {
		if err := tree.Put(ctx, filepath.Base(plain.Name()), plain, plain.Size()); err != nil {
			return err
		}
		return tree.Commit(ctx, parts.Success, nil)
	})
}
