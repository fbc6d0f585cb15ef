package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// The limits of a message. The decoder has none: it allocates whatever a length
// claims, and recurses as deep as a message nests.
const (
	MaxMessage = 16 << 20
	// MaxList is the most elements of one array or map.
	MaxList   = 1 << 16
	maxValues = 1 << 20
	maxDepth  = 32
)

// Encode returns a message as it travels.
func Encode[M any](message M) ([]byte, error) {
	var out bytes.Buffer
	encoder := msgpack.NewEncoder(&out)
	encoder.UseArrayEncodedStructs(true)
	encoder.UseCompactInts(true)
	err := encoder.Encode(message)
	return out.Bytes(), err
}

// Fits reports whether a message is within the limits, with a quarter to spare.
func Fits[M any](message M) bool {
	data, err := Encode(message)
	return err == nil && len(data) <= MaxMessage/4*3 && checkLimits(data) == nil
}

// Decode undoes Encode, within the limits.
func Decode[M any](data []byte) (message M, err error) {
	if err = checkLimits(data); err == nil {
		err = msgpack.Unmarshal(data, &message)
	}
	if err != nil {
		err = fmt.Errorf("a message is malformed: %w", err)
	}
	return message, err
}

// checkLimits walks a message without recursion, and allocates nothing that it claims.
func checkLimits(data []byte) error {
	r := bytes.NewReader(data)
	decoder := msgpack.NewDecoder(r) // It does not buffer a reader that can unread.
	open, values := []int{1}, 0      // Each open list has so many values to come.
	for len(open) > 0 {
		if last := len(open) - 1; open[last] == 0 {
			open = open[:last]
			continue
		}
		open[len(open)-1]--
		n, err := skipHead(decoder, r)
		switch values += n; {
		case err != nil:
			return err
		case n < 0 || n > r.Len():
			return errors.New("a list is longer than the message")
		case n > MaxList || values > maxValues:
			return errors.New("it has too many values")
		case n > 0 && len(open) > maxDepth:
			return fmt.Errorf("it nests deeper than %d", maxDepth)
		}
		open = append(open, n)
	}
	if r.Len() > 0 {
		return errors.New("bytes follow its end")
	}
	return nil
}

// skipHead passes a scalar, or else the start of a list, and returns the values in that.
func skipHead(decoder *msgpack.Decoder, r *bytes.Reader) (int, error) {
	code, err := decoder.PeekCode()
	switch {
	case err != nil:
		return 0, err
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		return decoder.DecodeArrayLen()
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		n, err := decoder.DecodeMapLen()
		return 2 * n, err
	case msgpcode.IsString(code) || msgpcode.IsBin(code):
		n, err := decoder.DecodeBytesLen()
		if err != nil || n < 0 || n > r.Len() {
			return 0, errors.New("a string is longer than the message")
		}
		_, err = r.Seek(int64(n), io.SeekCurrent)
		return 0, err
	case msgpcode.IsExt(code):
		return 0, errors.New("it has an extension type")
	}
	return 0, decoder.Skip()
}
