package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mapmm/mapmm/mapmm"
)

// report describes the job so far.
func (r *multiplication) report() mapmm.Report {
	r.mu.Lock()
	members, retries := r.members, r.scheduler.Retries()
	workers, kernels := map[string]mapmm.WorkerReport{}, map[string]bool{}
	for _, m := range members {
		workers[m.Name] = mapmm.WorkerReport{Name: m.Name, Tasks: m.tasks, BytesReceived: workers[m.Name].BytesReceived + m.received}
		kernels[m.status.Kernel] = true
	}
	var notes []string
	for _, name := range slices.Sorted(maps.Keys(r.candidates)) {
		if c := r.candidates[name]; !c.seated && c.lastLoss != nil && !errors.Is(c.lastLoss, errClosed) {
			notes = append(notes, fmt.Sprintf("the job went on without %s: %v", name, c.lastLoss))
		}
	}
	r.mu.Unlock()
	report := mapmm.Report{Kernel: strings.Join(slices.Sorted(maps.Keys(kernels)), ", "), Retries: retries, Notes: notes, DriverBytesSent: r.wire.Sent()}
	for _, name := range slices.Sorted(maps.Keys(workers)) {
		report.Workers = append(report.Workers, workers[name])
	}

	for _, o := range r.operands {
		r.note(&report, "the driver streamed %s for %d of %d workers: %s", o.info.Name, func(m *member) string {
			if !o.streamsTo(m) {
				return ""
			}
			return cmp.Or(o.sightOf(m).WhyNot, o.private, "the worker came too late to read it")
		})
	}
	return report
}

// noteOutput says why workers that were told of the output did not write to it.
func (r *multiplication) noteOutput(report *mapmm.Report) {
	r.note(report, "the driver wrote %s for %d of %d workers: %s", cmp.Or(r.briefing.OutputName, "the result"), func(m *member) string {
		output, _ := r.outputs.of(m).get(nil)
		if output.Reaches && r.unreadable {
			return "it cannot read the worker's files"
		}
		return output.WhyNot
	})
}

// note words a detour. why returns "" for a member that did not take it.
func (x *execution) note(report *mapmm.Report, format, subject string, why func(*member) string) {
	x.mu.Lock()
	members := x.members
	x.mu.Unlock()
	affected, reason := map[string]bool{}, ""
	for _, m := range members {
		if text := why(m); text != "" {
			affected[m.Name], reason = true, cmp.Or(reason, text)
		}
	}
	if text := fmt.Sprintf(format, subject, len(affected), len(report.Workers), reason); reason != "" && !slices.Contains(report.Notes, text) {
		report.Notes = append(report.Notes, text)
	}
}
