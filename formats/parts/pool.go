package parts

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
)

// maxIdle is the most parts that stay open while nothing reads them.
const maxIdle = 8

// part is one file of a matrix. It has a source only while it is in use, and
// for a little longer, so that neither open files nor memory grow with the parts.
type part struct {
	// rows may be formats.Unknown.
	rows    int64
	layouts layouts
	// weight is for the Gate, until the part is unpacked.
	weight atomic.Int64
	// users is guarded by the pool.
	users int

	opening  sync.Mutex
	in       *storage.Input
	unpacked bool
	source   formats.Source
}

// pool holds the parts that are open and have no users, the oldest first.
type pool struct {
	mu   sync.Mutex
	idle []*part
}

func (p *pool) enter(used *part) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if used.users++; used.users == 1 {
		p.idle = slices.DeleteFunc(p.idle, func(other *part) bool { return other == used })
	}
}

func (p *pool) leave(used *part) {
	p.mu.Lock()
	if used.users--; used.users == 0 && used.source != nil {
		p.idle = append(p.idle, used)
	}
	p.mu.Unlock()
	p.trim(maxIdle)
}

func (p *pool) trim(keep int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > keep {
		_ = p.idle[0].source.Close() // It was only read.
		p.idle[0].source = nil
		p.idle = slices.Delete(p.idle, 0, 1)
	}
}

// with calls use while the source of part i is open.
func (m *matrix) with(ctx context.Context, i int, use func(formats.Source) error) error {
	return m.set.Gate.Pass(ctx, m.parts[i].weight.Load(), func() error {
		m.pool.enter(m.parts[i])
		defer m.pool.leave(m.parts[i])
		source, err := m.source(ctx, i)
		if err != nil {
			return err
		}
		return use(source)
	})
}

func (m *matrix) source(ctx context.Context, i int) (formats.Source, error) {
	p := m.parts[i]
	p.opening.Lock()
	defer p.opening.Unlock()
	// Rows that must be counted are read twice, but are decompressed only once.
	// Every process does so, since a split's span counts the bytes of the copy.
	if p.rows == formats.Unknown && !m.info.Indexed && !p.unpacked {
		plain, err := m.set.Unpack(ctx, p.in)
		if err != nil {
			return nil, err
		}
		if p.unpacked = true; plain != nil {
			p.in = plain
			p.weight.Store(0)
		}
	}
	if p.source == nil {
		source, err := m.openPart(i)
		if err != nil {
			return nil, err
		}
		p.source = source
	}
	return p.source, nil
}
