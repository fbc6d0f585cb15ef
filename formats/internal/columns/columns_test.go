package columns

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/formats"
)

var shop = []Column{
	{Name: "name"}, {Name: "User_ID", Numeric: true}, {Name: "x", Numeric: true},
	{Name: "y-z", Numeric: true}, {Name: "3", Numeric: true}, {Name: "paid", Numeric: true},
}

func choose(all []Column, opts formats.Options) (Selection, error) {
	o, err := Parse(opts)
	if err != nil {
		return Selection{}, err
	}
	return o.Select(all)
}

func TestSelect(t *testing.T) {
	for _, c := range []struct {
		opts   formats.Options
		values []int
		label  int
	}{
		{nil, []int{2, 3, 4, 5}, 1},
		{formats.Options{"columns": "numeric"}, []int{1, 2, 3, 4, 5}, 0},
		{formats.Options{"id": "name"}, []int{2, 3, 4, 5}, 0},
		{formats.Options{"id": "x", "columns": "numeric"}, []int{1, 3, 4, 5}, 2},
		{formats.Options{"id": "1"}, []int{2, 3, 4, 5}, 0},
		{formats.Options{"columns": "paid, y-z,3"}, []int{5, 3, 4}, 1},
		{formats.Options{"columns": "5-,1-2"}, []int{4, 5, 0, 1}, None},
		{formats.Options{"columns": "x-paid"}, []int{2, 3, 4, 5}, 1},
	} {
		s, err := choose(shop, c.opts)
		require.NoError(t, err, c.opts)
		assert.Equal(t, c.values, s.Values, c.opts)
		assert.Equal(t, c.label, s.Label, c.opts)
		assert.Equal(t, c.opts["id"] != "", s.Labels(nil).Carry)
	}
}

func TestMessages(t *testing.T) {
	s, err := choose(shop, formats.Options{"id": "name"})
	require.NoError(t, err)
	assert.Equal(t, []string{`skipped columns "name", "User_ID"`, `ids from column "name"`}, s.Notes())
	assert.Equal(t, `columns "name", "User_ID" were skipped (columns=numeric keeps ids that are numbers)`, s.ShapeHint())

	for message, opts := range map[string]formats.Options{
		`id=: there is no column "Name" among the columns "name", "User_ID"`: {"id": "Name"},
		`there is no column "5-2"`:   {"columns": "5-2"},
		`there is no column "7"`:     {"columns": "7"},
		`column "x" is listed twice`: {"columns": "x,1-4"},
		"missing=none must be":       {"missing": "none"},
		"id= needs a value":          {"id": ""},
	} {
		_, err := choose(shop, opts)
		require.ErrorContains(t, err, message)
	}
	_, err = choose([]Column{{Name: "a"}, {Name: "a"}}, formats.Options{"id": "a"})
	require.ErrorContains(t, err, `several columns are named "a"`)
	_, err = choose(shop[:2], nil)
	require.ErrorContains(t, err, "no column holds the numbers of a matrix")
}
