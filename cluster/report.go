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

	if r.product.Repeats {
		return report
	}

	// note words a detour. why returns "" for a member that did not take it.
	note := func(format, subject string, why func(*member) string) {
		affected, reason := map[string]bool{}, ""
		for _, m := range members {
			if text := why(m); text != "" {
				affected[m.Name], reason = true, cmp.Or(reason, text)
			}
		}
		if text := fmt.Sprintf(format, subject, len(affected), len(workers), reason); reason != "" && !slices.Contains(report.Notes, text) {
			report.Notes = append(report.Notes, text)
		}
	}
	for side, o := range r.operands {
		note("the driver streamed %s for %d of %d workers: %s", o.info.Name, func(m *member) string {
			if !o.streamsTo(m) {
				return ""
			}
			return cmp.Or(m.sights[side].WhyNot, o.private, "the worker came too late to read it")
		})
	}
	note("the driver wrote %s for %d of %d workers: %s", cmp.Or(r.briefing.OutputName, "the result"), func(m *member) string {
		output, _ := r.outputOf(m).get(nil)
		if output.Reaches && r.unreadable {
			return "it cannot read the worker's files"
		}
		return output.WhyNot
	})
	return report
}
