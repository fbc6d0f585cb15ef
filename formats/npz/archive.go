package npz

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/internal/storage"
)

const (
	memberSuffix = ".npy"
	// maxInflation is the most bytes that one byte of deflate can stand for.
	maxInflation  = 1032
	flagEncrypted = 1
)

// archive is the directory of an open file.
type archive struct {
	in    *storage.Input
	files map[string]*zip.File // By array name.
}

func openArchive(in *storage.Input) (*archive, error) {
	directory, err := zip.NewReader(in, in.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, fmt.Errorf("%s is truncated or is not a .npz archive: no zip directory can be read in its %d bytes: %w", in.Name(), in.Size(), err)
	}
	a := &archive{in: in, files: map[string]*zip.File{}}
	for _, f := range directory.File {
		// The macOS Finder adds a twin of each file when it zips.
		if name, ok := strings.CutSuffix(f.Name, memberSuffix); ok && !strings.HasPrefix(name, "__MACOSX/") {
			a.files[name] = f
		}
	}
	return a, nil
}

func (a *archive) has(name string) bool { return a.files[name] != nil }

func (a *archive) names() []string { return slices.Sorted(maps.Keys(a.files)) }

// listing returns the arrays' names for a message.
func (a *archive) listing() string {
	const most = 20
	names := a.names()
	for i, name := range names {
		names[i] = fmt.Sprintf("%.60q", name)
	}
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("%d more", len(names)-most))
	}
	return strings.Join(names, ", ")
}

// member is one array of an archive. Only if it is stored is its File set.
type member struct {
	ndarray.Array
	entry *zip.File
	// raw is its bytes as they lie in the archive.
	raw *io.SectionReader
}

func (m *member) stored() bool { return m.entry.Method == zip.Store }

func (m *member) size() int64 { return int64(m.entry.UncompressedSize64) }

func (m *member) damaged(cause error) error {
	return fmt.Errorf("%s is damaged: %w", m.Name, cause)
}

// member reads an array's header, and checks that the file can hold the array.
func (a *archive) member(name string) (*member, error) {
	f := a.files[name]
	if f == nil {
		return nil, fmt.Errorf("%s has no array %q; it holds %s", a.in.Name(), name, a.listing())
	}
	m := &member{entry: f}
	m.Name = fmt.Sprintf("%s: array %.60q", a.in.Name(), name)
	if f.Flags&flagEncrypted != 0 {
		return nil, fmt.Errorf("%s is encrypted; unzip it first", m.Name)
	}
	if f.Method != zip.Store && f.Method != zip.Deflate {
		return nil, fmt.Errorf("%s is compressed by zip method %d; only stored and deflated arrays are supported", m.Name, f.Method)
	}
	start, err := f.DataOffset()
	if err != nil {
		return nil, m.damaged(err)
	}
	packed, size := f.CompressedSize64, f.UncompressedSize64
	if room := max(0, a.in.Size()-start); packed > uint64(room) {
		return nil, fmt.Errorf("%s is truncated: it needs %d bytes, but there are only %d", m.Name, packed, room)
	}
	if m.stored() && size != packed || size/maxInflation > packed {
		return nil, m.damaged(fmt.Errorf("%d bytes in the archive cannot hold the declared %d", packed, size))
	}
	if m.raw = io.NewSectionReader(a.in, start, int64(packed)); m.stored() {
		m.File = m.raw
	}
	m.Header, err = ndarray.ReadHeader(m.Name, m.content(), m.size())
	return m, err
}

// indices returns a member that holds integers and has so many dimensions.
func (a *archive) indices(name string, dimensions int) (*member, error) {
	m, err := a.member(name)
	if err != nil {
		return nil, err
	}
	if !m.DType.IsInteger() && m.Len() > 0 {
		return nil, fmt.Errorf("%s must hold integers, not %v", m.Name, m.DType)
	}
	return m, m.checkDimensions(dimensions)
}

func (m *member) checkDimensions(want int) error {
	if len(m.Shape) != want {
		return fmt.Errorf("%s has shape %v, but must be %d-dimensional", m.Name, m.Shape, want)
	}
	return nil
}

func (m *member) checkLen(want int64, reason string) error {
	if m.Len() != want {
		return fmt.Errorf("%s has %d values, but needs %d: %s", m.Name, m.Len(), want, reason)
	}
	return nil
}

// integers returns the whole of a list that has at most limit values.
func (a *archive) integers(name string, limit int64) ([]int64, error) {
	m, err := a.indices(name, 1)
	if err != nil {
		return nil, err
	}
	if m.Len() > limit {
		return nil, fmt.Errorf("%s has %d values; the limit is %d", m.Name, m.Len(), limit)
	}
	values := make([]int64, m.Len())
	stream := startStream(m, minChunk)
	defer stream.stop()
	if err := stream.array().ReadInt64(0, values); err != nil {
		return nil, err
	}
	return values, stream.finish()
}

// word returns the content of a member that is one short ASCII string.
func (a *archive) word(name string) (string, error) {
	const longest = 256
	m, err := a.member(name)
	if err != nil {
		return "", err
	}
	if !m.DType.IsText() || m.Len() != 1 || m.size() > m.Offset+longest {
		return "", fmt.Errorf("%s must be one word, as scipy.sparse.save_npz writes it; choose a dense array with array=NAME", m.Name)
	}
	raw, err := io.ReadAll(m.content())
	if err != nil {
		return "", err
	}
	// Without its NULs, ASCII is the same in bytes and in UTF-32 of either order.
	return strings.ReplaceAll(string(raw[m.Offset:m.End()]), "\x00", ""), nil
}
