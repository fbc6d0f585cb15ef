package storage

import "io"

// Fill has fill write a file from its start, and returns the bytes that it wrote.
func Fill(file io.WriterAt, fill func(io.Writer) error) (int64, error) {
	w := io.NewOffsetWriter(file, 0)
	if err := fill(w); err != nil {
		return 0, err
	}
	return w.Seek(0, io.SeekCurrent)
}
