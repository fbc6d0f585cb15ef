package parts

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/mapmm/mapmm/internal/text"
)

// The names that writers number their parts by. Other numbers in a name, such
// as years or row offsets, may well have gaps.
var (
	// numbered fits Spark's part-00000, Hadoop's part-r-00000, SystemDS's 0-m-00000,
	// Dask's part.0.parquet and the like.
	numbered = text.Pattern(`(?i)(?:(?:^|[-_.])(?:part|shard|chunk)[-_.]?(?:[mr]-)?|^\d+-[mr]-)(\d{1,9})(?:$|[-_.])`)
	// counted fits train-00000-of-00008.
	counted = text.Pattern(`(?:^|\D)(\d{1,9})[-_]of[-_](\d{1,9})(?:$|\D)`)
)

// CheckNumbers fails if the names of a folder's parts show that one is missing.
// Spark leaves out empty parts, so it is not for a folder with a _SUCCESS file.
func CheckNumbers(folder string, names []string) error {
	var numbers []int
	var count, width int
	for _, name := range names {
		match := counted().FindStringSubmatch(name)
		if match != nil {
			total, _ := strconv.Atoi(match[2])
			count = max(count, total)
		} else if match = numbered().FindStringSubmatch(name); match == nil {
			continue
		}
		number, _ := strconv.Atoi(match[1])
		numbers, width = append(numbers, number), len(match[1])
	}
	slices.Sort(numbers)
	if numbers = slices.Compact(numbers); len(numbers) == 0 {
		return nil
	}
	// People count from 1 too, but Hadoop's five digits start at 0.
	const hadoopWidth = 5
	first := min(numbers[0], 1)
	if count == 0 && width >= hadoopWidth {
		first = 0
	}
	missing := first
	for missing-first < len(numbers) && numbers[missing-first] == missing {
		missing++
	}
	if missing-first == len(numbers) && len(numbers) >= count {
		return nil
	}
	what := "part " + strconv.Itoa(missing)
	if missing-first == len(numbers) {
		what = fmt.Sprintf("%d of its %d parts", count-len(numbers), count)
	}
	return fmt.Errorf("%s lacks %s and has no %s file, so it may be incomplete; if it is whole, add an empty file of that name",
		folder, what, Success)
}
