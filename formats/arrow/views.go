package arrow

import (
	"encoding/binary"

	"github.com/mapmm/mapmm/formats/internal/columnar"
)

const (
	viewSize = 16
	// longestInline is the most text that lies in a view itself.
	longestInline = 12
	// maxViewed bounds the buffers that are kept decompressed. As a rule, views go through them in order.
	maxViewed = 16 << 20
)

// views finds the text of string views, which may be anywhere in any of the array's further buffers.
type views struct {
	array
	memory *columnar.Memory
	// known has buffers by their number, and held is the storage of the compressed ones.
	known map[uint32]*viewed
	held  int
	text  columnar.Buffer
}

type viewed struct {
	buffer
	stream columnar.Stream
	data   []byte
}

func (v *views) follow(view []byte) ([]byte, error) {
	length := int64(binary.LittleEndian.Uint32(view))
	if length <= longestInline {
		return view[4:][:length], nil
	}
	offset := int64(binary.LittleEndian.Uint32(view[12:]))
	b, err := v.find(binary.LittleEndian.Uint32(view[8:]))
	switch {
	case err != nil:
		return nil, err
	case offset+length > b.size:
		return nil, errOffsets
	case b.compressed():
		return b.data[offset:][:length], nil
	}
	text, err := v.text.Take(length)
	if err == nil {
		_, err = b.plain.File.ReadAt(text, b.plain.Offset+offset)
	}
	return text, err
}

func (v *views) find(number uint32) (b *viewed, err error) {
	if b = v.known[number]; b != nil {
		return b, nil
	}
	if v.held >= maxViewed || v.known == nil {
		v.close()
		v.known, v.held = map[uint32]*viewed{}, 0
	}
	b = &viewed{stream: v.memory.NewStream()}
	v.known[number] = b
	if b.buffer, err = v.buffer(2 + int(number)); err != nil || !b.compressed() {
		return b, err
	}
	if err = v.stream(&b.stream, 2+int(number), 0); err == nil {
		b.data, err = b.stream.Take(b.size)
	}
	b.stream.SetBytes(nil) // This lets the decompressor go.
	v.held += cap(b.data)
	return b, err
}

func (v *views) close() {
	for _, b := range v.known {
		b.stream.Close()
	}
	v.text.Free()
}
