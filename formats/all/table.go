// Package all owns the list of file formats, and the choice among them for a
// descriptor such as "x.ijv?rows=10".
package all

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/arrow"
	"github.com/mapmm/mapmm/formats/csv"
	"github.com/mapmm/mapmm/formats/edges"
	"github.com/mapmm/mapmm/formats/ijv"
	"github.com/mapmm/mapmm/formats/libsvm"
	"github.com/mapmm/mapmm/formats/mtd"
	"github.com/mapmm/mapmm/formats/mtx"
	"github.com/mapmm/mapmm/formats/npy"
	"github.com/mapmm/mapmm/formats/npz"
	"github.com/mapmm/mapmm/formats/parquet"
	"github.com/mapmm/mapmm/formats/systemds"
	"github.com/mapmm/mapmm/formats/tns"
	"github.com/mapmm/mapmm/formats/zarr"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
	"github.com/mapmm/mapmm/internal/text/cells"
)

// format is one row of the table.
type format struct {
	name       string
	extensions []string
	// inMetadata is what a .mtd file calls the format.
	inMetadata string
	// signed reports whether the start of a file bears the format's magic or banner.
	signed func(head []byte) bool
	// evident reports whether the first lines can only be the format's. It is asked
	// only if the extension is not known.
	evident func(head []byte) bool
	// resembles reports whether the first lines could be the format's. That is
	// only ever a suggestion: three columns may as well be a table as cells.
	resembles func(head []byte) bool
	// surveyed says that a pass to find the index base comes before the scan.
	surveyed bool
	// isText says that a compressed file is read as a stream. Any other is unpacked first.
	isText bool
	// isTree says that a matrix is many files, which the format opens and creates itself.
	isTree bool
	open   func(*storage.Input, formats.Options) (formats.Source, error)
	create func(string, formats.Header, formats.Scratch) (formats.Sink, error)
	// createWith takes the place of create in a format that has outputOptions.
	createWith    func(string, formats.Header, formats.Options, formats.Scratch) (formats.Sink, error)
	outputOptions []string
}

// table also has formats that are not read, so that they are refused by name.
var table = []format{
	{name: "npy", extensions: []string{".npy"}, signed: magic("\x93NUMPY"), open: npy.Open, create: npy.Create},
	{name: "npz", extensions: []string{".npz"}, signed: magic("PK\x03\x04"), open: npz.Open, create: npz.Create},
	{name: mtx.Name, extensions: []string{".mtx", ".mm"}, inMetadata: "mm", signed: mtx.Recognize, isText: true, open: mtx.Open, create: mtx.Create},
	{name: ijv.Name, extensions: []string{".ijv"}, inMetadata: mtd.Text, resembles: cells.Recognize, isText: true, open: ijv.Open, create: ijv.Create},
	{name: tns.Name, extensions: []string{".tns"}, resembles: tns.Recognize, isText: true, surveyed: true, open: tns.Open},
	{name: edges.Name, extensions: []string{".edges", ".konect"}, signed: edges.IsKONECT, resembles: edges.Recognize, isText: true, open: edges.Open},
	{name: libsvm.Name, extensions: []string{".libsvm", ".svm"}, inMetadata: "libsvm", evident: libsvm.Recognize, isText: true, surveyed: true, open: libsvm.Open},
	{name: systemds.Name, inMetadata: mtd.Binary, signed: magic(systemds.Magic), open: systemds.Open, createWith: systemds.Create, outputOptions: []string{"block", "empty"}},
	{name: csv.Name, extensions: []string{".csv", ".tsv"}, inMetadata: csv.Name, isText: true, open: csv.Open, createWith: csv.Create, outputOptions: csv.OutputOptions},
	// The first byte of a page's header sets Parquet apart from a table whose first column is PAR1.
	{name: parquet.Name, extensions: []string{".parquet", ".pq"}, signed: magic("PAR1\x15"), open: parquet.Open, createWith: parquet.Create, outputOptions: []string{"layout"}},
	{name: arrow.Name, extensions: []string{".arrow", ".feather", ".arrows", ".ipc"}, signed: arrow.Recognize, open: arrow.Open},
	{name: zarr.Name, extensions: []string{".zarr"}, isTree: true},

	{name: "hdf5", extensions: []string{".h5", ".hdf5", ".h5ad"}, inMetadata: "hdf5", signed: magic("\x89HDF")},
	{name: "xz", extensions: []string{".xz"}, signed: magic("\xfd7zXZ")},
}

func magic(prefix string) func([]byte) bool {
	return func(head []byte) bool { return bytes.HasPrefix(head, []byte(prefix)) }
}

// find returns the first format that matches, or nil.
func find(matches func(format) bool) *format {
	if i := slices.IndexFunc(table, matches); i >= 0 {
		return &table[i]
	}
	return nil
}

func byName(name string) *format {
	return find(func(f format) bool { return strings.EqualFold(f.name, name) })
}

func bySignature(head []byte) *format {
	return find(func(f format) bool { return f.signed != nil && f.signed(head) })
}

// byExtension looks past an extension such as .gz.
func byExtension(path string) *format {
	extension := strings.ToLower(filepath.Ext(text.TrimCompression(path)))
	return find(func(f format) bool { return slices.Contains(f.extensions, extension) })
}

func (f format) isRead() bool    { return f.open != nil || f.isTree }
func (f format) isWritten() bool { return f.create != nil || f.createWith != nil || f.isTree }

// names lists the formats that match, as "a, b and c".
func names(matches func(format) bool) string {
	var list []string
	for _, f := range table {
		if matches(f) {
			list = append(list, f.name)
		}
	}
	last := len(list) - 1
	return strings.Join(list[:last], ", ") + " and " + list[last]
}
