package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mapmm/mapmm/cluster/internal/schedule"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/formats/parts"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/partition"
)

// SpreadPrefix starts the descriptor of a folder of parts on the workers' own
// disks, such as "worker:/data/x?parts=64".
const SpreadPrefix = "worker:"

// IsSpread reports whether a descriptor is such a folder. A file that has the very name wins.
func IsSpread(descriptor string) bool {
	return strings.HasPrefix(descriptor, SpreadPrefix) && !storage.Exists(storage.Local, descriptor)
}

// spread is the source of such a folder. Only a Client can read it.
type spread struct {
	folder folder
	info   formats.Info
	// parts leaves out empty files.
	parts  []*part
	survey partition.Survey
}

type part struct {
	partFacts
	name string
	// copies has the file on each worker that holds it, by the worker's name.
	copies map[string]partFile
}

func (s *spread) Info() formats.Info { return s.info }

// Verify has nothing to do: each worker checks its parts as it reads them.
func (*spread) Verify() error { return nil }

func (*spread) Close() error { return nil }

func (s *spread) holds(worker string) bool {
	return s != nil && slices.ContainsFunc(s.parts, func(p *part) bool {
		_, holds := p.copies[worker]
		return holds
	})
}

// Open implements formats.Opener for a folder of parts on the workers' own disks.
func (c *Client) Open(ctx context.Context, descriptor string) (formats.Source, error) {
	name, opts, err := all.Parse(descriptor)
	if err != nil {
		return nil, err
	}
	path, isSpread := strings.CutPrefix(name, SpreadPrefix)
	count, countErr := opts.Count("parts")
	norm, normErr := opts.TakeNorm()
	switch _, ids := opts["id"]; {
	case countErr != nil || normErr != nil:
		return nil, fmt.Errorf("%s: %w", name, cmp.Or(countErr, normErr))
	case !isSpread || path == "" || count < 1:
		return nil, fmt.Errorf("%s must be given as 'worker:PATH?parts=N': only the count shows that no part is missing", name)
	case ids:
		return nil, fmt.Errorf("%s: ids cannot be carried from the workers' own disks; drop id=", name)
	}
	delete(opts, "parts")
	s := &spread{folder: folder{Path: path, Options: opts}}
	client := wire.NewClient(c.tls)
	defer client.Close()
	contacts, err := c.discover(ctx, client)
	if err != nil {
		return nil, err
	}
	if err := s.find(ctx, client, contacts, count); err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("cannot read %s: %w", name, err))
	}
	infos := make([]formats.Info, len(s.parts))
	for i, p := range s.parts {
		infos[i], s.survey = p.Info, s.survey.Join(p.Survey)
	}
	s.info, err = s.combine(name, infos)
	return formats.Normalize(s, norm), err
}

