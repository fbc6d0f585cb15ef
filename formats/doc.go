// Package formats owns the contract between the engine and file formats:
// Sources that matrices are read from and Sinks that they are written to.
// Each format is a sub-package, and formats/all picks among them.
package formats
