package text

import "github.com/mapmm/mapmm/internal/storage"

// Create starts an output that begins with header, and is sure to take at
// least the given bytes.
func Create(path string, header []byte, atLeast int64) (*storage.Output, error) {
	out, err := storage.Create(path, atLeast)
	if err != nil {
		return nil, err
	}
	if _, err := out.Write(header); err != nil {
		out.Abort()
		return nil, err
	}
	return out, nil
}
