package s3

import (
	"io"
	"io/fs"
	"math/bits"

	"github.com/mapmm/mapmm/internal/storage"
)

// requestPages is the most that one request asks for: 8 MiB.
const requestPages = 32

// object is one version of an object, read through the pool. Tasks read little at
// a time, and a request is slow to start, so it fetches ahead of reads that follow
// each other. All that changes is under the pool's lock.
type object struct {
	location
	files *Files
	info  storage.ObjectInfo

	open  int
	pages map[int64]*page
	// downloads counts those of each page, and downloaded those of all.
	downloads  counts
	downloaded int64
	// stalls counts the reads that found their page neither there nor on its way.
	stalls int64
	// segments are in the scratch file, in which the object starts at copyAt.
	segments map[int64]*segment
	copyAt   int64
}

// counts has a small number for each page, and takes room only near those that are read.
type counts map[int64]*[256]uint8

func (c counts) at(i int64) uint8 {
	if group := c[i/256]; group != nil {
		return group[i%256]
	}
	return 0
}

func (c counts) add(i int64) {
	if c[i/256] == nil {
		c[i/256] = new([256]uint8)
	}
	c[i/256][i%256] = min(c.at(i), 254) + 1
}

func (o *object) pageCount() int64 { return (o.info.Bytes-1)/pageSize + 1 }

// ReadAt implements io.ReaderAt.
func (o *object) ReadAt(p []byte, off int64) (done int, err error) {
	if off < 0 {
		return 0, fs.ErrInvalid
	}
	want := int(min(int64(len(p)), max(0, o.info.Bytes-off)))
	last := (off + int64(want) - 1) / pageSize
	for done < want {
		n := min(want-done, int(pageSize-off%pageSize))
		if err := o.readPage(p[done:done+n], off, last); err != nil {
			return done, err
		}
		done, off = done+n, off+int64(n)
	}
	if done < len(p) {
		return done, io.EOF
	}
	return done, nil
}

// readPage reads within one page, for a call that goes on to the page last.
func (o *object) readPage(p []byte, off, last int64) error {
	found, copied := o.hold(off/pageSize, last)
	if found == nil {
		return copied.read(p, off)
	}
	defer pool.release(found, len(p))
	if <-found.ready; found.err == nil {
		copy(p, found.data[off%pageSize:])
	}
	return found.err
}

// hold returns page i, which may be on its way, or else the segment that has it.
func (o *object) hold(i, last int64) (*page, *segment) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	for o.pages[i] == nil {
		if o.isScattered() {
			return nil, o.segment(i / requestPages)
		}
		if pool.makeRoom() {
			o.stalls++
			o.request(i, min(max(last-i+1, requestSize(o.window(i, o.downloads.at(i)+1))), requestPages, max(1, pool.room()/2)))
		}
	}
	found := o.pages[i]
	if pool.use(found); !found.touched && !o.isScattered() {
		found.touched = true
		o.readAhead(i, last)
	}
	return found, nil
}

// window returns how many pages to have on their way after page i. It grows with
// the run of pages before i that were downloaded in the same pass.
func (o *object) window(i int64, pass uint8) int64 {
	most, run := pool.capacity(), int64(0)
	for run < min(i, most) && o.downloads.at(i-1-run) >= pass {
		run++
	}
	switch {
	case o.files.Divided:
		run /= 4
	case run == i:
		// What is read from its start is as a rule read to its end.
		run *= 64
	default:
		run *= 4
	}
	return min(run, most)
}

// requestSize cuts a window into several requests, each a power of two of pages.
func requestSize(window int64) int64 {
	return min(int64(1)<<bits.Len64(uint64(window/8)), requestPages)
}

func (o *object) readAhead(i, last int64) {
	pass := o.downloads.at(i)
	window := max(o.window(i, pass), last-i)
	size := min(max(requestSize(window), last-i), requestPages, max(1, pool.capacity()/8))
	for next := i + 1; next < o.pageCount() && pool.requests < connections; next++ {
		if o.pages[next] != nil {
			continue
		}
		// Requests end on multiples of their size, as a server's own blocks do.
		count := min(size-next%size, o.pageCount()-next)
		// A reader takes more only while it has less than twice what is left, so that any number share the pool.
		if ahead := next + count - 1 - i; ahead > window || ahead > 2*(pool.room()-count) {
			return
		}
		// Another thread has been there already.
		if o.downloads.at(next) >= pass && next > last {
			return
		}
		o.request(next, count)
	}
}

// request starts to download at most count pages, for which there is room, from one that is absent.
func (o *object) request(first, count int64) {
	var pages []*page
	pass := o.downloads.at(first)
	for i := first; i < min(first+count, o.pageCount()) && o.pages[i] == nil && o.downloads.at(i) <= pass; i++ {
		pages = append(pages, pool.take(o, i))
		o.downloads.add(i)
	}
	o.downloaded += int64(len(pages))
	pool.requests++
	go o.download(pages)
}

// stream returns at most size bytes from an offset.
func (o *object) stream(off, size int64) *stream {
	return &stream{location: o.location, ctx: o.files.ctx, etag: o.info.ETag, at: off, end: off + min(size, o.info.Bytes-off)}
}

func (o *object) download(pages []*page) {
	from := o.stream(pages[0].index*pageSize, int64(len(pages))*pageSize)
	var err error
	for i, p := range pages {
		if err == nil {
			_, err = io.ReadFull(from, p.data)
		}
		last := i == len(pages)-1
		if last {
			_ = from.Close()
		}
		pool.arrive(p, err, last)
	}
}
