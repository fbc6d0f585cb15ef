package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"runtime"
	"strings"
	"sync"

	"github.com/mapmm/mapmm/broadcast"
	"github.com/mapmm/mapmm/cluster/internal/files"
	"github.com/mapmm/mapmm/cluster/internal/gossip"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/internal/kernel"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/spill"
	"github.com/mapmm/mapmm/mapmm"
)

// WorkerOptions are the settings of a worker. Only Key has no default.
type WorkerOptions struct {
	Key Key
	// Listen is the one address of the worker. The default is DefaultAddress.
	Listen string
	// Advertise is where others reach it. The default is Listen or, if that is all
	// interfaces, the machine's private address.
	Advertise string
	// Join lists addresses of other workers. A name may stand for several.
	Join []string
	// Threads, Memory and Scratch are as in mapmm.Options, for all jobs together.
	Threads int
	Memory  int64
	Scratch string
	// DataDirs are the only folders that it reads and writes under. The default is the working folder.
	DataDirs []string
	// IgniteNodes are the only ones that it connects to, and so gives its credentials. Each is host:port, in lower case.
	IgniteNodes []string
	// Zone is shared by workers that are close to each other.
	Zone string
	// Log gets what happens. The default is slog's.
	Log *slog.Logger
}

// Worker is a daemon that runs the tasks of any driver that has the key.
type Worker struct {
	opts     WorkerOptions
	identity WorkerStatus
	roots    files.Roots

	listener net.Listener
	server   *wire.Server
	client   *wire.Client
	members  *gossip.List

	budget           budget
	scratch          *spill.Store
	shelf            *broadcast.Shelf
	admission        *admission
	threads, senders slots
	// loadSorts never makes a load wait.
	loadSorts slots

	mu       sync.Mutex
	seats    map[string]*seat
	draining bool
	seated   sync.WaitGroup
}

// NewWorker returns a worker that listens. It must be run.
func NewWorker(opts WorkerOptions) (_ *Worker, err error) {
	if err := (mapmm.Options{Threads: opts.Threads, Memory: opts.Memory}).Validate(); err != nil {
		return nil, err
	}
	opts.Threads, opts.Log = cmp.Or(opts.Threads, runtime.GOMAXPROCS(0)), cmp.Or(opts.Log, slog.Default())
	opts.Memory = cmp.Or(opts.Memory, max(mapmm.MinMemory, memory.Machine()/2))
	if len(opts.DataDirs) == 0 {
		opts.DataDirs = []string{"."}
	}
	kernels, err := kernel.Best[float64]()
	if err != nil {
		return nil, err
	}
	b := divide(opts.Memory)
	w := &Worker{
		opts: opts, identity: WorkerStatus{Zone: opts.Zone, Kernel: kernels.Name(), Threads: opts.Threads, Memory: opts.Memory},
		budget: b, scratch: spill.NewStore(opts.Scratch, b.Scratch/2), shelf: broadcast.NewShelf(b.Scratch / 2),
		admission: newAdmission(b.Work), threads: make(slots, opts.Threads), senders: make(slots, b.senders), loadSorts: make(slots, opts.Threads),
		server: wire.NewServer(opts.Log), seats: map[string]*seat{},
	}
	if w.roots, err = files.OpenRoots(opts.DataDirs); err != nil {
		return nil, err
	}
	if err := w.listen(); err != nil {
		w.roots.Close()
		return nil, err
	}
	return w, nil
}

func (w *Worker) listen() error {
	settings, err := w.opts.Key.tls()
	if err != nil {
		return err
	}
	gossipKey, err := wire.Derive(w.opts.Key.secret(), "gossip")
	if err != nil {
		return err
	}
	plain, err := net.Listen("tcp", cmp.Or(w.opts.Listen, DefaultAddress))
	if err != nil {
		return fmt.Errorf("cannot %w", err)
	}
	var address netip.AddrPort
	if address, err = advertised(plain.Addr().(*net.TCPAddr).AddrPort(), w.opts.Advertise); err == nil {
		// A process that restarts must not be taken for the one before it.
		host, _ := os.Hostname()
		w.identity.Name = fmt.Sprintf("%s-%d-%s", cmp.Or(host, "worker"), address.Port(), strings.ToLower(rand.Text()[:6]))
		w.identity.Address, w.listener, w.client = address.String(), tls.NewListener(plain, settings), wire.NewClient(settings)
		w.members, err = gossip.Start(w.identity.Name, address, gossipKey, w.server, w.client, w.opts.Log)
	}
	if err != nil {
		_ = plain.Close()
	}
	return err
}

// Status returns what the worker says of itself.
func (w *Worker) Status() WorkerStatus {
	w.mu.Lock()
	defer w.mu.Unlock()
	status := w.identity
	status.Jobs, status.Draining = len(w.seats), w.draining
	return status
}

// Run serves until ctx ends, and then drains: it takes no more work, finishes
// what it has, and leaves the cluster.
func (w *Worker) Run(ctx context.Context) error {
	w.route()
	var background sync.WaitGroup
	ctx, stop := context.WithCancel(ctx)
	var stopped error
	background.Go(func() {
		if err := w.server.Serve(w.listener); ctx.Err() == nil {
			stopped = err
		}
		stop()
	})
	background.Go(func() { w.members.KeepJoining(ctx, w.opts.Join) })
	w.opts.Log.Info("listening", "address", w.identity.Address, "name", w.identity.Name, "threads", w.opts.Threads,
		"memory_bytes", w.opts.Memory, "kernel", w.identity.Kernel, "data_dirs", w.opts.DataDirs, "zone", w.opts.Zone)

	<-ctx.Done()
	w.mu.Lock()
	w.draining = true
	w.opts.Log.Info("draining", "jobs", len(w.seats))
	w.mu.Unlock()
	w.seated.Wait()
	w.members.Leave()
	w.server.Close()
	background.Wait()
	w.client.Close()
	w.shelf.Clear()
	w.roots.Close()
	w.opts.Log.Info("stopped")
	return stopped
}

func (w *Worker) route() {
	statusCall.Handle(w.server, func(_ context.Context, request statusRequest) (reply statusReply, _ error) {
		if reply.Status = w.Status(); request.WithMembers {
			reply.Members = w.members.Members()
		}
		return reply, nil
	})
	listCall.Handle(w.server, w.listParts)
	leadCall.Handle(w.server, w.leadOf)
	examineCall.Handle(w.server, w.examineParts)
	attachCall.Handle(w.server, w.attach)
	closeCall.Handle(w.server, w.closeSeat)
	tunnelCall.Handle(w.server, w.offerTunnel)
	onSeat(w, beatCall, (*seat).beat)
	onSeat(w, lookCall, (*seat).look)
	onSeat(w, layCall, (*seat).lay)
	onSeat(w, loadCall, (*seat).load)
	onStep(w, briefCall, (*step).brief)
	onStep(w, runCall, (*step).run)
	onSeat(w, shardCall, (*seat).sendShard)
	onStep(w, pieceCall, (*step).sendPiece)
	onStep(w, sumsCall, (*step).sendSums)
}
