package csv

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

func TestLaterParts(t *testing.T) {
	for name, c := range map[string]struct{ first, part, query, want, refusal string }{
		"header again":       {first: "x;y\n1,5;2\n", part: "x;y\n3;4\n", want: "3 4"},
		"header once":        {first: "x;y\n1,5;2\n", part: "1,234;4\n", want: "1.234 4"},
		"header alone":       {first: "x,y\n1,2\n", part: "x,y\n"},
		"no guessing":        {first: "5,5,5\n", part: "0,1,2\n0.5,0.5,0.5\n", want: "0 1 2; 0.5 0.5 0.5"},
		"labels that count":  {first: "n,x\na,1\n", part: "7,2\n8,3\n", want: "2; 3"},
		"label like a name":  {first: "word,x\na,1\n", part: "word,2\n", want: "2"},
		"years":              {first: "n,2019,2020\na,1,2\n", part: "n,2019,2020\nb,3,4\n", query: "header=true", want: "3 4"},
		"pandas":             {first: ",0,1\n0,1.5,2\n", part: ",0,1\n1,3,4\n", want: "3 4"},
		"titles":             {first: "May\n\nx,y\n1,2\n", part: "June\n\nx,y\n3,4\n", want: "3 4"},
		"titles once":        {first: "May\n\nx,y\n1,2\n", part: "3,4\n5,6\n", want: "3 4; 5 6"},
		"more titles":        {first: "x,y\n1,2\n", part: "# note\nJune\n\nx,y\n3,4\n", want: "3 4"},
		"skip in each":       {first: "v1\n1,2\n", part: "v2\n3,4\n", query: "skip=1", want: "3 4"},
		"skip once":          {first: "v1\n1,2\n", part: "3,4\n5,6\n", query: "skip=1", want: "3 4; 5 6"},
		"two header rows":    {first: "x,y\nkg,m\n1,2\n", part: "x,y\nkg,m\n3,4\n", query: "header=2", want: "3 4"},
		"hash header":        {first: "#x,y\n1,2\n", part: "#x,y\n3,4\n", want: "3 4"},
		"other order":        {first: "x,y\n1,2\n", part: "y,x\n3,4\n", refusal: "part.csv:1: this header differs"},
		"other years":        {first: "n,2019,2020\na,1,2\n", part: "n,2021,2022\nb,3,4\n", query: "header=true", refusal: "this header differs"},
		"other numbers":      {first: ",0,1\n0,1.5,2\n", part: ",1,0\n1,3,4\n", refusal: "this header differs"},
		"other width":        {first: "1,2\n", part: "3,4,5\n", refusal: "part.csv:1: expected 2 cells"},
		"stray after titles": {first: "May\n\nx,y\n1,2\n", part: "oops,4\n5,6\n", refusal: "part.csv:1: "},
	} {
		t.Run(name, func(t *testing.T) {
			first, err := Open(texttest.Input(t, texttest.File(t, "first.csv", c.first)), options(c.query))
			require.NoError(t, err)
			open := func(in *storage.Input, _ formats.Options) (formats.Source, error) {
				return first.(formats.Leader).OpenPart(in)
			}
			m, err := texttest.Read(t, open, texttest.File(t, "part.csv", c.part), nil, 3)
			if c.refusal != "" {
				require.ErrorContains(t, err, c.refusal)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.want, show(m))
		})
	}
}