// find lists the parts on all workers that answer, and has them examined.
func (s *spread) find(ctx context.Context, client *wire.Client, contacts []contact, count int64) error {
	lists, failures := make([][]partFile, len(contacts)), make([]error, len(contacts))
	each(contacts, client, func(i int, peer wire.Peer) { lists[i], failures[i] = listCall.Call(ctx, peer, s.folder) })
	byName := map[string]*part{}
	for i, list := range lists {
		for _, file := range list {
			byName[file.Name] = cmp.Or(byName[file.Name], &part{name: file.Name, copies: map[string]partFile{}})
			byName[file.Name].copies[contacts[i].Name] = file
		}
	}
	names := slices.SortedFunc(maps.Keys(byName), parts.Compare)
	if found := int64(len(names)); found != count {
		return miscount(s.folder.Path, names, count, contacts, failures)
	}
	for _, name := range names {
		i := slices.IndexFunc(contacts, func(c contact) bool { return byName[name].copies[c.Name].Name != "" })
		reply, err := leadCall.Call(ctx, wire.Peer{Client: client, Address: contacts[i].dial}, leadRequest{s.folder, byName[name].copies[contacts[i].Name]})
		if err != nil {
			return fmt.Errorf("on %s: %w", contacts[i].Name, err)
		}
		if s.folder.Lead = reply.Lead; reply.HasRows {
			break
		}
	}

	facts := make([][]partFacts, len(contacts))
	each(contacts, client, func(i int, peer wire.Peer) {
		request := examineRequest{Folder: s.folder, Parts: lists[i]}
		for _, file := range lists[i] {
			request.Replicated = append(request.Replicated, len(byName[file.Name].copies) > 1)
		}
		if failures[i] = nil; len(lists[i]) > 0 {
			facts[i], failures[i] = examineCall.Call(ctx, peer, request)
		}
	})
	examinedBy := map[string]string{}
	for i, c := range contacts {
		if failures[i] != nil || len(facts[i]) != len(lists[i]) {
			return fmt.Errorf("on %s: %w", c.Name, cmp.Or(failures[i], errors.New("a reply is malformed")))
		}
		for j, file := range lists[i] {
			p := byName[file.Name]
			if other, known := examinedBy[p.name]; known && p.Checksum != facts[i][j].Checksum {
				return fmt.Errorf("the copies of %s on %s and on %s differ; remove the wrong one", p.name, other, c.Name)
			}
			p.partFacts, examinedBy[p.name] = facts[i][j], c.Name
		}
	}
	for _, name := range names {
		if p := byName[name]; !p.Empty {
			s.parts = append(s.parts, p)
		}
	}
	return s.checkColumns()
}

func miscount(path string, names []string, count int64, contacts []contact, failures []error) error {
	message := fmt.Sprintf("the %d workers have %d parts of it, and parts= says %d", len(contacts), len(names), count)
	if gap := parts.CheckNumbers(path, names); gap != nil {
		message += "; " + gap.Error()
	}
	if i := slices.IndexFunc(failures, func(err error) bool { return err != nil }); i >= 0 {
		message += fmt.Sprintf("; on %s: %v", contacts[i].Name, failures[i])
	}
	return errors.New(message)
}

func (s *spread) checkColumns() error {
	if len(s.parts) == 0 {
		return errors.New("all of its parts are empty")
	}
	named := slices.DeleteFunc(slices.Clone(s.parts), func(p *part) bool { return p.Columns == "" })
	for _, p := range named {
		if p.Columns != named[0].Columns {
			return fmt.Errorf("%s and %s do not have the same columns", named[0].name, p.name)
		}
	}
	return nil
}

// combine describes the whole as a local folder of these parts would.
func (s *spread) combine(name string, infos []formats.Info) (formats.Info, error) {
	whole, err := parts.Combine(name, infos)
	// Where an index base is in doubt, the largest index of any part decides.
	for _, info := range infos {
		whole.UnsureRows, whole.UnsureCols = max(whole.UnsureRows, info.UnsureRows), max(whole.UnsureCols, info.UnsureCols)
	}
	if declared := s.parts[0].FolderRows; err == nil && !whole.Indexed && declared != formats.Unknown && whole.Rows != formats.Unknown && whole.Rows != declared {
		err = fmt.Errorf("the parts of %s have %d rows, but %d are declared", name, whole.Rows, declared)
	}
	return whole, err
}

// loadParts has each part loaded by a worker that holds it.
func (o *operand) loadParts(progress func(done, total int64)) error {
	s := o.spread
	tasks := make([]schedule.Task, len(s.parts))
	for i, p := range s.parts {
		for _, file := range p.copies {
			tasks[i] = schedule.Task{Size: file.Size, Only: o.partClass(i)}
		}
	}
	first, replies, err := o.runLoads(tasks, func(i int, m *member) (loadRequest, error) {
		return loadRequest{Folder: s.folder, Part: s.parts[i].copies[m.Name], Survey: s.survey}, nil
	}, nil, progress)
	if err != nil {
		return err
	}
	var infos []formats.Info
	var row int64
	for i, reply := range replies {
		infos = append(infos, reply.Info)
		if o.place(first+i, reply.Outline, row); !reply.Info.Indexed {
			row += reply.Info.Rows
		}
	}
	o.layout.Info, err = s.combine(s.info.Name, infos)
	o.layout.Info.ColMajor = s.info.ColMajor
	return err
}
