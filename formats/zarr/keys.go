package zarr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/internal/storage"
)

// keyEncoding names a chunk by its coordinates, as in c/1/2 or 1.2.
type keyEncoding struct{ prefix, separator string }

var defaultKeys = keyEncoding{"c", "/"}

func newKeyEncoding(prefix, separator string) (keyEncoding, error) {
	if separator != "/" && separator != "." {
		return keyEncoding{}, fmt.Errorf("expected the separator / or . in chunk keys, found %.40q", separator)
	}
	return keyEncoding{prefix, separator}, nil
}

func parseKeyEncoding(e extension) (keyEncoding, error) {
	usual, known := map[string]keyEncoding{"default": defaultKeys, "v2": {"", "."}}[e.Name]
	if !known {
		return usual, fmt.Errorf("the chunk key encoding %.40q is not supported", e.Name)
	}
	c, err := e.settings()
	if err != nil {
		return usual, err
	}
	return newKeyEncoding(usual.prefix, cmp.Or(c.Separator, usual.separator))
}

// key names the chunk of a number, in a grid of so many chunks along each dimension.
func (k keyEncoding) key(number int64, counts []int64) string {
	fields := make([]string, 1+len(counts))
	for d, count := range slices.Backward(counts) {
		fields[1+d], number = strconv.FormatInt(number%count, 10), number/count
	}
	if fields[0] = k.prefix; k.prefix == "" {
		fields = fields[1:]
	}
	return cmp.Or(strings.Join(fields, k.separator), "0")
}

// parse returns the number of the chunk whose key is name or, for a folder, of the first in it.
func (k keyEncoding) parse(name string, counts []int64) (number int64, isFolder, ok bool) {
	fields := strings.Split(name, k.separator)
	if k.prefix != "" {
		fields = fields[1:]
	}
	for d, count := range counts {
		if number *= count; d < len(fields) {
			i, err := strconv.ParseInt(fields[d], 10, 64)
			if err != nil || i < 0 || i >= count {
				return 0, false, false
			}
			number += i
		}
	}
	key := k.key(number, counts)
	isFolder = strings.HasPrefix(key, name+"/")
	return number, isFolder, isFolder || key == name
}

// chunkFiles is the files of an array as they were when it was opened.
type chunkFiles struct {
	files storage.FS
	dir   string
	keys  keyEncoding
	// counts is the files along each dimension, and rank the dimensions that keys have.
	counts []int64
	rank   int
	// present has their numbers in order, and fingerprint sums up their versions.
	present     []int64
	fingerprint uint64
}

type version struct {
	number, size, modified int64
	etag                   string
}

var fingerprintSeed = maphash.MakeSeed()

// listChunks also shows a cluster which files its workers must see.
func listChunks(ctx context.Context, files storage.FS, dir string, a *array) (*chunkFiles, error) {
	c := &chunkFiles{files: files, dir: dir, keys: a.keys, counts: []int64{1}, rank: len(a.shape)}
	if c.rank > 0 {
		c.counts = make([]int64, c.rank)
	}
	for d, size := range a.shape {
		c.counts[d] = saturate.CeilDiv(size, a.object[d])
	}
	var err error
	c.fingerprint, err = c.walk(ctx, "", func(number int64) { c.present = append(c.present, number) })
	slices.Sort(c.present)
	return c, err
}

// walk visits the chunks below a key, and returns their fingerprint. Other names are ignored.
func (c *chunkFiles) walk(ctx context.Context, prefix string, visit func(number int64)) (fingerprint uint64, _ error) {
	if slices.Contains(c.counts, 0) {
		return 0, nil
	}
	dir := storage.JoinPath(c.dir, prefix)
	names, err := c.files.List(dir)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return 0, storage.Describe("read", dir, err)
	}
	for _, name := range names {
		switch number, isFolder, ok := c.keys.parse(prefix+name, c.counts[:c.rank]); {
		case isFolder:
			inner, err := c.walk(ctx, prefix+name+"/", visit)
			if err != nil {
				return 0, err
			}
			fingerprint += inner
		case ok:
			path := storage.JoinPath(dir, name)
			info, err := c.files.Stat(path)
			if err != nil {
				return 0, storage.Describe("read", path, err)
			}
			object, _ := info.(storage.ObjectInfo)
			fingerprint += maphash.Comparable(fingerprintSeed, version{number, info.Size(), info.ModTime().UnixNano(), object.ETag})
			visit(number)
		}
	}
	return fingerprint, nil
}

// open returns nil for a file that is absent.
func (c *chunkFiles) open(number int64) (*storage.Input, error) {
	if _, found := slices.BinarySearch(c.present, number); !found {
		return nil, nil
	}
	in, err := storage.OpenIn(c.files, storage.JoinPath(c.dir, c.keys.key(number, c.counts[:c.rank])))
	if errors.Is(err, fs.ErrNotExist) {
		err = c.changed()
	}
	return in, err
}

func (c *chunkFiles) verify() error {
	if now, err := c.walk(context.Background(), "", func(int64) {}); err != nil || now != c.fingerprint {
		return c.changed()
	}
	return nil
}

func (c *chunkFiles) changed() error {
	return fmt.Errorf("%s changed while it was being read; run again when nothing writes to it", c.dir)
}
