package storage

import (
	"errors"
	"os"
	"runtime"
)

// ScratchDir returns dir or, if that is empty, the default scratch folder:
// $TMPDIR if it is set, and else /var/tmp, which unlike /tmp is not in RAM.
// Objects cannot be written in place, so a prefix in S3 also gives the default.
func ScratchDir(dir string) string {
	if dir != "" && !IsS3(dir) {
		return dir
	}
	if runtime.GOOS == "linux" && os.Getenv("TMPDIR") == "" {
		if info, err := os.Stat("/var/tmp"); err == nil && info.IsDir() {
			return "/var/tmp"
		}
	}
	return os.TempDir()
}

// Temp is a private scratch file.
type Temp struct {
	*os.File
	linked bool
}

// NewTemp makes a file in ScratchDir(dir). Where the system allows, the file
// has no name, so not even a killed process leaves it behind.
func NewTemp(dir string) (*Temp, error) {
	dir = ScratchDir(dir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(dir, "mapmm-*")
	if err != nil {
		return nil, err
	}
	return &Temp{File: f, linked: os.Remove(f.Name()) != nil}, nil
}

// Close closes and removes the file.
func (t *Temp) Close() error {
	err := t.File.Close()
	if t.linked {
		err = errors.Join(err, os.Remove(t.Name()))
	}
	return err
}
