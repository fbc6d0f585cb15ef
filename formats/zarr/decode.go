package zarr

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/mapmm/mapmm/internal/compress"
)

func castagnoli() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) }

// bufferBytes is what a decoder reads from a chunk at a time.
const bufferBytes = 128 << 10

// decoder streams the bytes of one chunk after another, so that none has to fit in memory.
type decoder struct {
	filters []string
	// size is the bytes of a decoded chunk, of which so many were read.
	size, done int64
	name       string
	stored     *bufio.Reader
	checksums  [maxFilters]checksum
	plain      io.Reader
	open       []io.Closer
}

// start turns to a chunk, and returns the memory that its decompression will take.
func (d *decoder) start(name string, stored *io.SectionReader) (footprint int64, _ error) {
	d.name, d.done, d.plain = name, 0, stored
	if len(d.filters) == 0 {
		if stored.Size() != d.size {
			return 0, fmt.Errorf("%s is damaged: it has %d bytes, and a chunk takes %d", name, stored.Size(), d.size)
		}
		return 0, nil
	}
	d.stored = buffered(d.stored, stored)
	d.plain = d.stored
	const frameHeader = 32
	head, err := d.stored.Peek(int(min(frameHeader, stored.Size())))
	window := compress.Footprint(bytes.NewReader(head))
	for _, filter := range slices.Backward(d.filters) {
		if filter != checksumCodec {
			// Only the outermost shows its window.
			footprint, window = footprint+window, compress.MaxZstdWindow
		}
	}
	return footprint, err
}

func buffered(spare *bufio.Reader, r io.Reader) *bufio.Reader {
	if spare == nil {
		spare = bufio.NewReaderSize(nil, bufferBytes)
	}
	spare.Reset(r)
	return spare
}

// stack follows start, and is followed by close.
func (d *decoder) stack() error {
	for i, filter := range slices.Backward(d.filters) {
		if c := &d.checksums[i]; filter == checksumCodec {
			*c = checksum{name: d.name, from: buffered(c.from, d.plain)}
			d.plain = c
			continue
		}
		unpacked, err := compressors[filter].Decode(d.name, d.plain)
		if err != nil {
			return err
		}
		d.plain, d.open = unpacked, append(d.open, unpacked)
	}
	return nil
}

// ReadAt is the File of an ndarray.Array that is read from start to end.
func (d *decoder) ReadAt(p []byte, _ int64) (int, error) {
	n, err := io.ReadFull(d.plain, p)
	if d.done += int64(n); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("%s is damaged: it decodes to %d bytes, and a chunk takes %d", d.name, d.done, d.size)
	}
	return n, err
}

// finish reads on to the end, where the checksums are.
func (d *decoder) finish() error {
	var more [1]byte
	_, err := io.ReadFull(d.plain, more[:])
	if err == nil {
		return fmt.Errorf("%s is damaged: it decodes to more than the %d bytes that a chunk takes", d.name, d.size)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (d *decoder) close() {
	for _, unpacked := range d.open {
		_ = unpacked.Close() // It only frees the decompressor.
	}
	d.open = d.open[:0]
}

// checksum reads all but the last four bytes, which must be the CRC-32C of the others.
type checksum struct {
	name string
	from *bufio.Reader
	sum  uint32
}

func (c *checksum) Read(p []byte) (int, error) {
	ahead, err := c.from.Peek(crc32.Size + 1)
	switch {
	case err == nil:
		ahead, _ = c.from.Peek(c.from.Buffered())
		n := copy(p, ahead[:len(ahead)-crc32.Size])
		c.sum = crc32.Update(c.sum, castagnoli(), p[:n])
		return c.from.Discard(n)
	case errors.Is(err, io.EOF) && (len(ahead) < crc32.Size || binary.LittleEndian.Uint32(ahead) != c.sum):
		return 0, fmt.Errorf("%s is damaged: it does not match its crc32c checksum", c.name)
	}
	return 0, err
}
