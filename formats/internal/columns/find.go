package columns

import (
	"fmt"
	"strconv"
	"strings"
)

// twice marks a name that several columns have.
const twice = -2

// finder resolves the ways in which an option refers to columns.
type finder struct {
	all    []Column
	byName map[string]int
}

func newFinder(all []Column) finder {
	f := finder{all, map[string]int{}}
	for i, c := range all {
		if _, seen := f.byName[c.Name]; seen {
			i = twice
		}
		f.byName[c.Name] = i
	}
	delete(f.byName, "")
	return f
}

// one finds a column by its name, or else by its number from 1.
func (f finder) one(reference string) (int, error) {
	if i, named := f.byName[reference]; i == twice {
		return 0, fmt.Errorf("several columns are named %q, so give a number", reference)
	} else if named {
		return i, nil
	}
	if n, err := strconv.Atoi(reference); err == nil && n >= 1 && n <= len(f.all) {
		return n - 1, nil
	}
	if len(f.byName) == 0 {
		return 0, fmt.Errorf("there is no column %q: the columns have no names, so give a number from 1 to %d", reference, len(f.all))
	}
	every := make([]int, len(f.all))
	for i := range every {
		every[i] = i
	}
	return 0, fmt.Errorf("there is no column %q among the %s", reference, describe(f.all, every))
}

// list finds the columns in "a,b,4-7,9-", where a range includes both its ends.
func (f finder) list(references string) (found []int, err error) {
	listed := make([]bool, len(f.all))
	for reference := range strings.SplitSeq(references, ",") {
		first, last, err := f.span(strings.TrimSpace(reference))
		if err != nil {
			return nil, err
		}
		for i := first; i <= last; i++ {
			if listed[i] {
				return nil, fmt.Errorf("%s is listed twice", describe(f.all, []int{i}))
			}
			listed[i], found = true, append(found, i)
		}
	}
	return found, nil
}

func (f finder) span(reference string) (first, last int, err error) {
	first, err = f.one(reference)
	from, to, isRange := strings.Cut(reference, "-")
	if err == nil || !isRange {
		return first, first, err
	}
	first, errFrom := f.one(from)
	last, errTo := f.one(to)
	if to == "" {
		last, errTo = len(f.all)-1, nil
	}
	if errFrom != nil || errTo != nil || last < first {
		return 0, 0, err
	}
	return first, last, nil
}
