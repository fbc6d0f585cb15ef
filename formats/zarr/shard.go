package zarr

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/internal/storage"
)

const (
	// An index has an offset and a length for each chunk.
	entryBytes = 16
	// maxIndexBytes bounds one index, and all that are kept.
	maxIndexBytes = 4 << 20
)

// shardIndex finds the chunks in shards. It is safe for concurrent use.
type shardIndex struct {
	// steps is the entries between neighbours along each dimension.
	steps            []int64
	entries          int64
	byteOrder        binary.ByteOrder
	atStart, checked bool

	mu sync.Mutex
	// kept has recent indexes by their shards' names, since a scan goes back and forth between shards.
	kept map[string][]byte
}

func (a *array) parseSharding(c configuration) error {
	x := &shardIndex{steps: make([]int64, len(a.shape)), entries: 1, atStart: c.IndexLocation == "start", kept: map[string][]byte{}}
	if !slices.Contains([]string{"", "start", "end"}, c.IndexLocation) {
		return fmt.Errorf("expected the index_location start or end, found %.40q", c.IndexLocation)
	}
	if len(c.ChunkShape) != len(a.shape) {
		return fmt.Errorf("the chunks in a shard have %d dimensions, and the array has %d", len(c.ChunkShape), len(a.shape))
	}
	// The codec sees the dimensions as any transpose before it has left them.
	a.chunk = make(ndarray.Shape, len(a.shape))
	for i, d := range slices.Backward(a.order) {
		if a.chunk[d] = c.ChunkShape[i]; a.chunk[d] < 1 || a.object[d]%a.chunk[d] != 0 {
			return fmt.Errorf("chunks of %v do not divide shards of %v", c.ChunkShape, a.object)
		}
		x.steps[d], x.entries = x.entries, x.entries*(a.object[d]/a.chunk[d])
	}
	if x.entries > maxIndexBytes/entryBytes {
		return fmt.Errorf("a shard has %d chunks, and the limit is %d", x.entries, maxIndexBytes/entryBytes)
	}
	a.index = x
	return cmp.Or(x.parseCodecs(c.IndexCodecs), a.parseCodecs(c.Codecs))
}

func (x *shardIndex) parseCodecs(codecs []extension) error {
	for i, codec := range codecs {
		if i > 1 || codec.Name != []string{bytesCodec, checksumCodec}[i] {
			return fmt.Errorf("the codec %.40q is not supported in that place of a shard's index, which takes bytes and then crc32c", codec.Name)
		}
	}
	if len(codecs) == 0 {
		return errors.New("expected index_codecs for the shards")
	}
	c, err := codecs[0].settings()
	x.byteOrder, x.checked = map[string]binary.ByteOrder{"little": binary.LittleEndian, "big": binary.BigEndian}[c.Endian], len(codecs) > 1
	if err == nil && x.byteOrder == nil {
		err = fmt.Errorf("expected the endian little or big for a shard's index, found %.40q", c.Endian)
	}
	return err
}

// find returns the bytes of a chunk, or nil if it is absent.
func (x *shardIndex) find(shard *storage.Input, entry int64) (*io.SectionReader, error) {
	index, err := x.of(shard)
	if err != nil {
		return nil, err
	}
	offset, length := x.byteOrder.Uint64(index[entry*entryBytes:]), x.byteOrder.Uint64(index[entry*entryBytes+8:])
	if offset&length == math.MaxUint64 {
		return nil, nil
	}
	if size := uint64(shard.Size()); offset > size || length > size-offset {
		return nil, fmt.Errorf("%s is damaged: its index puts %d bytes at offset %d, and it has %d", shard.Name(), length, offset, size)
	}
	return io.NewSectionReader(shard, int64(offset), int64(length)), nil
}

func (x *shardIndex) of(shard *storage.Input) (index []byte, err error) {
	x.mu.Lock()
	index = x.kept[shard.Name()]
	x.mu.Unlock()
	if index != nil {
		return index, nil
	}
	if index, err = x.read(shard); err != nil {
		return nil, err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	const overhead = 256
	if len(x.kept)*(len(index)+overhead) >= maxIndexBytes {
		clear(x.kept)
	}
	x.kept[shard.Name()] = index
	return index, nil
}

func (x *shardIndex) read(shard *storage.Input) ([]byte, error) {
	size := x.entries * entryBytes
	if x.checked {
		size += crc32.Size
	}
	offset := shard.Size() - size
	if offset < 0 {
		return nil, fmt.Errorf("%s is cut off: it has %d bytes, and its index alone takes %d", shard.Name(), shard.Size(), size)
	}
	if x.atStart {
		offset = 0
	}
	index := make([]byte, size)
	if _, err := shard.ReadAt(index, offset); err != nil {
		return nil, err
	}
	if end := x.entries * entryBytes; x.checked && crc32.Checksum(index[:end], castagnoli()) != binary.LittleEndian.Uint32(index[end:]) {
		return nil, fmt.Errorf("%s is damaged: its index does not match its crc32c checksum", shard.Name())
	}
	return index, nil
}
