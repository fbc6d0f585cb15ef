package thin

// reader takes a reply apart. After its first error it returns only zeros.
type reader struct {
	data []byte
	at   int
	err  error
}

func (r *reader) left() int { return len(r.data) - r.at }

func (r *reader) fail(format string, args ...any) {
	if r.at = len(r.data); r.err == nil {
		r.err = malformed(format, args...)
	}
}

// take returns nil if there are not so many bytes.
func (r *reader) take(n int) []byte {
	if n > r.left() {
		r.fail("it ends too early")
		return nil
	}
	r.at += n
	return r.data[r.at-n : r.at]
}

var zeros [16]byte

// fixed is take for at most 16 bytes, and never returns fewer.
func (r *reader) fixed(n int) []byte {
	if taken := r.take(n); taken != nil {
		return taken
	}
	return zeros[:n]
}

func (r *reader) byte() byte     { return r.fixed(1)[0] }
func (r *reader) uint16() uint16 { return le.Uint16(r.fixed(2)) }
func (r *reader) int32() int32   { return int32(le.Uint32(r.fixed(4))) }
func (r *reader) int64() int64   { return int64(le.Uint64(r.fixed(8))) }

// count reads the length of a list, and fails unless the rest has so many bytes for each item.
func (r *reader) count(each int) int {
	n := int(r.int32())
	if n < 0 || int64(n)*int64(each) > int64(r.left()) {
		r.fail("it counts %d items in %d bytes", n, r.left())
		return 0
	}
	return n
}

func (r *reader) expect(want code) {
	if got := code(r.byte()); got != want {
		r.fail("it has the type code %d in place of %d", got, want)
	}
}

// text reads a string, or null as an empty one.
func (r *reader) text() string {
	if r.left() > 0 && code(r.data[r.at]) == codeNull {
		r.at++
		return ""
	}
	r.expect(codeString)
	return string(r.take(r.count(1)))
}

func (r *reader) node() NodeID {
	r.expect(codeUUID)
	return NodeID(r.fixed(16))
}

func (r *reader) ints() []int32 {
	list := make([]int32, r.count(4))
	for i := range list {
		list[i] = r.int32()
	}
	return list
}
