package spark

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mapmm/mapmm/cluster/internal/files"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/storage/s3"
	"github.com/mapmm/mapmm/mapmm"
)

const (
	// defaultMemory is a worker's cap for each of its threads, unless the driver's is lower.
	defaultMemory = 1 << 30
	// A Spark task costs tens of milliseconds, and packs the broadcast anew. So a slot gets
	// more than one batch only if each then has waveWork flops, about a second, for each thread.
	waveWork, mostWaves = 40e9, 4
	// batchBytes bounds what a loss costs.
	batchBytes  = 2 << 30
	mostBatches = 1 << 13
)

// execution is the driver's side of one job. Only its caller uses it.
type execution struct {
	client  *Client
	product mapmm.Product
	// life is the context that the job started with.
	life    context.Context
	scratch *scratch
	nonces  *files.Nonces
	closed  bool
	// slots is the tasks that Spark runs at a time, each with so many threads and so much memory.
	slots, threads int
	memory         int64
	// stragglers says that attempts whose replies do not count may still be running.
	stragglers bool

	// matrices has all that are in use. Those of the current product are sides, and their forms operands.
	matrices []*matrix
	sides    [2]*matrix
	operands [2]*operand

	hosts   map[string]mapmm.WorkerReport
	kernels map[string]bool
	retries int64
	notes   []string
}

// Start implements mapmm.Executor. It returns once the application has an executor.
func (c *Client) Start(ctx context.Context, product mapmm.Product) (mapmm.Execution, error) {
	shared, err := newScratch(ctx, c.opts.Scratch, product.Scratch, product.ScratchDir)
	if err != nil {
		return nil, err
	}
	x := &execution{
		client: c, product: product, life: ctx, scratch: shared, nonces: files.NewNonces(),
		hosts: map[string]mapmm.WorkerReport{}, kernels: map[string]bool{},
	}
	found, err := c.call(ctx, request{}, func(event) error { return errMalformed })
	if err == nil {
		err = x.adopt(found)
	}
	if err == nil {
		err = x.Next(product.A, product.B)
	}
	if err != nil {
		x.Close()
		return nil, err
	}
	return x, nil
}

func (x *execution) adopt(found resources) error {
	cpus := max(1, found.Threads)
	x.slots, x.stragglers = min(max(1, found.Cores/cpus), mostBatches), found.Speculates
	if x.memory = min(x.product.Memory, int64(cpus)*defaultMemory); found.Memory != "" {
		bytes, err := humanize.ParseBytes(found.Memory)
		if x.memory = int64(bytes); err != nil || x.memory < mapmm.MinMemory || strings.Contains(found.Memory, ",") {
			return fmt.Errorf("spark.mapmm.memory is %q, and must be a size of at least 128MiB", found.Memory)
		}
	}
	x.threads = min(cpus, mostThreads(x.memory))
	return nil
}

func mostThreads(memory int64) int { return int(memory / mapmm.MinMemory) }

// Capacity implements mapmm.Execution.
func (x *execution) Capacity() mapmm.Capacity {
	return mapmm.Capacity{Workers: x.slots, Threads: x.threads, Memory: planMemory(x.memory, x.threads)}
}

func (x *execution) cores() int64 { return int64(x.slots) * int64(x.threads) }

// batchesFor returns the batches, in whole waves, for so many flops on so many bytes.
func (x *execution) batchesFor(work float64, bytes int64) int64 {
	slots := int64(x.slots)
	waves := max(1, min(saturate.Int(work/waveWork)/x.cores(), mostWaves), saturate.CeilDiv(bytes/batchBytes, slots))
	return min(waves, mostBatches/slots) * slots
}

// run runs batches as one Spark stage on some operands, and gives take the yields of each as they come.
// It returns the batches that could not be done for want of an operand's files, once it has seen to that.
func (x *execution) run(ctx context.Context, title string, s stage, from []*operand, batches map[int]batch, take func(int, []yield)) (left map[int]batch, err error) {
	s.Scratch, s.Nonce, s.Threads, s.Memory = x.scratch.path, x.nonces.Name, x.threads, x.memory
	s.OnAmazon = storage.IsS3(s.Scratch) && s3.IsAmazon()
	r, numbers := request{Title: title, Argument: "--" + BatchFlag + "=" + wire.Protocol}, slices.Sorted(maps.Keys(batches))
	r.Stage, err = wire.Encode(s)
	for _, i := range numbers {
		data, encodeErr := wire.Encode(batches[i])
		r.Batches, err = append(r.Batches, data), cmp.Or(err, encodeErr)
	}
	if err != nil {
		return nil, err
	}
	left, answered, lacking := maps.Clone(batches), map[int]bool{}, map[*matrix]unseen{}
	_, err = x.client.call(ctx, r, func(e event) error {
		got, err := decode[reply](e.Reply)
		if err != nil || e.Batch < 0 || e.Batch >= len(numbers) {
			return errMalformed
		}
		if answered[e.Batch] {
			return nil
		}
		answered[e.Batch], x.retries, x.stragglers = true, x.retries+int64(e.Attempt), x.stragglers || e.Attempt > 0
		for _, u := range got.Unseen {
			if u.Operand < 0 || u.Operand >= len(from) || len(s.Operands[u.Operand].Manifest) == 0 {
				return errMalformed
			}
			lacking[from[u.Operand].matrix] = u
		}
		if i := numbers[e.Batch]; got.Unseen == nil {
			if len(got.Yields) != max(1, len(batches[i].Units)) {
				return errMalformed
			}
			x.record(s, batches[i], got)
			delete(left, i)
			take(i, got.Yields)
		}
		return nil
	})
	if err == nil && len(answered) < len(numbers) {
		err = fmt.Errorf("only %d of the %d tasks of a Spark stage replied", len(answered), len(numbers))
	}
	if err != nil {
		return nil, err
	}
	for mx, u := range lacking {
		mx.mend(u)
	}
	return left, nil
}

func (x *execution) record(s stage, b batch, got reply) {
	host := x.hosts[got.Host]
	host.Name, host.BytesReceived = got.Host, host.BytesReceived+got.Received
	for _, o := range b.Units {
		host.Tasks, x.kernels[got.Kernel] = host.Tasks+o.Tasks.Len(), true
	}
	if x.hosts[got.Host] = host; got.NoOutput != "" {
		x.note("the driver wrote %s for executors that cannot: %s", s.OutputName, got.NoOutput)
	}
}

func (x *execution) note(format, subject, why string) {
	if text := fmt.Sprintf(format, subject, why); !slices.Contains(x.notes, text) {
		x.notes = append(x.notes, text)
	}
}

func (x *execution) report() mapmm.Report {
	report := mapmm.Report{
		Kernel: strings.Join(slices.Sorted(maps.Keys(x.kernels)), ", "), Retries: x.retries,
		DriverBytesSent: x.scratch.written.Load(), Notes: slices.Clone(x.notes),
	}
	for _, name := range slices.Sorted(maps.Keys(x.hosts)) {
		report.Workers = append(report.Workers, x.hosts[name])
	}
	return report
}

// explain replaces an error by its cause if that is an input that has changed.
func (x *execution) explain(err error) error {
	for _, mx := range x.matrices {
		err = cmp.Or(mx.Source().Verify(), err)
	}
	return err
}

// Close implements mapmm.Execution.
func (x *execution) Close() {
	if x.closed {
		return
	}
	x.closed = true
	for _, mx := range x.matrices {
		mx.free()
	}
	x.nonces.Remove()
	if x.scratch.remove(); x.stragglers {
		x.client.sweepLater(x.scratch)
	}
}
