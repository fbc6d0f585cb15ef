package main

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/kernel"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/internal/storage"
)

const (
	// A thread takes a span of a file, and moves it a piece at a time through a buffer that stays in cache.
	spanBytes  = 2 << 20
	pieceBytes = 256 << 10
	rateTries  = 3
)

// rates is what the machine does in a second on all its cores.
type rates struct {
	Flops      map[blocks.Type]float64 `json:"flops"`
	ReadBytes  float64                 `json:"read_bytes"`
	WriteBytes float64                 `json:"write_bytes"`
}

// floor counts the smallest output that any contender wrote.
func (m *rates) floor(r row) float64 {
	var output int64
	for _, result := range r.Results {
		for _, s := range result.Checked {
			if output == 0 || s.OutputBytes < output {
				output = s.OutputBytes
			}
		}
	}
	return r.Flops/m.Flops[r.Workload.Type] + float64(r.InputBytes)/m.ReadBytes + float64(output)/m.WriteBytes
}

func measureRates(ctx context.Context, folder string, scale float64) (*rates, error) {
	m := &rates{Flops: map[blocks.Type]float64{}}
	// The file is about as large as the workloads' files, so it is cached as they are.
	file := probeFile{filepath.Join(folder, "rates"), int64(256*min(scale, 1))*spanBytes + spanBytes}
	for range rateTries {
		flops64, err64 := fmaPeak[float64](ctx)
		flops32, err32 := fmaPeak[float32](ctx)
		own, errOwn := file.rate(ctx, file.writeAsMapmm)
		errRemove := remove(file.path)
		plain, errPlain := file.rate(ctx, file.writePlainly)
		read, errRead := file.rate(ctx, file.read)
		reread, errReread := file.rate(ctx, file.read)
		if err := errors.Join(err64, err32, errOwn, errRemove, errPlain, errRead, errReread, remove(file.path)); err != nil {
			return nil, err
		}
		m.Flops[blocks.Float64] = max(m.Flops[blocks.Float64], flops64)
		m.Flops[blocks.Float32] = max(m.Flops[blocks.Float32], flops32)
		m.ReadBytes, m.WriteBytes = max(m.ReadBytes, read, reread), max(m.WriteBytes, own, plain)
	}
	return m, nil
}

// fmaPeak returns the flops a second of our kernel on blocks that stay in each core's cache.
func fmaPeak[T blocks.Float](ctx context.Context) (float64, error) {
	set, err := kernel.Best[T]()
	if err != nil {
		return 0, err
	}
	const m, k, period = 120, kernel.RunLength, 40 * time.Millisecond
	size := int(blocks.TypeOf[T]().Size())
	n := 768 / size // A whole number of tiles for every kernel.
	random := func(rows, cols int) kernel.Matrix[T] {
		block := blocks.NewDense[T](rows, cols)
		for i := range block.Data {
			block.Data[i] = T(rand.Float64())
		}
		return kernel.Matrix[T](block)
	}
	threads := runtime.GOMAXPROCS(0)
	each := make([]float64, threads)
	err = parallel.For(ctx, threads, int64(threads), func(_ context.Context, _ int, i int64) error {
		var packed memory.Buffer[T]
		packed.Map(set.PackedLen(k, n)) // A mapping starts on a cache line.
		defer packed.Free()
		a, c, b := random(m, k), random(m, n), set.Pack(packed.Take(set.PackedLen(k, n)), random(k, n))
		work := make([]T, kernel.WorkBytes/size)
		calls, start := 0, time.Now()
		for ; time.Since(start) < period; calls++ {
			set.Gemm(c, a, b, false, work)
		}
		each[i] = float64(calls) * float64(2*m*k*n) / time.Since(start).Seconds()
		return nil
	})
	return floats.Sum(each), err
}

// probeFile is the file on which reads and writes are timed.
type probeFile struct {
	path string
	size int64
}

func (f probeFile) rate(ctx context.Context, pass func(context.Context) error) (float64, error) {
	start := time.Now()
	err := pass(ctx)
	return float64(f.size) / time.Since(start).Seconds(), err
}

func (f probeFile) read(ctx context.Context) error {
	file, err := os.Open(f.path)
	if err != nil {
		return err
	}
	return errors.Join(f.move(ctx, file.ReadAt), file.Close())
}

func (f probeFile) writePlainly(ctx context.Context) error {
	file, err := os.Create(f.path)
	if err != nil {
		return err
	}
	return errors.Join(f.move(ctx, file.WriteAt), file.Sync(), file.Close())
}

func (f probeFile) writeAsMapmm(ctx context.Context) error {
	out, err := storage.CreateSized(f.path, f.size)
	if err != nil {
		return err
	}
	defer out.Abort()
	if err := f.move(ctx, out.WriteAt); err != nil {
		return err
	}
	return out.Commit(nil)
}

func (f probeFile) move(ctx context.Context, transfer func([]byte, int64) (int, error)) error {
	buffers := make([][]byte, runtime.GOMAXPROCS(0))
	return parallel.For(ctx, len(buffers), f.size/spanBytes, func(_ context.Context, thread int, span int64) error {
		if buffers[thread] == nil {
			buffers[thread] = bytes.Repeat([]byte{1}, pieceBytes)
		}
		for offset := span * spanBytes; offset < (span+1)*spanBytes; offset += pieceBytes {
			if _, err := transfer(buffers[thread], offset); err != nil {
				return err
			}
		}
		return nil
	})
}
