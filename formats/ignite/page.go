package ignite

import (
	"context"
	"fmt"
	"sync"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"

	"github.com/mapmm/mapmm/formats/ignite/internal/thin"
	"github.com/mapmm/mapmm/internal/memory"
)

const (
	// Pages are asked for at about pageBytes, and every scan has room for twice that.
	pageBytes       = 1 << 20
	ordinaryPage    = 2 * pageBytes
	mostPageEntries = 1 << 13
	// allShares stands for the one limit, that of a line, which the larger pages of a process share.
	allShares = 1 << 10
)

var (
	sparePages = sync.Pool{New: func() any { return new([ordinaryPage]byte) }}
	largePages = semaphore.NewWeighted(allShares)
)

// pageSizeFor returns the entries to ask for: a server sets no bound on a page's bytes.
func pageSizeFor(entryBytes int) int32 {
	return int32(min(max(1, pageBytes/max(1, entryBytes)), mostPageEntries))
}

// pageRoom is the storage for one page after another.
type pageRoom struct {
	limit    int64
	pageSize int32

	ordinary *[ordinaryPage]byte
	large    memory.Buffer[byte]
	shares   int64
}

func (p *pageRoom) in(ctx context.Context) thin.Room {
	return func(size int) ([]byte, error) {
		if p.freeLarge(); size <= ordinaryPage {
			if p.ordinary == nil {
				p.ordinary = sparePages.Get().(*[ordinaryPage]byte)
			}
			return p.ordinary[:size], nil
		}
		if int64(size) > p.limit {
			return nil, p.tooLarge(size)
		}
		shares := max(1, int64(size)*allShares/p.limit)
		if err := largePages.Acquire(ctx, shares); err != nil {
			return nil, err
		}
		p.shares = shares
		return p.large.Take(size), nil
	}
}

func (p *pageRoom) tooLarge(size int) error {
	has, limit := humanize.IBytes(uint64(size)), humanize.IBytes(uint64(p.limit))
	if p.pageSize == 1 {
		return fmt.Errorf("an entry has %s, and the limit is %s", has, limit)
	}
	return fmt.Errorf("a page of up to %d entries has %s, and the limit is %s: lower page-size=, or allow more memory", p.pageSize, has, limit)
}

func (p *pageRoom) freeLarge() {
	if p.shares > 0 {
		p.large.Free()
		largePages.Release(p.shares)
		p.shares = 0
	}
}

func (p *pageRoom) free() {
	if p.freeLarge(); p.ordinary != nil {
		sparePages.Put(p.ordinary)
	}
}
