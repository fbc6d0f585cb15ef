package ignitetest

import (
	"bytes"
	"net"
	"slices"
)

// session is one connection.
type session struct {
	*Cluster
	node, minor int
	cursors     map[int64]*cursor
	lastCursor  int64
	page        []byte
}

type cursor struct {
	Request
	entries [][]byte
}

func (s *session) handshake(message []byte) []byte {
	s.minor = int(le.Uint16(message[3:]))
	switch {
	case s.minor > 7-s.Older:
		return pack(byte(0), int16(1), int16(7-s.Older), int16(0), Value("Unsupported version."), int32(1))
	case s.User != "" && !bytes.HasSuffix(message, pack(Value(s.User), Value(s.Password))):
		return pack(byte(0), [3]int16{}, Value("The user name or password is incorrect"), int32(2000))
	case s.minor < 4:
		return []byte{1}
	case s.minor < 7:
		return pack(byte(1), s.nodes[s.node].id)
	}
	return pack(byte(1), byte(12), int32(0), s.nodes[s.node].id)
}

func (s *session) answer(r *Request, body []byte) Reply {
	switch r.Op {
	case NextPage, CloseCursor:
		return s.advance(r, int64(le.Uint64(body)), nil)
	case BinaryType:
		if described := s.Types[int32(le.Uint32(body))]; described != nil {
			return Reply{Body: described}
		}
		return Reply{Body: []byte{0}}
	case PartitionMap:
		body = body[4:]
	}
	for name, cache := range s.Caches {
		if hash(name) == int32(le.Uint32(body)) {
			return s.answerOn(cache, r, body)
		}
	}
	return Reply{Status: 1000, Message: "Cache does not exist"}
}

func (s *session) answerOn(cache Cache, r *Request, body []byte) Reply {
	owners := pack(int32(len(s.nodes)))
	switch r.Op {
	case Count:
		var count int64
		for _, entries := range cache {
			count += int64(len(entries))
		}
		return Reply{Body: pack(count)}
	case PartitionMap:
		for i, n := range s.nodes {
			owners = pack(owners, n.id, s.owned(cache, i))
		}
		return Reply{Body: pack(int64(1), int32(0), int32(1), true, int32(1), body[:4], int32(0), owners)}
	case NodePartitions:
		for i, n := range s.nodes {
			address := n.listener.Addr().(*net.TCPAddr)
			owners = pack(owners, int32(address.Port), int32(1), Value(address.IP.String()), s.owned(cache, i))
		}
		return Reply{Body: owners}
	}
	r.PageSize, r.Partition, r.Local = int(le.Uint32(body[6:])), int(int32(le.Uint32(body[10:]))), body[14] != 0
	c := &cursor{Request: *r}
	for p, entries := range cache {
		if (r.Partition < 0 || r.Partition == p) && (!r.Local || p%len(s.nodes) == s.node) {
			c.entries = append(c.entries, entries...)
		}
	}
	// No order is promised.
	slices.Reverse(c.entries)
	s.lastCursor++
	s.cursors[s.lastCursor] = c
	return s.advance(r, s.lastCursor, pack(s.lastCursor))
}

func (s *session) owned(cache Cache, node int) []byte {
	var list []int32
	for p := node; p < len(cache); p += len(s.nodes) {
		list = append(list, int32(p))
	}
	return pack(int32(len(list)), list)
}

// advance gives a cursor's next page after a prefix, or closes the cursor.
func (s *session) advance(r *Request, id int64, prefix []byte) Reply {
	c := s.cursors[id]
	if c == nil {
		return Reply{Status: 1011, Message: "Failed to find resource"}
	}
	if r.Partition, r.PageSize, r.Page = c.Partition, c.PageSize, c.Page; r.Op == CloseCursor {
		delete(s.cursors, id)
		return Reply{}
	}
	n := min(c.PageSize, len(c.entries))
	s.page = le.AppendUint32(append(s.page[:0], prefix...), uint32(n))
	for _, entry := range c.entries[:n] {
		s.page = append(s.page, entry...)
	}
	if c.entries, c.Page = c.entries[n:], c.Page+1; len(c.entries) == 0 {
		delete(s.cursors, id)
	}
	s.page = append(s.page, pack(len(c.entries) > 0)...)
	return Reply{Body: s.page}
}
