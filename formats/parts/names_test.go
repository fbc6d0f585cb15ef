package parts

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNaturalOrder(t *testing.T) {
	names := []string{"", "0-m-00009", "0-m-00010", "a", "a-1", "a01", "a1", "a01b", "a1c", "a2", "a10", "a99999999999999999999998", "a99999999999999999999999", "ab", "b"}
	for i, a := range names {
		for j, b := range names {
			assert.Equal(t, cmp.Compare(i, j), Compare(a, b), "%q and %q", a, b)
		}
	}
}

func TestGapsInNumbers(t *testing.T) {
	for names, want := range map[string]string{
		"part-00000 part-00001":                                  "",
		"part-1.csv part-2.csv":                                  "",
		"part-00000-a1-c000.csv part-00000-b2-c000.csv":          "",
		"2019.csv 2021.csv":                                      "",
		"rows_0.npy rows_1000.npy":                               "",
		"department-3.csv department-7.csv":                      "",
		"x-00001-of-00002.npy x-00002-of-00002.npy":              "",
		"part-00000 part-00002":                                  "part 1",
		"part-00001 part-00002":                                  "part 0",
		"part-r-00000.gz part-r-00001.gz part-r-00003.gz":        "part 2",
		"0-m-00000 0-m-00002":                                    "part 1",
		"part.0.parquet part.2.parquet":                          "part 1",
		"emb_shard_2.npy emb_shard_3.npy":                        "part 1",
		"train-00000-of-00003.arrow train-00001-of-00003.arrow":  "1 of its 3 parts",
		"train-00000-of-00003.arrow train-00002-of-00003.arrow ": "part 1",
	} {
		if err := CheckNumbers("x", strings.Fields(names)); want == "" {
			assert.NoError(t, err, names)
		} else {
			assert.ErrorContains(t, err, "x lacks "+want+" and has no _SUCCESS file", names)
		}
	}
}
