package s3

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/mapmm/mapmm/internal/storage"
)

const (
	segmentSize = requestPages * pageSize
	// copiers is the most segments that are copied ahead of a reader.
	copiers = 16
)

// segment is a stretch of an object in the scratch file.
type segment struct {
	// at is where the object starts in temp.
	temp *storage.Temp
	at   int64
	// ready is closed once the bytes or err are there.
	ready   chan struct{}
	err     error
	touched bool
}

// isScattered reports whether pages serve the reads badly, as when a matrix is read
// across its rows: readers often wait for a request of their own, or the same bytes
// come again and again. From then on, the object is read by way of scratch.
func (o *object) isScattered() bool {
	const allowance = 32
	return o.stalls > allowance+o.downloaded/8 || o.downloaded > allowance+2*o.pageCount()
}

// segment returns segment i, which may be on its way. It copies more ahead, the longer the run before it.
func (o *object) segment(i int64) *segment {
	found := o.segments[i]
	if found == nil {
		found = o.copySegment(i)
	}
	if !found.touched {
		found.touched = true
		run := int64(0)
		for run < copiers && o.segments[i-1-run] != nil {
			run++
		}
		for next := i + 1; next <= min(i+run, (o.info.Bytes-1)/segmentSize) && pool.requests < connections; next++ {
			if o.segments[next] == nil {
				o.copySegment(next)
			}
		}
	}
	return found
}

func (o *object) copySegment(i int64) *segment {
	f, s := o.files, &segment{at: o.copyAt, ready: make(chan struct{})}
	if f.temp == nil {
		if f.temp, s.err = storage.NewTemp(f.scratch); s.err != nil {
			s.err = f.explainScratch(s.err)
			close(s.ready)
			return s
		}
	}
	s.temp, o.segments[i] = f.temp, s
	pool.requests++
	go func() {
		from := o.stream(i*segmentSize, segmentSize)
		_, s.err = io.CopyBuffer(io.NewOffsetWriter(s.temp, s.at+from.at), from, make([]byte, 64<<10))
		if _, onDisk := errors.AsType[*fs.PathError](s.err); onDisk {
			s.err = f.explainScratch(s.err)
		}
		_ = from.Close()
		pool.mu.Lock()
		defer pool.mu.Unlock()
		if pool.requests--; s.err != nil {
			delete(o.segments, i)
		}
		close(s.ready)
	}()
	return s
}

// read takes an offset in the object.
func (s *segment) read(p []byte, off int64) error {
	if <-s.ready; s.err != nil {
		return s.err
	}
	_, err := s.temp.ReadAt(p, s.at+off)
	return err
}

func (f *Files) explainScratch(err error) error {
	return fmt.Errorf("%w; choose another scratch folder", storage.Describe("keep a copy in", storage.ScratchDir(f.scratch), err))
}
