package spark

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster/internal/files"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/cluster/internal/units"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/internal/kernel"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/spill"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/storage/s3"
	"github.com/mapmm/mapmm/mapmm"
)

var errMalformed = errors.New("a message between the driver and a worker is malformed; run the same build of mapmm everywhere")

// Work runs the batch that the launcher writes to in, and writes its reply to out. It stops if in ends.
func Work(ctx context.Context, protocol string, in io.Reader, out io.Writer) error {
	if protocol != wire.Protocol {
		return fmt.Errorf("the worker speaks protocol %q and the driver %q; run the same version of mapmm everywhere", wire.Protocol, protocol)
	}
	lines := bufio.NewReader(in)
	stageLine, _ := lines.ReadString('\n')
	batchLine, _ := lines.ReadString('\n')
	s, stageErr := decode[stage](stageLine)
	b, batchErr := decode[batch](batchLine)
	if err := cmp.Or(stageErr, batchErr); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, lines)
		cancel()
	}()
	r, err := runBatch(ctx, s, b)
	if err != nil {
		return err
	}
	data, err := wire.Encode(r)
	if err == nil {
		_, err = fmt.Fprintln(out, base64.StdEncoding.EncodeToString(data))
	}
	return err
}

func decode[M any](line string) (message M, _ error) {
	data, err := base64.StdEncoding.DecodeString(line)
	if err != nil {
		return message, errMalformed
	}
	return wire.Decode[M](data)
}

// planMemory returns what is left of a worker's cap beside each thread's gathering of operands.
func planMemory(limit int64, threads int) int64 {
	return limit - 2*int64(threads)*(shard.SortBytes+units.ThreadBytes)
}

// worker is the state of one batch. The process ends with it, which frees all that it has opened.
type worker struct {
	stage
	shares   memory.Shares
	local    *spill.Store
	localDir string
	shared   *scratch
	// roots is all files, since the worker has the rights of the Spark task.
	roots files.Roots
	// sources has an entry for each operand, which is nil unless it is read from its files.
	sources []formats.Source
	reply   reply
}

func runBatch(ctx context.Context, s stage, b batch) (_ reply, err error) {
	operands := map[stageKind]int{loading: 1, turning: 1, multiplying: len(units.Sides)}[s.Kind]
	if operands == 0 || len(s.Operands) != operands || s.Threads < 1 || s.Threads > mostThreads(s.Memory) {
		return reply{}, errMalformed
	}
	w := &worker{stage: s, shares: memory.Divide(planMemory(s.Memory, s.Threads))}
	w.localDir, _, _ = strings.Cut(os.Getenv("SPARK_LOCAL_DIRS"), ",")
	w.local = spill.NewStore(w.localDir, w.shares.Scratch)
	w.reply.Host, _ = os.Hostname()
	if w.roots, err = files.OpenRoots([]string{"/"}); err != nil {
		return reply{}, err
	}
	defer w.roots.Close()
	if storage.IsS3(s.Scratch) {
		if err := files.CheckEndpoint(s.OnAmazon); err != nil {
			return reply{}, fmt.Errorf("cannot use %s: %w; set spark.executorEnv.AWS_ENDPOINT_URL", storage.Dir(s.Scratch), err)
		}
		memory.WantReadAhead()
	}
	if w.shared, err = openScratch(ctx, s.Scratch, w.local, w.localDir); err != nil {
		return reply{}, err
	}
	if err := w.openSources(ctx); err != nil || w.reply.Unseen != nil {
		return w.reply, err
	}
	if w.local.YieldToReadAhead(); s.Kind == multiplying {
		err = w.multiply(ctx, b.Units)
	} else {
		err = w.makeShard(ctx, b)
	}
	for _, source := range w.sources {
		if source != nil {
			err = cmp.Or(source.Verify(), err)
		}
	}
	w.reply.Received = w.shared.read.Load()
	return w.reply, err
}

func (w *worker) openSources(ctx context.Context) error {
	w.sources = make([]formats.Source, len(w.Operands))
	for i, r := range w.Operands {
		if len(r.Manifest) == 0 {
			continue
		}
		view, err := w.prove(ctx, r.Manifest)
		if err != nil {
			w.reply.Unseen = append(w.reply.Unseen, unseen{i, err.Error(), errors.Is(err, files.ErrUnproved)})
			continue
		}
		source, err := all.Opener{Files: view, Scratch: w.localDir}.Open(ctx, r.Descriptor)
		if err != nil {
			return err
		}
		// Its rows are scaled as they are assembled.
		w.sources[i], _ = formats.Unscaled(source)
	}
	return nil
}

func (w *worker) prove(ctx context.Context, m files.Manifest) (storage.FS, error) {
	if m.InS3() {
		return files.ProveObjects(m, s3.NewFiles(ctx, w.localDir))
	}
	return w.roots.Prove(m, w.Nonce)
}

