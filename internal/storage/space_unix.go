//go:build linux || darwin

package storage

import "golang.org/x/sys/unix"

func freeSpace(dir string) (bytes uint64, known bool) {
	var disk unix.Statfs_t
	// Some network and FUSE file systems report no blocks at all.
	if unix.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
		return 0, false
	}
	return disk.Bavail * uint64(disk.Bsize), true
}
