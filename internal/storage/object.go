package storage

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// S3Scheme starts the path of an object, or of a prefix, which counts as a folder.
const S3Scheme = "s3://"

// IsS3 reports whether a path is in S3.
func IsS3(name string) bool { return strings.HasPrefix(name, S3Scheme) }

// Clean is filepath.Clean. In a key, "." and ".." mean nothing, so only a last slash goes.
func Clean(name string) string {
	if key, ok := strings.CutPrefix(name, S3Scheme); ok {
		return S3Scheme + strings.TrimSuffix(key, "/")
	}
	return filepath.Clean(name)
}

// Dir is filepath.Dir that also takes paths in S3, where a bucket lies in S3Scheme.
func Dir(name string) string {
	if !IsS3(name) {
		return filepath.Dir(name)
	}
	if slash := strings.LastIndexByte(name, '/'); slash >= len(S3Scheme) {
		return name[:slash]
	}
	return S3Scheme
}

// JoinPath is filepath.Join that also takes paths in S3.
func JoinPath(dir string, names ...string) string {
	if IsS3(dir) {
		return Clean(Clean(dir) + "/" + strings.Join(names, "/"))
	}
	return filepath.Join(dir, filepath.Join(names...))
}

// Object is a File that is one version of an object, whatever becomes of its name.
type Object interface {
	File
	// Current returns what has the name now. For a listed one, that is as of the last listing.
	Current() (fs.FileInfo, error)
}

// ObjectInfo is the fs.FileInfo of one version of an object, or of a prefix.
type ObjectInfo struct {
	Path  string
	Bytes int64
	// ETag is empty for a prefix.
	ETag string
}

// Name implements fs.FileInfo.
func (o ObjectInfo) Name() string { return path.Base(o.Path) }

// Size implements fs.FileInfo.
func (o ObjectInfo) Size() int64 { return o.Bytes }

// IsDir implements fs.FileInfo.
func (o ObjectInfo) IsDir() bool { return o.ETag == "" }

// Mode implements fs.FileInfo.
func (o ObjectInfo) Mode() fs.FileMode {
	if o.IsDir() {
		return fs.ModeDir
	}
	return 0
}

// ModTime is zero, as the ETag tells versions apart.
func (ObjectInfo) ModTime() time.Time { return time.Time{} }

// Sys implements fs.FileInfo.
func (ObjectInfo) Sys() any { return nil }
