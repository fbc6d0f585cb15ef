package s3

import (
	"container/list"
	"slices"
	"sync"
	"time"

	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/storage"
)

const (
	pageSize = 256 << 10
	// slabPages fill a huge page.
	slabPages = 8
	// linger is how long pages outlast the last open file. Parts are closed and opened again.
	linger = 2 * time.Second
)

// page is a piece of an object in memory.
type page struct {
	object *object
	index  int64
	data   []byte
	// ready is closed once data or err is there.
	ready chan struct{}
	err   error

	// users counts the readers, and the download.
	users   int
	touched bool
	unread  int
	// born is the pool's clock when it was taken.
	born  int64
	queue *list.List
	place *list.Element
}

// pagePool is the memory of all objects that the process reads, up to memory.ReadAhead.
type pagePool struct {
	mu       sync.Mutex
	released sync.Cond
	slabs    []*memory.Buffer[byte]
	free     [][]byte
	// A page is wanted until each byte has been read, and then spent once nobody
	// uses it. Both queues have the oldest first.
	wanted, spent list.List
	clock         int64
	requests      int
}

var pool pagePool

// holdings is what the pool knows of one Files. It is under the pool's lock.
type holdings struct {
	objects map[storage.ObjectInfo]*object
	open    int
	sweep   *time.Timer
	// temp has the segments of all objects, and is so long if all are copied.
	temp     *storage.Temp
	tempSize int64
}

func (p *pagePool) capacity() int64 { return memory.ReadAhead() / (slabPages * pageSize) * slabPages }

// room returns how many pages can be taken with no loss.
func (p *pagePool) room() int64 { return max(0, p.capacity()-int64(p.wanted.Len())) }

// makeRoom reports whether a page can be taken. If not, it has waited or made progress.
func (p *pagePool) makeRoom() bool {
	if p.room() > 0 {
		return true
	}
	for e := p.wanted.Front(); e != nil; e = e.Next() {
		if oldest := e.Value.(*page); oldest.users == 0 {
			oldest.enqueue(&p.spent)
			return false
		}
	}
	p.released.L = &p.mu
	p.released.Wait()
	return false
}

// take returns a new page, for which there is room, in use by its download.
func (p *pagePool) take(o *object, index int64) *page {
	// What is spent of an object that does not fit will be gone before a second pass, and fresh memory is slow.
	mayGrow := int64(len(p.slabs))*slabPages < p.capacity() && o.pageCount() <= p.capacity()
	if len(p.free) == 0 && (mayGrow || p.spent.Len() == 0) {
		p.grow()
	}
	if len(p.free) == 0 {
		p.drop(p.spent.Front().Value.(*page))
	}
	size := int(min(pageSize, o.info.Bytes-index*pageSize))
	fresh := &page{object: o, index: index, data: p.free[len(p.free)-1][:size], ready: make(chan struct{}), users: 1, unread: size, born: p.clock}
	p.free, o.pages[index] = p.free[:len(p.free)-1], fresh
	fresh.enqueue(&p.wanted)
	// What was fetched in vain, or read only in part, must not stay for ever.
	p.clock++
	if oldest := p.wanted.Front().Value.(*page); oldest.users == 0 && p.clock-oldest.born > 2*p.capacity() {
		oldest.enqueue(&p.spent)
	}
	return fresh
}

func (p *pagePool) grow() {
	slab := new(memory.Buffer[byte])
	p.slabs = append(p.slabs, slab)
	p.free = slices.AppendSeq(p.free, slices.Chunk(slab.Take(slabPages*pageSize), pageSize))
}

// enqueue moves the page to the end of a queue, or to none.
func (g *page) enqueue(queue *list.List) {
	if g.queue != nil {
		g.queue.Remove(g.place)
	}
	if g.queue = queue; queue != nil {
		g.place = queue.PushBack(g)
	}
}

// drop frees a page that nobody uses.
func (p *pagePool) drop(g *page) {
	if g.enqueue(nil); g.object.pages[g.index] == g {
		delete(g.object.pages, g.index)
	}
	p.free = append(p.free, g.data[:pageSize])
	g.object.forgetIfIdle()
}

// forgetIfIdle keeps what is known of objects from growing with their number.
func (o *object) forgetIfIdle() {
	if o.open == 0 && len(o.pages)+len(o.segments) == 0 && o.files.objects[o.info] == o {
		delete(o.files.objects, o.info)
	}
}

// use keeps a page from being dropped until it is released.
func (p *pagePool) use(g *page) {
	if g.users++; g.queue == &p.spent {
		g.born = p.clock
		g.enqueue(&p.wanted)
	}
}

// arrive ends the download of a page, and with the last page its request.
func (p *pagePool) arrive(g *page, err error, last bool) {
	p.mu.Lock()
	if g.err = err; err != nil {
		delete(g.object.pages, g.index)
	}
	if last {
		p.requests--
	}
	p.mu.Unlock()
	close(g.ready)
	p.release(g, 0)
}

func (p *pagePool) release(g *page, read int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	g.unread = max(0, g.unread-read)
	if g.users--; g.users > 0 {
		return
	}
	if g.err != nil {
		p.drop(g)
	} else if g.unread == 0 {
		g.enqueue(&p.spent)
	}
	p.released.Broadcast()
}

func (p *pagePool) open(f *Files, l location, info storage.ObjectInfo) *object {
	p.mu.Lock()
	defer p.mu.Unlock()
	if f.open++; f.objects == nil {
		f.objects = map[storage.ObjectInfo]*object{}
	}
	if f.objects[info] == nil {
		f.objects[info] = &object{location: l, files: f, info: info, pages: map[int64]*page{}, downloads: counts{}, segments: map[int64]*segment{}, copyAt: f.tempSize}
		f.tempSize += info.Bytes
	}
	f.objects[info].open++
	return f.objects[info]
}

func (p *pagePool) close(o *object) {
	p.mu.Lock()
	defer p.mu.Unlock()
	o.open--
	o.forgetIfIdle()
	f := o.files
	if f.open--; f.open > 0 {
		return
	}
	if f.sweep == nil {
		f.sweep = time.AfterFunc(linger, func() { p.sweep(f) })
	}
	f.sweep.Reset(linger)
}

// sweep frees what closed files hold, and the slabs if no others are left.
func (p *pagePool) sweep(f *Files) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if f.open > 0 {
		return
	}
	for _, o := range f.objects {
		for _, g := range o.pages {
			if g.users > 0 {
				f.sweep.Reset(linger)
				return
			}
			p.drop(g)
		}
	}
	if f.temp != nil {
		_ = f.temp.Close() // It is scratch.
	}
	f.objects, f.temp, f.tempSize = nil, nil, 0
	if p.wanted.Len()+p.spent.Len() == 0 {
		for _, slab := range p.slabs {
			slab.Free()
		}
		p.slabs, p.free = nil, nil
	}
}
