package s3

import (
	"cmp"
	"context"
	"errors"

	"github.com/minio/minio-go/v7"

	"github.com/mapmm/mapmm/internal/storage"
)

// tree has a prefix for itself as long as its claim, an empty object, lies there.
// If somebody removes that, the prefix may have lost objects, or be another job's.
type tree struct {
	store
	claim string
	// last is the name of the object that Commit has tried to write.
	last      string
	committed bool
}

// CheckTree fails if a prefix cannot take an output of many objects. They cannot
// appear in one step, so it must hold nothing.
func CheckTree(ctx context.Context, prefix string) error {
	_, err := newTree(ctx, prefix)
	return err
}

func newTree(ctx context.Context, prefix string) (*tree, error) {
	l, err := locate(prefix)
	t := &tree{store: store{l}, claim: storage.TempName("")}
	if err == nil {
		err = t.checkFree(ctx)
	}
	if err != nil {
		return nil, storage.Describe("write", prefix, err)
	}
	return t, nil
}

// CreateTree starts an output of many objects, if CheckTree would pass.
func CreateTree(ctx context.Context, prefix string) (storage.Tree, error) {
	t, err := newTree(ctx, prefix)
	if err != nil {
		return nil, err
	}
	// Of two jobs that start together, at least one sees the other's claim.
	if err = storage.PutBytes(ctx, t, t.claim, nil); err == nil {
		err = t.describe("write", t.checkEmpty(ctx))
	}
	if err != nil {
		_ = t.child(t.claim).remove(context.WithoutCancel(ctx))
		return nil, err
	}
	return t, nil
}

func (t *tree) checkFree(ctx context.Context) error {
	if t.key == "" {
		return errors.New("it is a bucket; name a prefix in it")
	}
	if err := t.checkEmpty(ctx); err != nil {
		return err
	}
	if _, err := t.head(ctx); err == nil {
		return errors.New("an object has that name, and would hide the prefix; remove it, or choose another prefix")
	}
	return nil
}

func (t *tree) checkEmpty(ctx context.Context) error {
	found, err := t.list(ctx, true, 3)
	// A console makes an empty folder as an object of the prefix's own name.
	delete(found, "")
	if delete(found, t.claim); err == nil && len(found) > 0 {
		return errors.New("there are objects under that prefix, and S3 cannot replace many in one step; remove them, or choose another prefix")
	}
	return err
}

func (t *tree) checkClaim(ctx context.Context) error {
	// A writer may list, but perhaps not read.
	claim := t.child(t.claim)
	found, err := claim.listWith(ctx, minio.ListObjectsOptions{Prefix: claim.key, MaxKeys: 1})
	if err == nil && len(found) == 0 {
		err = errors.New("its objects were removed while the job ran")
	}
	return t.describe("write", err)
}

func (t *tree) Path() string { return t.String() }

func (t *tree) Token() string { return t.child(t.claim).String() }

func (t *tree) Commit(ctx context.Context, name string, content []byte) error {
	if err := t.checkClaim(ctx); err != nil {
		return err
	}
	t.last = name
	if err := storage.PutBytes(ctx, t, name, content); err != nil {
		return err
	}
	// The output is whole now, and readers pass over a claim that stays.
	t.committed = true
	_ = t.child(t.claim).remove(context.WithoutCancel(ctx))
	return nil
}

// Abort has no deadline, since the objects may be many: each request has its own.
func (t *tree) Abort() {
	ctx := context.Background()
	if t.committed || t.checkClaim(ctx) != nil {
		return
	}
	// A failed request may still have written the last object, which must not outlive the others.
	if t.last != "" && t.child(t.last).remove(ctx) != nil {
		return
	}
	// Without the claim, other processes add no more.
	_ = cmp.Or(t.child(t.claim).remove(ctx), t.Delete(ctx, ""))
}
