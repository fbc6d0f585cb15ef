package cluster

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/mapmm/mapmm/cluster/internal/files"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/storage/s3"
	"github.com/mapmm/mapmm/partition"
)

// proof is that the worker has the files of an operand.
type proof struct {
	files      storage.FS
	descriptor string
}

func (s *seat) look(_ context.Context, request lookRequest, _ io.Writer) ([]sight, error) {
	sights := make([]sight, len(request.Files))
	for i, file := range request.Files {
		if file.Identity != "" {
			sights[i] = sightOf(s.lookAtServer(i, file))
		}
		if len(file.Manifest) == 0 {
			continue
		}
		_, err := s.proofs.of(i).get(func() (proof, error) {
			view, err := s.prove(file.Manifest, request.Nonce)
			return proof{view, file.Descriptor}, err
		})
		sights[i] = sightOf(err)
	}
	return sights, nil
}

func (s *seat) prove(m files.Manifest, nonce string) (storage.FS, error) {
	if !m.InS3() {
		return s.worker.roots.Prove(m, nonce)
	}
	defer s.worker.scratch.YieldToReadAhead()
	return files.ProveObjects(m, s3.NewFiles(s.ctx, s.worker.opts.Scratch))
}

func sightOf(err error) sight {
	if err == nil {
		return sight{Reaches: true}
	}
	return sight{WhyNot: err.Error(), Unproved: errors.Is(err, files.ErrUnproved)}
}

// open returns the source of an operand that the seat has seen.
func (s *seat) open(file int) (formats.Source, error) {
	return s.sources.of(file).get(func() (formats.Source, error) {
		proved, _ := s.proofs.of(file).get(nil)
		if proved.files == nil {
			return nil, errors.New("the worker does not have the operand's files")
		}
		source, err := all.Opener{Files: proved.files, Scratch: s.worker.opts.Scratch, IgniteNodes: strings.Join(s.worker.opts.IgniteNodes, ",")}.Open(s.ctx, proved.descriptor)
		// Shards hold the file's own values, which are scaled as they are assembled.
		if source, _ = formats.Unscaled(source); err == nil {
			s.first.atEnd(func() { _ = source.Close() })
			s.mu.Lock()
			defer s.mu.Unlock()
			s.opened = append(s.opened, source)
		}
		return source, err
	})
}

// verifyShards fails if a part that is read in place has changed.
func (s *seat) verifyShards() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, held := range s.shards {
		err = cmp.Or(err, held.verify())
	}
	return err
}

type heldShard struct {
	shard.Held
	reply loadReply
	// part is set if the shard is read in place from the worker's own disk.
	part *all.Part
}

func (h *heldShard) verify() error {
	if h.part == nil {
		return nil
	}
	return h.part.Source.Verify()
}

// free closes only what was read or is scratch, so no failure matters.
func (h *heldShard) free() {
	if _ = h.Close(); h.part != nil {
		_ = h.part.Close()
	}
}

// loading calls load on one thread, with that thread's share of the memory.
func (w *Worker) loading(ctx context.Context, load func(reblock.Resources) error) error {
	const least = 12 << 20
	res := reblock.Within(w.budget.Shares, 1, w.scratch, nil)
	at := max(1, min(int64(w.opts.Threads), res.Memory/least))
	res.Memory /= at
	room := &tenant{bytes: w.budget.Work / at}
	if err := w.admission.enter(ctx, room); err != nil {
		return err
	}
	defer w.admission.leave(room)
	return w.threads.run(ctx, func() error { return load(res) })
}

func (s *seat) load(ctx context.Context, request loadRequest, _ io.Writer) (loadReply, error) {
	var held *heldShard
	if err := s.worker.loading(ctx, func(res reblock.Resources) (err error) {
		switch {
		case request.Turn != nil:
			s.learn(request.Directory)
			held, err = s.loadTurned(ctx, *request.Turn, res)
		case request.Part.Name != "":
			held, err = s.worker.loadPart(ctx, request, res)
		default:
			held, err = s.loadSplits(ctx, request, res)
		}
		return err
	}); err != nil {
		return loadReply{}, err
	}
	held.reply.Outline = held.Outline()
	return s.keepShard(request.Shard, held).reply, nil
}

// keepShard returns the shard that has a number from now on. That is the first, which may be in use.
func (s *seat) keepShard(id int, held *heldShard) *heldShard {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shards[id] != nil {
		held.free()
	} else {
		s.shards[id], s.first.cleanups = held, append(s.first.cleanups, held.free)
	}
	return s.shards[id]
}

func (s *seat) loadSplits(ctx context.Context, request loadRequest, res reblock.Resources) (*heldShard, error) {
	source, err := s.open(request.File)
	if err != nil {
		return nil, err
	}
	held, tally, err := shard.LoadSplits(ctx, source, request.Splits, request.Form, res)
	return &heldShard{Held: held, reply: loadReply{Tally: tally}}, err
}

// splitSize is that of the splits of a part, which one thread scans in turn.
const splitSize = 16 << 20

func (w *Worker) loadPart(ctx context.Context, request loadRequest, res reblock.Resources) (*heldShard, error) {
	part, err := w.openPart(ctx, request.Folder, request.Part)
	if err != nil {
		return nil, err
	}
	held, source := &heldShard{part: part}, part.Source
	scanner, scanned := source.(formats.Scanner)
	if source == nil {
		err = errors.New("an empty part cannot be loaded")
	} else if scanned {
		var splits []partition.Split
		splits, err = scanner.Splits(ctx, splitSize)
		for i := range splits {
			splits[i].Survey = request.Survey
		}
		source = shard.AllSplits(scanner, splits)
	}
	if err == nil {
		held.Held, held.reply.Info, err = shard.Load(ctx, source, request.Form, res)
	}
	if err != nil {
		return nil, errors.Join(err, part.Close())
	}
	if err := held.verify(); err != nil {
		held.free()
		return nil, err
	}
	if scanned {
		held.part, _ = nil, part.Close()
	}
	return held, nil
}
