//go:build !linux

package files

import "io/fs"

// Elsewhere than on Linux, files are proved the same by nonces alone.
func identityOf(fs.FileInfo) string { return "" }
