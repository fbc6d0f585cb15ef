package spark

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/cluster/internal/units"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/storage/place"
	"github.com/mapmm/mapmm/internal/storage/s3"
	"github.com/mapmm/mapmm/mapmm"
)

// scratch is one job's folder or prefix in the shared scratch, as one process uses it.
type scratch struct {
	path  string
	store storage.Store
	files storage.FS
	// local is the process's own scratch.
	local         formats.Scratch
	read, written atomic.Int64
}

// newScratch makes a job's place, and so finds out early whether it can.
func newScratch(ctx context.Context, shared string, local formats.Scratch, localDir string) (*scratch, error) {
	path, err := storage.JoinPath(shared, "mapmm-"+rand.Text()), error(nil)
	if !storage.IsS3(path) {
		if path, err = filepath.Abs(path); err == nil {
			err = mkdirLikeParent(path)
		}
		if err != nil {
			return nil, storage.Describe("write in the scratch folder", shared, err)
		}
	}
	s, err := openScratch(ctx, path, local, localDir)
	if err == nil && storage.IsS3(path) {
		err = storage.PutBytes(ctx, s.store, "started", nil)
	}
	return s, err
}

// mkdirLikeParent lets those write to a new folder who may write beside it: executors are often another user.
func mkdirLikeParent(path string) error {
	parent, err := os.Stat(filepath.Dir(path))
	if err == nil {
		err = os.Mkdir(path, 0o777)
	}
	if err == nil {
		// Some shared file systems have no modes.
		_ = os.Chmod(path, parent.Mode()|0o700)
	}
	return err
}

func openScratch(ctx context.Context, path string, local formats.Scratch, localDir string) (_ *scratch, err error) {
	s := &scratch{path: path, files: storage.Local, local: local}
	if storage.IsS3(path) {
		objects := s3.NewFiles(ctx, localDir)
		s.files, objects.Divided = objects, true
	}
	s.store, err = place.OpenStore(path)
	return s, err
}

// remove does what it can, and is not cut short by the job's end.
func (s *scratch) remove() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	_ = s.store.Delete(ctx, "")
}

// discard frees room early. What it fails to, remove does.
func (s *scratch) discard(ctx context.Context, objects []object) {
	const atOnce = 8
	_ = parallel.For(ctx, atOnce, len(objects), func(ctx context.Context, _, i int) error {
		if objects[i].Name == "" {
			return nil
		}
		return s.store.Delete(ctx, objects[i].Name)
	})
}

// write makes an object of a new name. Nobody knows that name before the object is whole.
func (s *scratch) write(ctx context.Context, fill func(io.Writer) error) (o object, err error) {
	if o.Name = rand.Text(); storage.IsS3(s.path) {
		o.Size, err = s.upload(ctx, o.Name, fill)
	} else {
		o.Size, err = s.writeFile(o.Name, fill)
	}
	s.written.Add(o.Size)
	return o, err
}

func (s *scratch) upload(ctx context.Context, name string, fill func(io.Writer) error) (int64, error) {
	spool := s.local.NewFile()
	defer spool.Close() //nolint:errcheck // Nothing in it is needed any more.
	size, err := storage.Fill(spool, fill)
	if err != nil {
		return 0, err
	}
	return size, s.store.Put(ctx, name, spool, size)
}

// writeFile, unlike the store's Put, makes no copy, and never makes the folder of a job that has ended.
func (s *scratch) writeFile(name string, fill func(io.Writer) error) (int64, error) {
	file, err := os.OpenFile(filepath.Join(s.path, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return 0, s.explain(storage.Describe("write in", s.path, err))
	}
	size, err := storage.Fill(file, fill)
	err = cmp.Or(err, file.Close())
	if failed, ok := errors.AsType[*os.PathError](err); ok && failed.Path == file.Name() {
		err = storage.Describe("write in", s.path, err)
	}
	return size, err
}

func (s *scratch) explain(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; the driver and all executors must share the scratch", err)
	}
	return err
}

// readAll has consume read an object from start to end.
func (s *scratch) readAll(ctx context.Context, o object, consume func(io.Reader) error) error {
	r, err := s.store.Get(ctx, o.Name)
	if err != nil {
		return s.explain(err)
	}
	defer r.Close() //nolint:errcheck // It was only read.
	rest := &io.LimitedReader{R: r, N: o.Size}
	if err = consume(rest); err == nil && rest.N > 0 {
		err = s.notWhole(o)
	}
	s.read.Add(o.Size)
	return err
}

func (s *scratch) notWhole(o object) error {
	return fmt.Errorf("%s is not as it was written", storage.JoinPath(s.path, o.Name))
}

// addSums puts partial sums to a mapmm.Sum.
func (s *scratch) addSums(ctx context.Context, job mapmm.Job, kept []object, sum mapmm.Sum) error {
	for _, o := range kept {
		if err := s.readAll(ctx, o, func(r io.Reader) error { return units.Read(ctx, job, r, sum) }); err != nil {
			return err
		}
	}
	return nil
}

// storeShard writes an object for each outline that is not empty.
func (s *scratch) storeShard(ctx context.Context, held shard.Held, outlines ...shard.Outline) (stored []storedShard, _ error) {
	for _, outline := range outlines {
		if outline.Box.IsEmpty() {
			continue
		}
		o, err := s.write(ctx, func(w io.Writer) error { return shard.Store(ctx, held, outline, w) })
		if err != nil {
			return nil, err
		}
		stored = append(stored, storedShard{o, outline})
	}
	return stored, nil
}

// shardsOf returns a shard.Means.Locate that opens each shard of a route when it is first needed.
func (s *scratch) shardsOf(r route) (locate func(int) (shard.Held, shard.Pull), closeAll func()) {
	opened, inputs := map[int]func() (shard.Held, error){}, make([]*storage.Input, len(r.Layout.Places))
	for i, p := range r.Layout.Places {
		if p.Shard >= 0 && p.Shard < len(r.Shards) {
			opened[p.Shard] = sync.OnceValues(func() (_ shard.Held, err error) {
				o := r.Shards[p.Shard]
				if inputs[i], err = storage.OpenIn(s.files, storage.JoinPath(s.path, o.Name)); err != nil {
					return nil, s.explain(err)
				}
				if inputs[i].Size() != o.Size {
					return nil, s.notWhole(o)
				}
				return shard.Open(io.NewSectionReader(counted{inputs[i], &s.read}, 0, o.Size), r.Layout, p.Box)
			})
		}
	}
	locate = func(id int) (held shard.Held, _ shard.Pull) {
		err := errMalformed
		if open := opened[id]; open != nil {
			held, err = open()
		}
		return held, func(context.Context, blocks.Box, func(io.Reader) error) error { return err }
	}
	return locate, func() {
		for _, input := range inputs {
			if input != nil {
				_ = input.Close() // It was only read.
			}
		}
	}
}

type counted struct {
	io.ReaderAt
	bytes *atomic.Int64
}

func (c counted) ReadAt(p []byte, off int64) (int, error) {
	c.bytes.Add(int64(len(p)))
	return c.ReaderAt.ReadAt(p, off)
}
