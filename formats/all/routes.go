package all

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/term"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mtd"
	"github.com/mapmm/mapmm/formats/parts"
	"github.com/mapmm/mapmm/internal/compress"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
)

// routeTo returns t itself if it names a plain file, and else t at the end of a route.
func routeTo(t target) (formats.Target, error) {
	codec := compress.ByExtension(t.path)
	info, err := os.Stat(t.path)
	switch {
	case codec != nil && codec.Pack == nil:
		return nil, fmt.Errorf("cannot write %s: %s is only read; use .gz or .zst", t.path, codec.Name)
	case storage.IsS3(t.path) && strings.HasSuffix(t.path, "/"):
		return routed{t, func() route { return &toPrefix{path: t.path, format: t.format} }}, nil
	case storage.IsS3(t.path):
		return routed{t, func() route { return &toObject{path: t.path, codec: codec} }}, nil
	case storage.IsStdout(t.path) && !t.format.isText && term.IsTerminal(int(os.Stdout.Fd())):
		return nil, fmt.Errorf("%s is a binary format, and stdout is a terminal; redirect it, or name a file", t.format.name)
	case storage.IsOutlet(t.path):
		return routed{t, func() route { return &toOutlet{path: t.path, codec: codec} }}, nil
	case codec != nil:
		return routed{t, func() route { return &toPacked{path: t.path, codec: codec} }}, nil
	case err == nil && info.IsDir(), strings.HasSuffix(t.path, "/"):
		return routed{t, func() route { return &toFolder{path: t.path, format: t.format} }}, nil
	}
	return t, nil
}

// toOutlet leads to stdout, a pipe or a device, none of which has a place for metadata.
type toOutlet struct {
	workshop
	path  string
	codec *compress.Codec
	tried bool
}

func (r *toOutlet) start(scratch formats.Scratch) (string, error) {
	return r.open(scratch, "result"+filepath.Ext(text.TrimCompression(r.path)))
}

func (r *toOutlet) finish(ctx context.Context, threads int, plain *storage.Input, _ []byte) error {
	r.tried = true
	return storage.WriteOutlet(ctx, r.path, func(w io.Writer) error {
		if r.codec != nil {
			return r.codec.Pack(ctx, w, whole(plain), threads)
		}
		return compress.Copy(ctx, w, whole(plain))
	})
}

func (r *toOutlet) close() {
	if r.workshop.close(); !r.tried {
		r.tried = true
		storage.HangUp(r.path)
	}
}

// toPacked leads to a compressed file.
type toPacked struct {
	workshop
	path  string
	codec *compress.Codec
	out   *storage.Output
}

func (r *toPacked) start(scratch formats.Scratch) (_ string, err error) {
	if r.out, err = storage.Create(r.path, 0); err != nil {
		return "", err
	}
	return r.open(scratch, text.TrimCompression(r.path))
}

func (r *toPacked) finish(ctx context.Context, threads int, plain *storage.Input, metadata []byte) error {
	if err := r.codec.Pack(ctx, r.out, whole(plain), threads); err != nil {
		return err
	}
	return r.out.Commit(packedMetadata(storage.Local, r.path, metadata))
}

// packedMetadata keeps the metadata of a plain file that is gone from being taken for the compressed file's.
func packedMetadata(files storage.FS, path string, metadata []byte) []byte {
	if name := text.TrimCompression(path); metadata == nil && storage.Exists(files, name+storage.MetadataSuffix) && !storage.Exists(files, name) {
		return []byte("{}")
	}
	return metadata
}

func (r *toPacked) close() {
	if r.workshop.close(); r.out != nil {
		r.out.Abort()
	}
}

// toFolder leads to a folder of one part, as Spark would leave it.
type toFolder struct {
	path   string
	format *format
	folder *storage.Folder
}

func (r *toFolder) start(formats.Scratch) (_ string, err error) {
	if err := r.checkEarlier(); err != nil {
		return "", err
	}
	if r.folder, err = storage.CreateFolder(r.path); err != nil {
		return "", err
	}
	return r.folder.Path(onlyPart(r.path, r.format)), nil
}

// onlyPart returns the name of the part in a folder that is written.
func onlyPart(folder string, f *format) string {
	extension := filepath.Ext(filepath.Clean(folder))
	if byExtension(extension) != f {
		if extension = ""; len(f.extensions) > 0 {
			extension = f.extensions[0]
		}
	}
	return "part-00000" + extension
}

func (r *toFolder) finish(_ context.Context, _ int, _ *storage.Input, metadata []byte) error {
	if err := os.WriteFile(r.folder.Path(parts.Success), nil, 0o666); err != nil {
		return err
	}
	// Something may have been put there while the job ran.
	if err := r.checkEarlier(); err != nil {
		return err
	}
	return r.folder.Commit(metadata)
}

func (r *toFolder) close() {
	if r.folder != nil {
		r.folder.Abort()
	}
}

// The names that Hadoop, Spark and SystemDS give to parts, and to what goes with them.
const (
	partPattern   = `^(part-([mr]-)?|\d+-[mr]-)\d{5}`
	markerPattern = `^(_SUCCESS|\..+\.crc)$`
)

// checkEarlier fails unless all that would be replaced is a job's output in the same format.
func (r *toFolder) checkEarlier() error {
	path := filepath.Clean(r.path)
	entries, err := os.ReadDir(path)
	if err != nil {
		if info, statErr := os.Stat(path); statErr != nil || !info.IsDir() {
			return nil //nolint:nilerr // There is no folder to lose.
		}
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	partName, markerName := regexp.MustCompile(partPattern), regexp.MustCompile(markerPattern)
	for _, entry := range entries {
		name := entry.Name()
		if entry.Type().IsRegular() && (markerName.MatchString(name) || partName.MatchString(name) && r.isOurs(path, name)) {
			continue
		}
		return fmt.Errorf("cannot write %s: it is a folder that holds %s, and only a folder of %s parts is replaced; name a file in it, or remove it",
			path, name, r.format.name)
	}
	return nil
}

// isOurs reports whether a part is empty, or is known to be in the output's format.
func (r *toFolder) isOurs(folder, name string) bool {
	in, err := storage.Open(filepath.Join(folder, name))
	if err != nil {
		return false
	}
	defer in.Close() //nolint:errcheck // It was only read.
	file, textErr := text.Open(in)
	meta, metaErr := mtd.Read(storage.Local, folder)
	if textErr != nil {
		return false
	}
	f := lookOf(file)
	switch {
	case f != nil:
		return f == r.format
	case metaErr == nil && meta != nil && meta.Format != "":
		return meta.Format == r.format.inMetadata
	}
	return len(file.Head()) == 0 || byExtension(folder) == r.format
}