// operands returns those of the stage, as tasks read them.
func (w *worker) operands(ctx context.Context) (made []shard.Operand, _ error) {
	sorting := make(chan struct{}, w.Threads)
	for i, r := range w.Operands {
		locate, _ := w.shared.shardsOf(r)
		operand, err := assemble(ctx, r.Layout, w.sources[i], shard.Means{Locate: locate, Scratch: w.local, Sorting: func() chan struct{} { return sorting }})
		if err != nil {
			return nil, err
		}
		made = append(made, operand)
	}
	return made, nil
}

// assemble returns an operand that is read in place from source or, if that is nil, from shards.
func assemble(ctx context.Context, l shard.Layout, source formats.Source, means shard.Means) (shard.Operand, error) {
	direct, fromShards := shard.Direct[float64], shard.Assemble[float64]
	if l.Type == blocks.Float32 {
		direct, fromShards = shard.Direct[float32], shard.Assemble[float32]
	}
	if source != nil {
		return direct(ctx, l, source, means)
	}
	return fromShards(ctx, l, means)
}

// makeShard does a batch of loading or of turning.
func (w *worker) makeShard(ctx context.Context, b batch) (err error) {
	var made yield
	var held shard.Held
	layout, res := w.Operands[0].Layout, reblock.Within(w.shares, w.Threads, w.local, nil)
	switch {
	case w.Kind == turning:
		var from []shard.Operand
		if from, err = w.operands(ctx); err == nil {
			held, err = shard.Turn(ctx, from[0], layout, b.Rows, res)
		}
	case w.sources[0] != nil:
		held, made.Tally, err = shard.LoadSplits(ctx, w.sources[0], b.Splits, layout.Form, res)
	default:
		err = errMalformed
	}
	if err == nil {
		made.Shards, err = w.shared.storeShard(ctx, held, held.Outline())
	}
	w.reply.Yields = []yield{made}
	return err
}

func (w *worker) multiply(ctx context.Context, orders []order) error {
	job, runner, err := w.openJob(ctx)
	if err != nil {
		return err
	}
	var grid mapmm.Output
	file := w.joinOutput()
	if file != nil {
		var closeGrid func()
		grid, closeGrid = job.JoinGrid(file)
		defer closeGrid()
	}
	chunks := w.joinChunks(ctx, job)
	var result shard.Result
	if w.Hold {
		result = shard.NewResult(job.Plan.Header(), w.local)
	}
	w.reply.Yields = make([]yield, len(orders))
	err = parallel.For(ctx, job.Plan.Threads, len(orders), func(ctx context.Context, _, i int) (err error) {
		o, made := orders[i], &w.reply.Yields[i]
		compute := func(out mapmm.Output) error {
			sum := mapmm.NewSum(job.Plan.Job, w.local, out)
			defer sum.Close()
			if err := cmp.Or(job.Run(ctx, runner, o.Tasks, sum), w.shared.addSums(ctx, job.Plan.Job, o.Sums, sum)); err != nil {
				return err
			}
			return sum.Flush(ctx)
		}
		if !o.Keep && chunks != nil {
			compute = chunks.Before(ctx, compute)
		}
		switch {
		case !o.Keep && grid != nil:
			err = compute(grid)
		case !o.Keep && result != nil:
			made.Shards, err = w.hold(ctx, result, compute)
		default:
			made.Result, err = w.shared.write(ctx, func(out io.Writer) error { return units.Write(job.Plan.Job, out, compute) })
		}
		return err
	})
	if err == nil && file != nil {
		err = file.Flush()
	}
	return err
}

func (w *worker) openJob(ctx context.Context) (*units.Job, mapmm.Runner, error) {
	job, err := units.NewJob(w.Blueprint)
	if err != nil {
		return nil, nil, err
	}
	kernels, err := kernel.Best[float64]()
	if err != nil {
		return nil, nil, err
	}
	w.reply.Kernel = kernels.Name()
	operands, err := w.operands(ctx)
	for side, operand := range operands {
		err = cmp.Or(err, job.SetOperand(side, operand, w.Operands[side].Layout))
	}
	if err != nil {
		return nil, nil, err
	}
	runner, err := job.OpenRunner(ctx, w.local)
	return job, runner, err
}

// joinOutput relies on the name of the driver's file, which nobody could have guessed. It returns nil if there is none here.
func (w *worker) joinOutput() *storage.Output {
	if w.Output == "" {
		return nil
	}
	file, err := w.roots.OpenTemp(w.Output, 0)
	if err != nil {
		w.reply.NoOutput = err.Error()
		return nil
	}
	return storage.Join(file, w.OutputName)
}

func (w *worker) joinChunks(ctx context.Context, job *units.Job) *units.Chunks {
	if w.Chunks == nil {
		return nil
	}
	chunks, err := job.JoinChunks(ctx, *w.Chunks, w.roots, w.local)
	if err != nil {
		w.reply.NoOutput = err.Error()
	}
	return chunks
}

func (w *worker) hold(ctx context.Context, result shard.Result, compute func(mapmm.Output) error) ([]storedShard, error) {
	held, outlines, err := units.Collect(result, compute)
	if err != nil {
		return nil, err
	}
	defer held.Close() //nolint:errcheck // It is only scratch.
	return w.shared.storeShard(ctx, held, outlines...)
}
