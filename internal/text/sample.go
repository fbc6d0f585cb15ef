package text

import (
	"bytes"
	"io"
)

// Sample returns the start of the text, decoded: whole lines, at most so many and so long together.
func (f *File) Sample(lines int, size int64) ([]byte, error) {
	r, err := f.readFrom(f.start)
	if err != nil {
		return nil, err
	}
	defer r.Close() //nolint:errcheck // Reads report all that can go wrong.
	sample, err := io.ReadAll(io.LimitReader(r, size))
	if int64(len(sample)) == size {
		sample = sample[:bytes.LastIndexAny(sample, "\r\n")+1]
	}
	rest := sample
	for ; lines > 0 && len(rest) > 0; lines-- {
		_, length := CutLine(rest)
		rest = rest[length:]
	}
	return sample[:len(sample)-len(rest)], err
}
