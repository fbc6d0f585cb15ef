package cluster

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/mapmm/mapmm/cluster/internal/files"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/partition"
)

// seenFile is an operand whose files the worker may have too.
type seenFile struct {
	proved lazy[proof]
	source lazy[formats.Source]
}

type proof struct {
	files      storage.FS
	descriptor string
}

func (s *seat) look(_ context.Context, request lookRequest, _ io.Writer) (sights [2]sight, _ error) {
	for side, manifest := range request.Manifests {
		if len(manifest) == 0 {
			continue
		}
		_, err := s.files[side].proved.get(func() (proof, error) {
			view, err := s.worker.roots.Prove(manifest, request.Nonce)
			return proof{view, request.Descriptors[side]}, err
		})
		sights[side] = sightOf(err)
	}
	return sights, nil
}

func sightOf(err error) sight {
	if err == nil {
		return sight{Reaches: true}
	}
	return sight{WhyNot: err.Error(), Unproved: errors.Is(err, files.ErrUnproved)}
}

// open returns the source of an operand that the seat has seen.
func (s *seat) open(side int) (formats.Source, error) {
	if side < 0 || side >= len(s.files) {
		return nil, errors.New("there is no such operand")
	}
	return s.files[side].source.get(func() (formats.Source, error) {
		proved, _ := s.files[side].proved.get(nil)
		if proved.files == nil {
			return nil, errors.New("the worker does not have the operand's files")
		}
		source, err := all.Opener{Files: proved.files, Scratch: s.worker.opts.Scratch}.Open(s.ctx, proved.descriptor)
		// Shards hold the file's own values, and the runner scales them.
		if source, _ = formats.Unscaled(source); err == nil {
			s.first.atEnd(func() { _ = source.Close() })
		}
		return source, err
	})
}

// verify fails if any of some operands, or a part that is read in place, has changed.
func (s *seat) verify(seen []seenFile) (err error) {
	for side := range seen {
		if source, _ := seen[side].source.get(nil); source != nil {
			err = cmp.Or(err, source.Verify())
		}
	}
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
		if request.Part.Name != "" {
			held, err = s.worker.loadPart(ctx, request, res)
		} else {
			held, err = s.loadSplits(ctx, request, res)
		}
		return err
	}); err != nil {
		return loadReply{}, err
	}
	held.reply.Outline = held.Outline()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shards[request.Shard] != nil {
		held.free() // The first one may be in use.
	} else {
		s.shards[request.Shard], s.first.cleanups = held, append(s.first.cleanups, held.free)
	}
	return s.shards[request.Shard].reply, nil
}

func (s *seat) loadSplits(ctx context.Context, request loadRequest, res reblock.Resources) (*heldShard, error) {
	source, err := s.open(request.Side)
	if err != nil {
		return nil, err
	}
	scanner, err := reblock.AsScanner(source)
	if err != nil {
		return nil, err
	}
	share := shard.SomeSplits(scanner, request.Splits)
	held, _, err := shard.Load(ctx, share, request.Form, res)
	if err != nil {
		return nil, cmp.Or(source.Verify(), err)
	}
	return &heldShard{Held: held, reply: loadReply{Tally: share.Tally()}}, nil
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
