package compress

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/parallel"
)

// Both codecs write one stream, and not one for each thread's share: some readers
// stop without a word at the end of the first.

const (
	// shareSize is what one thread compresses at a time.
	shareSize = 1 << 20
	// gzipLevel packs digits faster than the library's default, and smaller too: their matches are chance.
	gzipLevel = 2
	// gzipHeader has neither a name nor a time.
	gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"
	// lastBlock is an empty block that ends a deflate stream.
	lastBlock = "\x03\x00"
)

// deflater is the storage of one thread.
type deflater struct {
	plain  []byte
	packed bytes.Buffer
	writer *flate.Writer
}

// pack compresses a share so that it ends on a whole byte, where the next can start.
func (d *deflater) pack(src io.ReaderAt, share blocks.Range) (err error) {
	if d.writer == nil {
		d.plain = make([]byte, share.Len())
		if d.writer, err = flate.NewWriter(nil, gzipLevel); err != nil {
			return err
		}
	}
	d.plain = d.plain[:share.Len()]
	if _, err := src.ReadAt(d.plain, share.From); err != nil {
		return err
	}
	d.packed.Reset()
	d.writer.Reset(&d.packed)
	_, err = d.writer.Write(d.plain)
	return cmp.Or(err, d.writer.Flush())
}

func packGzip(ctx context.Context, dst io.Writer, src *io.SectionReader, threads int) error {
	if _, err := io.WriteString(dst, gzipHeader); err != nil {
		return err
	}
	whole, deflaters := blocks.Range{To: src.Size()}, make([]deflater, threads)
	// Share i is written when turns[i%threads] is signalled. As shares start in
	// order, and no thread takes another before its turn, no two wait on one.
	turns := make([]chan struct{}, threads)
	for i := range turns {
		turns[i] = make(chan struct{}, 1)
	}
	turns[0] <- struct{}{}
	var checksum uint32
	err := parallel.For(ctx, threads, whole.Count(shareSize), func(ctx context.Context, thread int, i int64) error {
		d := &deflaters[thread]
		if err := d.pack(src, whole.Step(shareSize, i)); err != nil {
			return err
		}
		select {
		case <-turns[i%int64(threads)]:
		case <-ctx.Done():
			return ctx.Err()
		}
		checksum = crc32.Update(checksum, crc32.IEEETable, d.plain)
		if _, err := dst.Write(d.packed.Bytes()); err != nil {
			return err
		}
		turns[(i+1)%int64(threads)] <- struct{}{}
		return nil
	})
	if err != nil {
		return err
	}
	trailer := binary.LittleEndian.AppendUint32([]byte(lastBlock), checksum)
	_, err = dst.Write(binary.LittleEndian.AppendUint32(trailer, uint32(src.Size())))
	return err
}

func packZstd(ctx context.Context, dst io.Writer, src *io.SectionReader, threads int) error {
	// The library cuts its shares at four windows. With one thread it would cut
	// none, and so write other bytes.
	encoder, err := zstd.NewWriter(nil, zstd.WithWindowSize(shareSize/4), zstd.WithConcurrentBlocks(true), zstd.WithEncoderConcurrency(max(2, threads)))
	if err != nil {
		return err
	}
	encoder.ResetContentSize(dst, src.Size())
	return cmp.Or(Copy(ctx, encoder, src), encoder.Close())
}

// Copy writes src to dst as it is, and can be cancelled.
func Copy(ctx context.Context, dst io.Writer, src *io.SectionReader) error {
	buffer := make([]byte, min(src.Size(), shareSize))
	for share := range (blocks.Range{To: src.Size()}).Steps(shareSize) {
		_, err := src.ReadAt(buffer[:share.Len()], share.From)
		if err = cmp.Or(ctx.Err(), err); err == nil {
			_, err = dst.Write(buffer[:share.Len()])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
