package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

func newWindowWriter(file *os.File) windowWriter {
	plain, fd := plainWriter{file}, int(file.Fd())
	var disk unix.Statfs_t
	if unix.Fstatfs(fd, &disk) != nil {
		return plain
	}
	if disk.Type == unix.TMPFS_MAGIC {
		return &tmpfsWriter{plainWriter: plain, fd: fd, windows: map[int64]*window{}}
	}
	// File systems that copy on write gain nothing by allocating ahead.
	allocates := disk.Type == unix.EXT4_SUPER_MAGIC || disk.Type == unix.XFS_SUPER_MAGIC
	return &diskWriter{plainWriter: plain, fd: fd, allocates: allocates, filled: map[int64]int{}}
}
