package ignite

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/ignite/internal/thin"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/partition"
)

// pauses come before the retries of a partition. The first is for a connection
// that was idle too long, and the others give a cluster time to notice a lost node.
var pauses = [...]time.Duration{0, 500 * time.Millisecond, 2 * time.Second}

// Scan yields nothing until it has all of the partition. A cursor cannot be resumed, so a retry starts afresh.
func (s *source) Scan(ctx context.Context, split partition.Split, maxLine int64, yield func(formats.Batch) error) (formats.Tally, error) {
	query := s.query
	if !s.isPartial() {
		query.Partition = int32(split.Span.From)
	}
	query.PageSize = cmp.Or(query.PageSize, pageSizeFor(s.layout.entryBytes))
	for attempt := 0; ; attempt++ {
		staged := newStage(s.scratch)
		var tally formats.Tally
		err := s.nodes.use(ctx, s.partitionOf(split).owner, attempt, func(conn *thin.Conn) (err error) {
			tally, err = s.fetch(ctx, conn, query, maxLine, staged)
			return err
		})
		if err == nil {
			defer staged.free()
			if s.info.Sparse {
				return tally, staged.yieldCells(yield)
			}
			return tally, staged.yieldRows(s.info.Rows, s.info.Cols, yield)
		}
		switch staged.free(); {
		case !thin.IsTransient(err):
			return tally, s.named(err)
		case attempt == len(pauses):
			return tally, s.named(fmt.Errorf("%s failed %d times: %w", scanName(query), attempt+1, err))
		}
		select {
		case <-ctx.Done():
			return tally, ctx.Err()
		case <-time.After(pauses[attempt]):
		}
	}
}

func scanName(query thin.Query) string {
	if query.Partition == thin.AllPartitions {
		return "the scan"
	}
	return fmt.Sprint("the scan of partition ", query.Partition)
}

func (s *source) fetch(ctx context.Context, conn *thin.Conn, query thin.Query, maxLine int64, to *stage) (formats.Tally, error) {
	d := newDecoder(s, s.layout.reading)
	if s.isPartial() && !s.info.Sparse {
		var seen memory.Buffer[byte]
		defer seen.Free()
		size := s.entries/8 + 1
		if size > maxLine/2 {
			return d.tally, fmt.Errorf("it has %d rows, which are too many to check in a partial scan: allow more memory", s.entries)
		}
		d.seen, maxLine = seen.Take(int(size)), maxLine-size
	}
	page := pageRoom{limit: maxLine, pageSize: query.PageSize}
	defer page.free()
	err := conn.Scan(ctx, query, page.in(ctx), func(e thin.Entry) error { return d.decode(ctx, conn, e, to) })
	return d.tally, err
}
