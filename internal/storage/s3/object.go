package s3

import (
	"fmt"
	"io"
	"io/fs"
	"math/bits"

	"github.com/mapmm/mapmm/internal/storage"
)

const (
	// requestPages is the most that one request asks for: 8 MiB.
	requestPages = 32
	// keptAfter is the download of a page from which on it is kept in scratch. Two
	// passes over an object need no disk, and no pattern of reads costs more than three.
	keptAfter = 3
)

// object is one version of an object, read through the pool. Tasks read little at
// a time, and a request is slow to start, so it fetches ahead of reads that follow
// each other. All that changes is under the pool's lock.
type object struct {
	location
	files *Files
	info  storage.ObjectInfo

	pages map[int64]*page
	// downloads counts those of each page.
	downloads counts
	// keptAt is where the object starts in the scratch file, and kept says which pages lie there.
	keptAt int64
	kept   counts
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
	found, scratch := o.hold(off/pageSize, last)
	if found == nil {
		_, err := scratch.ReadAt(p, o.keptAt+off)
		return o.files.explainScratch(err)
	}
	defer pool.release(found, len(p))
	if <-found.ready; found.err == nil {
		copy(p, found.data[off%pageSize:])
	}
	return found.err
}

// hold returns page i, which may be on its way, or else the scratch file that has it.
func (o *object) hold(i, last int64) (*page, *storage.Temp) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	for o.pages[i] == nil {
		if o.kept.at(i) > 0 {
			return nil, o.files.temp
		}
		if pool.makeRoom() {
			o.request(i, min(max(last-i+1, requestSize(o.window(i, o.downloads.at(i)+1))), requestPages, max(1, pool.room()/2)))
		}
	}
	found := o.pages[i]
	if pool.use(found); !found.touched {
		found.touched = true
		o.readAhead(i, last)
	}
	return found, nil
}

// window returns how many pages to have on their way after page i. It grows with
// the run of pages before i that were downloaded in the same pass.
func (o *object) window(i int64, pass uint8) int64 {
	most, run := pool.capacity(), int64(0)
	if o.files.Divided {
		most *= 4
	} else {
		most /= 4
	}
	for run < min(i, most) && o.downloads.at(i-1-run) >= pass {
		run++
	}
	if o.files.Divided {
		return run / 4
	}
	return run * 4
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
		if o.downloads.at(next) >= pass && next > last || o.kept.at(next) > 0 {
			return
		}
		o.request(next, count)
	}
}

// request starts to download at most count pages, for which there is room, from one that is absent.
func (o *object) request(first, count int64) {
	var pages []*page
	pass := o.downloads.at(first)
	for i := first; i < min(first+count, o.pageCount()) && o.pages[i] == nil && o.kept.at(i) == 0 && o.downloads.at(i) <= pass; i++ {
		pages = append(pages, pool.take(o, i))
		o.downloads.add(i)
	}
	pool.requests++
	go o.download(pages, pass+1 >= keptAfter)
}

func (o *object) download(pages []*page, keep bool) {
	last := pages[len(pages)-1]
	from := &stream{location: o.location, ctx: o.files.ctx, etag: o.info.ETag, at: pages[0].index * pageSize, end: last.index*pageSize + int64(len(last.data))}
	var err error
	for _, p := range pages {
		if err == nil {
			_, err = io.ReadFull(from, p.data)
		}
		if err == nil && keep {
			err = o.keep(p)
		}
		if p == last {
			_ = from.Close()
		}
		pool.arrive(p, err, p == last)
	}
}

// keep copies a page to the scratch file.
func (o *object) keep(p *page) (err error) {
	f := o.files
	pool.mu.Lock()
	if f.temp == nil {
		f.temp, err = storage.NewTemp(f.scratch)
	}
	temp := f.temp
	pool.mu.Unlock()
	if err == nil {
		_, err = temp.WriteAt(p.data, o.keptAt+p.index*pageSize)
	}
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if err == nil {
		o.kept.add(p.index)
	}
	return f.explainScratch(err)
}

func (f *Files) explainScratch(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; choose another scratch folder, or allow more memory", storage.Describe("keep a copy in", storage.ScratchDir(f.scratch), err))
}
