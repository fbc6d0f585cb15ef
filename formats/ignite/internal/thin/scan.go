package thin

import (
	"context"
	"time"
)

// AllPartitions stands for no particular one.
const AllPartitions = -1

// Query is what to scan.
type Query struct {
	Cache     Cache
	PageSize  int32
	Partition int32
	// Local keeps to what the connected node holds.
	Local bool
}

// Entry is a key and its value. Both lie in a page, and are valid until the next.
type Entry struct {
	Key, Value Value
	// Size is the bytes that they take there.
	Size int
}

// Scan visits entries in the server's order. visit may use the connection. If
// the scan ends early, its cursor is closed, or else the connection.
func (c *Conn) Scan(ctx context.Context, q Query, room Room, visit func(Entry) error) error {
	cursor, page, err := c.openCursor(ctx, q, room)
	for more := true; err == nil && more; {
		if more, err = readPage(page, visit); err == nil && more {
			page, err = c.nextPage(ctx, cursor, room)
		}
		if err != nil && more {
			c.abandon(ctx, cursor)
		}
	}
	return err
}

func (c *Conn) openCursor(ctx context.Context, q Query, room Room) (cursor int64, first *reader, err error) {
	body := append(appendInt(appendInt(append(q.Cache.request(), byte(codeNull)), q.PageSize), q.Partition), 0)
	if q.Local {
		body[len(body)-1] = 1
	}
	if first, err = c.call(ctx, opScan, body, room); err != nil {
		return 0, nil, err
	}
	return first.int64(), first, first.err
}

func (c *Conn) nextPage(ctx context.Context, cursor int64, room Room) (*reader, error) {
	return c.call(ctx, opNextPage, appendLong(nil, cursor), room)
}

func (c *Conn) closeCursor(ctx context.Context, cursor int64) error {
	_, err := c.call(ctx, opClose, appendLong(nil, cursor), smallRoom)
	return err
}

// abandon closes a cursor even though ctx has ended, but does not wait long.
func (c *Conn) abandon(ctx context.Context, cursor int64) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if c.broken || c.closeCursor(ctx, cursor) != nil {
		c.Close()
	}
}

// readPage also reports whether the cursor is still open. The server frees it with its last page.
func readPage(r *reader, visit func(Entry) error) (more bool, _ error) {
	count, more := r.count(2), r.data[len(r.data)-1] != 0
	for range count {
		from := r.at
		entry := Entry{Key: r.value(), Value: r.value()}
		if entry.Size = r.at - from; r.err != nil {
			break
		}
		if err := visit(entry); err != nil {
			return more, err
		}
	}
	if r.left() != 1 || more && count == 0 {
		r.fail("a page does not hold the %d entries that it counts, or holds none and is not the last", count)
	}
	return more, r.err
}
