package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/mapmm/mapmm/blocks"
)

func (rep report) markdown() string {
	var text strings.Builder
	text.WriteString("## Setup\n\n")
	for _, f := range rep.Setup {
		fmt.Fprintf(&text, "- %s: %s\n", f.Name, f.Value)
	}
	if m := rep.Rates; m != nil {
		fmt.Fprintf(&text, "- Floors: %.0f GFLOP/s in float64 and %.0f in float32 (mapmm's kernel on blocks in cache), reads at %.1f GB/s, writes at %.1f GB/s\n",
			m.Flops[blocks.Float64]/1e9, m.Flops[blocks.Float32]/1e9, m.ReadBytes/1e9, m.WriteBytes/1e9)
	}
	fmt.Fprintf(&text, "\nSeconds, best of %d, at scale %g with seed %d. Every round's result was checked.\n", rep.Rounds, rep.Scale, rep.Seed)
	text.WriteString("A ratio is the peer's time over ours: above 1, mapmm is faster.\n")
	for _, t := range rep.Tables {
		if len(t.Rows) > 0 {
			fmt.Fprintf(&text, "\n## %s\n\n%s", t.Title, t.markdown())
		}
	}
	return text.String()
}

// column is left out of a table if all its cells are empty.
type column struct {
	heading string
	cell    func(row) string
	footer  string
}

func (t table) columns() []column {
	columns := []column{
		{heading: "Workload", cell: func(r row) string { return r.Workload.Name }, footer: "**Geometric mean**"},
		{heading: "m × k × n", cell: func(r row) string { return r.Workload.shape() }},
	}
	for i, result := range t.Rows[0].Results {
		columns = append(columns, column{heading: result.Name, cell: func(r row) string { return r.Results[i].text() }})
	}
	for _, m := range t.Means {
		if m.Workloads == 0 {
			continue
		}
		footer := "**" + ratioText(m.Ratio) + "**"
		if m.Workloads < len(t.Rows) {
			footer += fmt.Sprintf(" (%d of %d)", m.Workloads, len(t.Rows))
		}
		columns = append(columns, column{"Ratio to " + m.Rival, func(r row) string { return ratioText(r.Ratios[m.Rival]) }, footer})
	}
	return append(columns,
		column{heading: "Floor", cell: func(r row) string { return figure(r.Floor) }},
		column{heading: "mapmm ÷ floor", cell: func(r row) string {
			if r.Floor == 0 {
				return ""
			}
			return ratioText(r.Results[0].Seconds / r.Floor)
		}},
		column{heading: "mapmm's peak memory", cell: func(r row) string {
			if peak := r.Results[0].peakBytes(); peak > 0 {
				return humanize.IBytes(uint64(peak))
			}
			return ""
		}},
		column{heading: "mapmm's flags", cell: func(r row) string { return r.Results[0].Variant }},
		column{heading: "Best peer's variant", cell: func(r row) string {
			var peers []string
			for _, result := range r.Results[1:] {
				if result.Variant != "" {
					peers = append(peers, result.Name)
				}
			}
			return fastest(r.Results, peers).Variant
		}},
	)
}

func (t table) markdown() string {
	columns := slices.DeleteFunc(t.columns(), func(c column) bool {
		return !slices.ContainsFunc(t.Rows, func(r row) bool { return c.cell(r) != "" })
	})
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	line := func(cell func(column) string) {
		var cells []string
		for _, c := range columns {
			cells = append(cells, cell(c))
		}
		_, _ = fmt.Fprintf(aligned, "| %s\t|\n", strings.Join(cells, "\t| ")) // A Builder cannot fail.
	}
	line(func(c column) string { return c.heading })
	line(func(column) string { return "---" })
	for _, r := range t.Rows {
		line(func(c column) string { return c.cell(r) })
	}
	if len(t.Means) > 0 && len(t.Rows) > 1 {
		line(func(c column) string { return c.footer })
	}
	_ = aligned.Flush()
	return text.String()
}

func (r result) text() string {
	switch {
	case r.Failure != "":
		return "FAILED"
	case r.NotRun != "":
		return "not run"
	}
	return figure(r.Seconds)
}

// summary is a row in one line, for the log.
func (r row) summary() string {
	var parts []string
	for _, result := range r.Results {
		parts = append(parts, result.Name+" "+result.text())
	}
	return strings.Join(parts, ", ")
}

// figure gives three digits with no exponent, and nothing for 0.
func figure(x float64) string {
	if x == 0 {
		return ""
	}
	return fmt.Sprintf("%.*f", max(0, 2-int(math.Floor(math.Log10(x)))), x)
}

func ratioText(x float64) string {
	if x == 0 {
		return "–"
	}
	return fmt.Sprintf("%.2f×", x)
}
