package columns

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text"
)

// Column is what a format knows of one of its columns.
type Column struct {
	// Name is empty if the file gives none.
	Name    string
	Numeric bool
	// Index says that the file marks the column as row labels, as pandas does.
	Index bool
}

// IsID reports whether the column is a label even if it holds numbers.
func (c Column) IsID() bool {
	name := strings.ToLower(c.Name)
	return c.Index || name == "id" || name == "index" || strings.HasSuffix(name, "_id") ||
		// These are what pandas calls an index that has no name.
		name == "unnamed: 0" || strings.HasPrefix(name, "__index_level_")
}

// None stands for no column.
const None = -1

// Selection is the part that each column plays.
type Selection struct {
	// Values are the columns of the matrix, in its order, each at most once. Only
	// one that columns= lists may be other than Numeric: the format then has to
	// read it as numbers, or refuse it.
	Values []int
	// Label is the column that names the rows, or None: that of id=, else the
	// first id that was skipped, else the first other column that is not Numeric.
	Label int

	all     []Column
	skipped []int
	carry   bool
}

// Select applies the options to a file's columns. Errors do not name the file.
func (o Options) Select(all []Column) (s Selection, err error) {
	s = Selection{Label: None, all: all, carry: o.id != ""}
	if s.carry {
		if s.Label, err = newFinder(all).one(o.id); err != nil {
			return s, fmt.Errorf("option id=: %w", err)
		}
	}
	if o.columns == "" || o.columns == "numeric" {
		for i, c := range all {
			if c.Numeric && i != s.Label && (o.columns != "" || !c.IsID()) {
				s.Values = append(s.Values, i)
			}
		}
	} else if s.Values, err = newFinder(all).list(o.columns); err != nil {
		return s, fmt.Errorf("option columns=: %w", err)
	}

	kept := make([]bool, len(all))
	for _, i := range s.Values {
		kept[i] = true
	}
	for i := range all {
		if !kept[i] {
			s.skipped = append(s.skipped, i)
		}
	}
	for _, labels := range []func(int) bool{func(i int) bool { return all[i].IsID() }, func(i int) bool { return !all[i].Numeric }} {
		if at := slices.IndexFunc(s.skipped, labels); s.Label == None && at >= 0 {
			s.Label = s.skipped[at]
		}
	}
	if len(s.Values) == 0 && len(all) > 0 {
		return s, errors.New("no column holds the numbers of a matrix: " + s.ShapeHint())
	}
	return s, nil
}

// Carries reports whether id= chose the Label.
func (s Selection) Carries() bool { return s.carry }

// Notes returns what the summary says of the selection.
func (s Selection) Notes() (notes []string) {
	if len(s.skipped) > 0 {
		notes = append(notes, "skipped "+describe(s.all, s.skipped))
	}
	if s.carry {
		notes = append(notes, "ids from "+describe(s.all, []int{s.Label}))
	}
	return notes
}

// ShapeHint returns the value of formats.Info.ShapeHint.
func (s Selection) ShapeHint() string {
	if len(s.skipped) == 0 {
		return ""
	}
	hint := describe(s.all, s.skipped) + " were skipped"
	if len(s.skipped) == 1 {
		hint = describe(s.all, s.skipped) + " was skipped"
	}
	if slices.ContainsFunc(s.skipped, func(i int) bool { return s.all[i].Numeric && s.all[i].IsID() && (!s.carry || i != s.Label) }) {
		hint += " (columns=numeric keeps ids that are numbers)"
	}
	return hint
}

// Labels returns the result of formats.Labeled's method. rows walks over the
// column Label, and is not used if that is None. A format whose matrix is not
// one column for each of Values, such as a list column, sets Cols to nil.
func (s Selection) Labels(rows func(yield func([]byte, error) bool)) formats.Labels {
	labels := formats.Labels{Carry: s.carry}
	if s.Label != None {
		labels.Rows = &formats.Names{Title: s.all[s.Label].Name, All: rows}
	}
	if slices.ContainsFunc(s.Values, func(i int) bool { return s.all[i].Name != "" }) {
		names := make([]string, len(s.Values))
		for n, i := range s.Values {
			names[n] = s.all[i].Name
		}
		labels.Cols = formats.ListNames(names)
	}
	return labels
}

// describe names the first few of some columns, by number if they have no name.
func describe(all []Column, some []int) string {
	const most = 8
	var names []string
	for _, i := range some[:min(len(some), most)] {
		if all[i].Name == "" {
			names = append(names, strconv.Itoa(i+1))
		} else {
			names = append(names, text.Quote([]byte(all[i].Name)))
		}
	}
	switch list := strings.Join(names, ", "); {
	case len(some) == 1:
		return "column " + list
	case len(some) > most:
		return fmt.Sprintf("columns %s and %d more", list, len(some)-most)
	default:
		return "columns " + list
	}
}
