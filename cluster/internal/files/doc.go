// Package files owns the question of whether a worker sees the driver's files,
// and the folders that a worker is confined to.
//
// Size and time are no proof that two paths are one file. Proof is any of: the
// same boot of the same kernel, with equal device, inode and change time; a file
// of a random name that the driver has just put beside it; or the user's word
// that a folder is shared. For an object in S3, it is the ETag.
package files
