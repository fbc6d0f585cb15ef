package parts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/internal/storage"
)

// Set is the parts of one matrix, and how they are read.
type Set struct {
	Listing *Listing
	// Inputs are all the listed files. They are closed, and reopened on demand.
	Inputs []*storage.Input
	// Empty says which of them are left out, but still must not change.
	Empty []bool
	// Weights are what each needs of the Gate.
	Weights []int64
	Gate    Gate
	// Open opens one part by itself, and owns the input if it succeeds.
	Open func(*storage.Input) (formats.Source, error)
	// Unpack returns a plain copy of a compressed input, or nil for any other.
	Unpack func(context.Context, *storage.Input) (*storage.Input, error)
	// Scratch holds the copies, and is closed with the source.
	Scratch io.Closer
	// Rows is what RowsFrom, an option or a file, declares for stacked parts.
	// It may be formats.Unknown.
	Rows     int64
	RowsFrom string
	// NonZeros is the count in the folder's metadata, if there is one. It is only a hint.
	NonZeros int64
}

// Threads returns how many parts are worked on at once where the caller has no
// say. It is enough to keep a disk busy, and bounds memory and open files.
func Threads() int { return min(runtime.GOMAXPROCS(0), 8) }

// matrix is what a source over parts has, however it is read.
type matrix struct {
	set   Set
	parts []*part
	pool  pool
	// first is the source of parts[lead], the first that may have rows. leader is
	// the same, if its format has one.
	first  formats.Source
	lead   int
	leader formats.Leader
	info   formats.Info
}

// Open returns the parts, at least one of which is not Empty, as one matrix. It
// is a DenseSource if they all are and have one layout, and else a Scanner.
func Open(ctx context.Context, set Set) (formats.Source, error) {
	m := &matrix{set: set}
	for i, in := range set.Inputs {
		if !set.Empty[i] {
			p := &part{in: in}
			p.weight.Store(set.Weights[i])
			m.parts = append(m.parts, p)
		}
	}
	if err := m.openFirst(); err != nil {
		return nil, err
	}
	if err := m.describe(ctx); err != nil {
		_ = m.first.Close()
		return nil, err
	}
	if source, ok := inPlace(m); ok {
		return source, nil
	}
	return scanner{m}, nil
}

// openFirst passes over parts that have a header and nothing else.
func (m *matrix) openFirst() (err error) {
	for m.lead = range m.parts {
		if m.first, err = Reopen(m.parts[m.lead].in, m.set.Open); err != nil {
			return err
		}
		if m.first.Info().Rows != 0 || m.lead == len(m.parts)-1 {
			break
		}
		_ = m.first.Close()
	}
	m.leader, _ = m.first.(formats.Leader)
	return nil
}

// Reopen opens a source on a new input for the same bytes as a closed one.
func Reopen(closed *storage.Input, open func(*storage.Input) (formats.Source, error)) (formats.Source, error) {
	in, err := closed.Reopen()
	if err != nil {
		return nil, err
	}
	source, err := open(in)
	if err != nil {
		_ = in.Close()
	}
	return source, err
}

// openPart opens a new source for part i.
func (m *matrix) openPart(i int) (formats.Source, error) {
	if m.leader != nil && i != m.lead {
		return Reopen(m.parts[i].in, m.leader.OpenPart)
	}
	return Reopen(m.parts[i].in, m.set.Open)
}

// describe looks at every part, and keeps only a few numbers of each.
func (m *matrix) describe(ctx context.Context) error {
	infos := make([]formats.Info, len(m.parts))
	err := parallel.For(ctx, Threads(), len(m.parts), func(ctx context.Context, _, i int) error {
		source := m.first
		if i != m.lead {
			err := m.set.Gate.Pass(ctx, m.parts[i].weight.Load(), func() (err error) {
				source, err = m.openPart(i)
				return err
			})
			if err != nil {
				return err
			}
			defer source.Close() //nolint:errcheck // It was only read.
		}
		info := source.Info()
		m.parts[i].rows, m.parts[i].layouts = info.Rows, layoutsOf(source)
		if infos[i] = info; i != m.lead {
			infos[i].Notes = nil
		}
		return nil
	})
	if err != nil {
		return err
	}
	if m.info, err = Combine(m.set.Listing.Name, infos); err != nil {
		return err
	}
	if m.info.Rows == formats.Unknown && !m.info.Indexed {
		m.info.Rows = m.set.Rows
	}
	return m.checkRows(m.info.Rows)
}

// checkRows holds stacked parts to the rows that are declared for them.
func (m *matrix) checkRows(rows int64) error {
	if m.info.Indexed || m.set.Rows == formats.Unknown || rows == m.set.Rows {
		return nil
	}
	return fmt.Errorf("the parts of %s have %d rows, but %s says %d", m.info.Name, rows, m.set.RowsFrom, m.set.Rows)
}

func (m *matrix) Info() formats.Info { return m.info }

func (m *matrix) Verify() error {
	// Objects are checked against the last listing.
	listed := m.set.Listing.Verify()
	for _, in := range m.set.Inputs {
		if err := in.Verify(); err != nil {
			return err
		}
	}
	return listed
}

func (m *matrix) Close() error {
	m.pool.trim(0)
	return errors.Join(m.first.Close(), m.set.Scratch.Close())
}
