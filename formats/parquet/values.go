package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/alp"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/format"

	"github.com/mapmm/mapmm/formats/internal/columnar"
	"github.com/mapmm/mapmm/internal/memory"
)

// decoder returns a page's next n values in their plain form. n is 1 if their size varies.
type decoder func(n int) ([]byte, error)

// newDecoder starts on the values of the current page, which are the rest of its content.
func (r *reader) newDecoder() (decoder, error) {
	encoding, size := r.page.encoding, int64(r.Element.Size)
	switch {
	case encoding == format.Plain && size == 0:
		return func(int) ([]byte, error) { return takePrefixed(&r.content.Stream) }, nil
	case encoding == format.Plain && r.physical != format.Boolean:
		return r.plain, nil
	}
	data, err := r.content.Take(r.content.Len())
	if err != nil {
		return nil, err
	}
	isInteger := r.physical == format.Int32 || r.physical == format.Int64
	isBytes := r.physical == format.ByteArray || r.physical == format.FixedLenByteArray
	switch {
	case r.page.usesDictionary() && r.physical != format.Boolean:
		return r.lookUp(data)
	case encoding == format.Plain:
		return r.booleans(hybrid{width: 1, packed: data, left: 8 * len(data)}), nil
	case encoding == format.RLE && r.physical == format.Boolean:
		return r.booleans(newHybrid(data[min(4, len(data)):], 1)), nil
	case encoding == format.DeltaBinaryPacked && isInteger:
		return r.integers(newDeltas(data)), nil
	case encoding == format.DeltaLengthByteArray && isBytes:
		return r.byteArrays(nil, data), nil
	case encoding == format.DeltaByteArray && isBytes:
		prefixes := newDeltas(data)
		return r.byteArrays(prefixes, prefixes.after().data), nil
	case encoding == format.ByteStreamSplit && size > 0 && r.physical != format.Boolean:
		return r.plain, r.joinStreams(data)
	case encoding == format.ALP && (r.physical == format.Float || r.physical == format.Double):
		return r.plain, r.expandALP(data)
	}
	return nil, fmt.Errorf("the encoding %v of %v values is not supported", encoding, r.physical)
}

func (r *reader) plain(n int) ([]byte, error) { return r.content.Take(int64(n * r.Element.Size)) }

// takePrefixed takes bytes that follow their length.
func takePrefixed(s *columnar.Stream) ([]byte, error) {
	length, err := s.Take(4)
	if err != nil {
		return nil, err
	}
	return s.Take(int64(binary.LittleEndian.Uint32(length)))
}

func (r *reader) booleans(bits hybrid) decoder {
	return func(n int) ([]byte, error) {
		values, err := r.decoded.Take(int64(n))
		if err != nil {
			return nil, err
		}
		return values, bits.levels(values)
	}
}

func (r *reader) integers(d *deltas) decoder {
	return func(n int) ([]byte, error) {
		values, err := r.decoded.Take(8 * int64(n))
		if err != nil {
			return nil, err
		}
		wide := memory.View[int64](values)
		if err = d.read(wide); r.Element.Size == 4 {
			narrow := memory.View[int32](values)
			for i, v := range wide {
				narrow[i] = int32(v)
			}
		}
		return values[:n*r.Element.Size], err
	}
}

// byteArrays decodes lengths and then bytes. With prefixes, each value starts as the one before it does.
func (r *reader) byteArrays(prefixes *deltas, data []byte) decoder {
	lengths := newDeltas(data)
	suffixes := lengths.after()
	var last, values []byte
	return func(n int) ([]byte, error) {
		values = values[:0]
		for range n {
			var prefix, length [1]int64
			err := lengths.read(length[:])
			if err == nil && prefixes != nil {
				err = prefixes.read(prefix[:])
			}
			kept := uint64(uint32(prefix[0]))
			if err != nil || kept > uint64(len(last)) {
				return nil, errDeltas
			}
			last = append(last[:kept], suffixes.take(uint64(uint32(length[0])))...)
			if suffixes.err != nil || r.Element.Size > 0 && len(last) != r.Element.Size {
				return nil, errDeltas
			}
			values = append(values, last...)
		}
		return values, nil
	}
}

// joinStreams replaces the content, which has all first bytes, then all second bytes and so on.
func (r *reader) joinStreams(data []byte) error {
	size := r.Element.Size
	if len(data)%size != 0 {
		return columnar.ErrShort
	}
	plain, err := r.decoded.Take(int64(len(data)))
	if err != nil {
		return err
	}
	var split bytestreamsplit.Encoding
	switch size {
	case 4:
		_, err = split.DecodeFloat(memory.View[float32](plain), data)
	case 8:
		_, err = split.DecodeDouble(memory.View[float64](plain), data)
	default:
		_, err = split.DecodeFixedLenByteArray(plain, data, size)
	}
	r.content.SetBytes(plain)
	return err
}

// expandALP replaces the content. The library allocates nothing, as it is given room for the count in the header.
func (r *reader) expandALP(data []byte) error {
	const countAt = 3
	if len(data) < countAt+4 {
		return columnar.ErrShort
	}
	count := int64(binary.LittleEndian.Uint32(data[countAt:]))
	if count > r.page.levels() {
		return errors.New("its ALP data claims more values than the page has")
	}
	plain, err := r.decoded.Take(count * int64(r.Element.Size))
	if err != nil {
		return err
	}
	if r.physical == format.Float {
		_, err = new(alp.Encoding).DecodeFloat(memory.View[float32](plain), data)
	} else {
		_, err = new(alp.Encoding).DecodeDouble(memory.View[float64](plain), data)
	}
	r.content.SetBytes(plain)
	return err
}
