package main

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/stat"
)

// report is all that a run measured.
type report struct {
	Setup  []fact  `json:"setup"`
	Seed   uint64  `json:"seed"`
	Scale  float64 `json:"scale"`
	Rounds int     `json:"rounds"`
	Rates  *rates  `json:"rates,omitempty"`
	Tables []table `json:"tables"`
}

type table struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	Rows  []row  `json:"rows"`
	// Means has one entry for each rival.
	Means []mean `json:"means,omitempty"`
}

type row struct {
	Workload   workload `json:"workload"`
	Flops      float64  `json:"flops"`
	InputBytes int64    `json:"input_bytes"`
	Floor      float64  `json:"floor_seconds,omitempty"`
	// Results has ours first.
	Results []result `json:"results"`
	// Ratios is each rival's time over ours, where both have one.
	Ratios map[string]float64 `json:"ratios,omitempty"`
}

// mean is the geometric mean of the ratios against one rival.
type mean struct {
	Rival     string  `json:"rival"`
	Ratio     float64 `json:"ratio,omitempty"`
	Workloads int     `json:"workloads"`
}

// add appends a row with its ratios, and brings the means up to date.
func (t *table) add(r row, rivals []rival) {
	r.Ratios = map[string]float64{}
	t.Rows, t.Means = append(t.Rows, r), nil
	for _, rival := range rivals {
		if our, their := r.Results[0].Seconds, fastest(r.Results, rival.peers).Seconds; our > 0 && their > 0 {
			r.Ratios[rival.name] = their / our
		}
		t.Means = append(t.Means, t.mean(rival.name))
	}
}

func (t *table) mean(rival string) mean {
	var ratios []float64
	for _, r := range t.Rows {
		if ratio, ok := r.Ratios[rival]; ok {
			ratios = append(ratios, ratio)
		}
	}
	if len(ratios) == 0 {
		return mean{Rival: rival}
	}
	return mean{rival, stat.GeometricMean(ratios, nil), len(ratios)}
}

// isWhole reports whether there are tables, and each row of one has the same contenders.
func (rep report) isWhole() bool {
	for _, t := range rep.Tables {
		for _, r := range t.Rows {
			if len(r.Results) == 0 || len(r.Results) != len(t.Rows[0].Results) {
				return false
			}
		}
	}
	return len(rep.Tables) > 0
}

// failures joins the errors of the runs that failed or gave a wrong result.
func (rep report) failures() (err error) {
	for _, t := range rep.Tables {
		for _, r := range t.Rows {
			for _, result := range r.Results {
				if result.Failure != "" {
					err = errors.Join(err, fmt.Errorf("%s/%s: %s: %s", t.Name, r.Workload.Name, result.Name, result.Failure))
				}
			}
		}
	}
	return err
}
