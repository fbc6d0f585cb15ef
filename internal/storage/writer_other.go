//go:build !linux

package storage

import "os"

func newWindowWriter(file *os.File) windowWriter { return plainWriter{file} }
