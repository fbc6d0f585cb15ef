package main

import (
	"context"
	"errors"
	"hash/maphash"
	"math"
	"os"
	"runtime/debug"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/mapmm"
)

const (
	gonumPeer = "gonum"
	// gonumFlops is the largest product that gonum is given: 2000³.
	gonumFlops = 16e9
	// leastBatch is how long a batch of calls must last to count as a round.
	leastBatch = 30 * time.Millisecond
)

// enterMemory enters the library, np.matmul on each BLAS, and gonum.
func (s *suite) enterMemory(in *inputs) ([]contender, error) {
	debug.FreeOSMemory() // The last workload's matrices would be released during this one.
	enter := enterGo[float64]
	if in.workload.Type == blocks.Float32 {
		enter = enterGo[float32]
	}
	library, gonum, err := enter(s.judge, in)
	if err != nil {
		return nil, err
	}
	if !s.wants(gonumPeer) {
		gonum.absent = errNotChosen
	}
	contenders := []contender{library}
	for _, p := range s.pythons {
		contenders = append(contenders, memoryContender(p, in))
	}
	return append(contenders, gonum), nil
}

func memoryContender(p *python, in *inputs) contender {
	return contender{
		name:    p.name,
		absent:  p.absent,
		prepare: func(r *result) error { return p.call(request{Op: "load", Case: in}, r) },
		round: func(context.Context) (got sample, err error) {
			err = p.call(request{Op: "time_memory", Case: in, Least: leastBatch.Seconds()}, &got.Seconds)
			return got, err
		},
	}
}

// product is a workload's dense matrices on Go's heap.
type product[T blocks.Float] struct {
	a, b, c blocks.Dense[T]
	judge   *python
	in      *inputs
	// passed holds the hashes of the results that the judge has found right.
	passed map[uint64]bool
	seed   maphash.Seed
}

func loadProduct[T blocks.Float](judge *python, in *inputs) (*product[T], error) {
	m, k, n := int(in.workload.Rows), int(in.workload.Inner), int(in.workload.Cols)
	p := &product[T]{
		b: blocks.NewDense[T](k, n), c: blocks.NewDense[T](m, n),
		judge: judge, in: in, passed: map[uint64]bool{}, seed: maphash.MakeSeed(),
	}
	if err := readCells(in.B, p.b.Data); err != nil || in.workload.A.Entries > 0 {
		return p, err
	}
	p.a = blocks.NewDense[T](m, k)
	return p, readCells(in.A, p.a.Data)
}

func enterGo[T blocks.Float](judge *python, in *inputs) (library, gonum contender, err error) {
	p, err := loadProduct[T](judge, in)
	gonum = contender{name: gonumPeer}
	switch p64, ok := any(p).(*product[float64]); {
	case !ok:
		gonum.absent = errors.New("its Mul has no float32")
	case in.flops > gonumFlops:
		gonum.absent = errors.New("it would take too long")
	default:
		view := func(d blocks.Dense[float64]) *mat.Dense { return mat.NewDense(d.Rows, d.Cols, d.Data) }
		a, b, c := view(p64.a), view(p64.b), view(p64.c)
		gonum.round = p.round(func(context.Context) error { c.Mul(a, b); return nil })
	}
	return contender{name: ours, round: p.round(p.multiply)}, gonum, err
}

// readCells reads the cells of a .npy file, which are its last bytes.
func readCells[T blocks.Float](path string, cells []T) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	bytes := memory.Bytes(cells)
	_, err = file.ReadAt(bytes, fileSize(path)-int64(len(bytes)))
	return errors.Join(err, file.Close())
}

func (p *product[T]) multiply(ctx context.Context) error {
	a, err := mem.Dense(p.a)
	if err != nil {
		return err
	}
	b, err := mem.Dense(p.b)
	if err != nil {
		return err
	}
	_, err = mapmm.Multiply(ctx, mapmm.From(a), mapmm.From(b), &mem.DenseResult[T]{Cells: p.c}, mapmm.Options{})
	return err
}

// round doubles a batch of calls until it lasts long enough, as time_memory in serve.py does.
func (p *product[T]) round(multiply func(context.Context) error) func(context.Context) (sample, error) {
	return func(ctx context.Context) (sample, error) {
		for calls := 1; ; calls *= 2 {
			// An earlier result must not pass for this one.
			for i := range p.c.Data {
				p.c.Data[i] = T(math.NaN())
			}
			start := time.Now()
			for range calls {
				if err := multiply(ctx); err != nil {
					return sample{}, err
				}
			}
			if elapsed := time.Since(start); elapsed >= leastBatch {
				return sample{Seconds: elapsed.Seconds() / float64(calls)}, p.check()
			}
		}
	}
}

// check hands the result to the judge, unless it has passed these very bits before.
func (p *product[T]) check() error {
	bytes := memory.Bytes(p.c.Data)
	hash := maphash.Bytes(p.seed, bytes)
	if p.passed[hash] {
		return nil
	}
	if err := os.WriteFile(p.in.C, bytes, 0o666); err != nil {
		return err
	}
	w := p.in.workload
	err := p.judge.call(request{Op: "check_raw", Case: p.in, Type: w.Type, Shape: []int64{w.Rows, w.Cols}}, nil)
	p.passed[hash] = err == nil
	return errors.Join(err, remove(p.in.C))
}
