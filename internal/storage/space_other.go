//go:build !linux && !darwin

package storage

func freeSpace(string) (bytes uint64, known bool) { return 0, false }
