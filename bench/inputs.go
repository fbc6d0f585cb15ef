package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mapmm/mapmm/internal/storage"
)

// inputs is a workload's files.
type inputs struct {
	A      string `json:"a"`
	B      string `json:"b"`
	C      string `json:"c"`
	Bounds string `json:"bounds"`
	// IsCopy says that C is to hold A itself.
	IsCopy bool  `json:"is_copy"`
	Twins  bool  `json:"twins"`
	TopK   int64 `json:"top_k"`
	Ranks  bool  `json:"ranks"`

	workload workload
	flops    float64
	// larger, if set, is the files of a second size, which are removed with these.
	larger *inputs
}

func (s *suite) nameInputs(prefix string, w workload) *inputs {
	return &inputs{
		A:      filepath.Join(s.folder, w.A.fileName(prefix+"a")),
		B:      filepath.Join(s.folder, w.B.fileName(prefix+"b")),
		C:      filepath.Join(s.folder, prefix+"c."+w.resultFormat()),
		Bounds: filepath.Join(s.folder, prefix+"bounds"),
		IsCopy: w.Copy != "",
		Twins:  w.Twins, TopK: w.TopK, Ranks: w.Ranks,
		workload: w,
	}
}

func (s *suite) makeInputs(in *inputs) error {
	if err := s.judge.call(request{Op: "make", Case: in, Workload: &in.workload, Seed: &s.seed}, &in.flops); err != nil {
		return fmt.Errorf("making the inputs: %w", err)
	}
	return nil
}

func (in *inputs) remove() (err error) {
	if in.larger != nil {
		err = in.larger.remove()
	}
	for _, path := range []string{in.A, in.A + storage.MetadataSuffix, in.B, in.C, in.C + storage.MetadataSuffix, in.Bounds} {
		err = errors.Join(err, remove(path))
	}
	return err
}

// fileSize returns that of a file or of all in a folder, and 0 for what is not there.
func fileSize(path string) (size int64) {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	if !info.IsDir() {
		return info.Size()
	}
	names, _ := storage.Local.List(path)
	for _, name := range names {
		size += fileSize(filepath.Join(path, name))
	}
	return size
}

func remove(path string) error { return os.RemoveAll(path) }
