package csv

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

func options(query string) formats.Options {
	opts := formats.Options{}
	for option := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		name, value, _ := strings.Cut(option, "=")
		opts[name] = value
	}
	return opts
}

// show spells a matrix as "1 2; 3 4".
func show(m texttest.Matrix) string {
	var rows []string
	for _, row := range m.Dense() {
		rows = append(rows, strings.Trim(fmt.Sprint(row), "[]"))
	}
	return strings.Join(rows, "; ")
}

// read reads a file in splits of several sizes, which must all agree.
func read(t testing.TB, path, query string) (texttest.Matrix, error) {
	t.Helper()
	whole, err := texttest.Read(t, Open, path, options(query), math.MaxInt32)
	for _, size := range []int64{1, 7} {
		cut, errCut := texttest.Read(t, Open, path, options(query), size)
		require.Equal(t, err == nil, errCut == nil, "in splits of %d: %v, %v", size, err, errCut)
		require.Equal(t, whole.Info, cut.Info)
		require.Equal(t, show(whole), show(cut))
	}
	return whole, err
}

type tableCase struct{ content, query, want string }

func requireReads(t *testing.T, cases map[string]tableCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			m, err := read(t, texttest.File(t, "x.csv", c.content), c.query)
			require.NoError(t, err)
			assert.Equal(t, c.want, show(m))
		})
	}
}

func TestWaysOfSavingOneTable(t *testing.T) {
	cases := map[string]tableCase{}
	for name, content := range map[string]string{
		"clean":                 "name,x,y\nfig,1.5,2\npear,-3,4000\n",
		"no header":             "fig,1.5,2\npear,-3,4000\n",
		"numbers alone":         "1.5,2\n-3,4000",
		"crlf":                  "name,x,y\r\nfig,1.5,2\r\npear,-3,4000\r\n",
		"cr":                    "x,y\r1.5,2\r-3,4000\r",
		"blank lines":           "\n\nx,y\n\n1.5,2\n  \t\n-3,4000\n\n\n",
		"padding":               " name , x ,y\n fig ,  1.5 , 2 \n\"pear\" ,\t-3\t, \"4000\" \n",
		"all quoted":            `"name","x","y"` + "\n" + `"fig","1.5","2"` + "\n" + `"pear"," -3","4000"`,
		"quoted breaks":         "\"the\nname\",x,y\n\"fig,\r\n7,8\n\"\"9\"\"\n# no\n\",1.5,2\n\"\n\",-3,4000\n",
		"quotes in text":        "name,x,y\n5\" nail,1.5,2\n\"Weird Al\" Y,-3,4000\n",
		"spark escapes":         "name,x,y\n\"a \\\"b\\\", c\",1.5,2\n\"d\\\\\",-3,4000\n",
		"backslash at the end":  "name,x,y\n\"C:\\a\\\",1.5,2\nb,-3,4000\n",
		"semicolons":            "name;x;y\nfig, ripe;1.5;2\npear;-3;4000\n",
		"decimal commas":        "x;y\n1,5;2\n-3;4000\n",
		"bare decimal commas":   "1,5;2,0\n-3,0;4000,0\n",
		"both marks":            "x\ty\n1,5\t2.0\n-3\t4000\n",
		"thousands points":      "x;y\n1,5;2\n-3;4.000\n",
		"thousands spaces":      "x;y\n1,5;2\n-3;4\u00a0000,0\n",
		"thousands commas":      "x,y\n1.5,2\n-3,\"4,000\"\n",
		"thousands in tabs":     "fig\t1.5\t2\npear\t-3\t4,000.0\n",
		"quoted commas":         "x,y\n\"1,5\",2\n-3,4000\n",
		"tabs":                  "name\tx\ty\nbig fig 7\t1.5\t2\npear\t-3\t4000\n",
		"padded semicolons":     "1.5; 2;\n-3; 4000;\n",
		"intervals":             "\"(0, 10]\",1.5,2\n\"(10, 20]\",-3,4000\n",
		"pipes":                 "name|x|y\nfig|1.5|2\npear|-3|4000\n",
		"spaces":                "1.500000e+00 2.0D+00\n-3 +4e3\n",
		"aligned":               "  name     x     y\n   fig   1.5     2  \n  pear\t-3  4000\n",
		"spaces and commas":     "1,5 2,0\n-3,0 4000,0\n",
		"word vectors":          "\" 1.5 2\n# -3 4000\n",
		"R":                     "\"\",\"x\",\"y\"\n\"1\",1.5,2\n\"2\",-3,4000\n",
		"R write.table":         "\"x\" \"y z\"\n\"7\" 1.5 2\n\"9\" -3 4000\n",
		"R without quotes":      "x\ty\n1\t1.5\t2\n2\t-3\t4000\n",
		"pandas":                ",x,y\n10,1.5,2\n20,-3,4000\n",
		"pandas by default":     ",0,1\n0,1.5,2\n1,-3,4000\n",
		"pandas with years":     ",1990,2000\nfig,1.5,2\npear,-3,4000\n",
		"ids":                   "ID,x,user_id,y,index\n1,1.5,7,2,0\n2,-3,8,4000,1\n",
		"label last":            "1.5,2,Item 12345\n-3,4000,Item 23456\n",
		"label with number":     "Item 12345,1.5,2\nItem 23456,-3,4000\n",
		"dates":                 "day;x;y;at\n31.01.2024;1,5;2;10:30\n2024-02-01;-3;4000;10.0.0.1\n",
		"comments":              "# made \"today\n#by,me\nx,y\n1.5,2\n#7,8\n  # more, and more\n-3,4000\n#end",
		"numpy header":          "# x y\n1.5 2\n-3 4000\n",
		"hash header":           "#id,x,y\n1,1.5,2\n2,-3,4000\n",
		"hash labels":           "colour,x,y\n#ff0000,1.5,2\n# a, b, c\n#00ff00,-3,4000\n",
		"title":                 "Sales, 2024\n\nname,x,y\nfig,1.5,2\npear,-3,4000\n",
		"title alone":           "Sales\n\n1.5,2\n-3,4000\n",
		"padded titles":         "Sales,,\n,,\nYear,2024,\nname,x,y\nfig,1.5,2\npear,-3,4000\n",
		"title over semicolons": "Sales, by fruit, 2024\nname;x;y\nfig;1,5;2\npear;-3;4000\n",
		"title over spaces":     "The results of run 7\nwere as follows here\nx y\n1.5 2\n-3 4000\n",
		"title over an id":      "Sales,,\nid,x,y\n1,1.5,2\n2,-3,4000\n",
		"group names":           ",size,\nname,x,y\nfig,1.5,2\npear,-3,4000\n",
		"sep line":              "sep=;\r\nx;y\r\n1,5;2\r\n-3;4000\r\n",
		"trailing separators":   "x,y,,\n1.5,2,,\n-3,4000,,\n,,,\n,,,\n",
		"only data trails":      "x,y\n1.5,2,\n-3,4000,\n",
		"spacer among labels":   "name,x,y\nfig,1.5,2\n,,\npear,-3,4000\n",
		"latin-1":               "caf\xe9,x,y\n\xe0,1.5,2\nb\x00,-3,4000\n",
		"label named total":     "name,x,y\nfig,1.5,2\ntotal,-3,4000\n",
	} {
		cases[name] = tableCase{content, "", "1.5 2; -3 4000"}
	}
	for name, content := range texttest.Stored(t, "Title\r\n\r\nname;x;y\r\n\"a\r\nb\";1,5;2\r\né;-3;4000") {
		cases[name] = tableCase{content, "", "1.5 2; -3 4000"}
	}
	requireReads(t, cases)
}

func TestRulesAndOptions(t *testing.T) {
	requireReads(t, map[string]tableCase{
		"missing":             {"a,b,c\n1,,NA\nn/a,null,6\n#N/A,2,3\n", "", "1 NaN NaN; NaN NaN 6; NaN 2 3"},
		"filled":              {"a,b,c\n1,,nan\nNA,5,-Inf\n", "missing=-1", "1 -1 NaN; -1 5 -Inf"},
		"short rows":          {"a,b,c\n1\n4,5,6\n7,8\n", "missing=0", "1 0 0; 4 5 6; 7 8 0"},
		"ragged":              {"1,2\n4,5\n7,8,9\n", "missing=0", "1 2 0; 4 5 0; 7 8 9"},
		"empty column":        {"a,b,c\n1,,\n2,,\n", "missing=0", "1 0 0; 2 0 0"},
		"first row missing":   {"fig,NA,\npear,1,2\n", "", "NaN NaN; 1 2"},
		"first cell missing":  {",2.5\n3,4\n", "", "NaN 2.5; 3 4"},
		"empty row kept":      {"1,2\n,\n3,4\n,\n", "missing=0", "1 2; 0 0; 3 4"},
		"empty row like cell": {"1,\n,\n3,4\n", "", "1 NaN; NaN NaN; 3 4"},
		"empty row skipped":   {"1,2\n,\n3,4\n", "blank=skip", "1 2; 3 4"},
		"one column":          {"my value\n1\n2\n\n", "", "1; 2"},
		"one column, filled":  {"x\n1\n\n\n2\n\n", "missing=0", "1; 0; 0; 2"},
		"one column, pandas":  {"x\n1\n\"\"\n2\n", "", "1; NaN; 2"},
		"one column, commas":  {"x\n1,5\n2,25\n", "decimal=comma", "1.5; 2.25"},
		"one cell":            {"7", "", "7"},
		"counting":            {"1,2,3\n4,5,6\n", "", "1 2 3; 4 5 6"},
		"counting floats":     {"1.0,2.0,3.0\n0.5,0.1,0.2\n", "", "1 2 3; 0.5 0.1 0.2"},
		"header of numbers":   {"0,1,2\n0.5,0.1,0.2\n", "header=true", "0.5 0.1 0.2"},
		"no header":           {"0,1,2\n0.5,0.1,0.2\n", "header=false", "0 1 2; 0.5 0.1 0.2"},
		"years under a title": {"GDP\n\ncountry,2019,2020,2021\nChad,1.5,2,3\n", "header=true", "1.5 2 3"},
		"years with an id":    {"id,2019,2020,2021\n7,1.5,2,3\n", "", "1.5 2 3"},
		"two header rows":     {"x,y\nkg,m\n1,2\n3,4\n", "header=2", "1 2; 3 4"},
		"skip":                {"2 3\n\nfig 1 2\npear 4 5\n", "skip=1", "1 2; 4 5"},
		"skip, then header":   {"1,2\nx,y\n3,4\n", "skip=1", "3 4"},
		"sep":                 {"1::2\n3::4:\n5::6\n", "sep=::&columns=1", "1; 3; 5"},
		"decimal comma":       {"1,234;2\n", "decimal=comma", "1.234 2"},
		"decimal point":       {"1,234;2\n", "decimal=point", "1234 2"},
		"three decimals":      {"1.234;2\n", "", "1.234 2"},
		"no quotes":           {"\"a\t1\nb\t2\nc\"\t3\n", "quote=none", "1; 2; 3"},
		"na":                  {"1,?\n-999,4\n", "na=?,-999", "1 NaN; NaN 4"},
		"numeric ids":         {"id,name,x\n7,a,1\n8,b,2\n", "columns=numeric", "7 1; 8 2"},
		"order":               {"a,b,c,d\n1,2,x,4\n5,6,7,8\n", "columns=d,1-2", "4 1 2; 8 5 6"},
		"id":                  {"zip,x\n7,1\n8,2\n", "id=zip", "1; 2"},
		"totals skipped":      {"a,1\nb,2\nTotal,3\n", "totals=skip", "1; 2"},
		"totals kept":         {"a,1\nb,2\nTotal,3\n", "totals=keep", "1; 2; 3"},
		"declared":            {"1,\n2,\n", "rows=2&cols=2", "1 NaN; 2 NaN"},
	})
}

func TestRefusals(t *testing.T) {
	later := strings.Repeat("1,2\n", sampleRows)
	for name, c := range map[string]tableCase{
		"empty":              {"# nothing\n\n", "", "x.csv is empty"},
		"no numbers":         {"a,b\nc,d\ne,f\n", "", "no column holds the numbers"},
		"binary":             {"1\x00,\x002\x00\n\x00", "", "UTF-16 without a byte order mark"},
		"stray word":         {"x,y\n1,2\n3,oops\n5,6\n", "", `x.csv:3: expected a number in column 2 ("y"), found "oops"`},
		"stray after breaks": {"\"a\nb\",1\nc,2\n\"d\ne\",?\n", "", `x.csv:5: expected a number in column 2, found "?"`},
		"stray under pandas": {",a,b\nr,oops,2\ns,1,2\nt,3,4\n", "", `x.csv:2: expected a number in column 2 ("a")`},
		"stray in first row": {"1.5,oops,3\n4,5,6\n", "", "x.csv:1: column 2 has a word among numbers"},
		"stray when sparse":  {"a,1,,\nb,,oops,\nc,1,2,3\nd,1,2,3\n", "", `x.csv:2: expected a number in column 3`},
		"late word":          {later + "1,x\n", "", `x.csv:1001: expected a number in column 2, found "x"`},
		"late comma":         {strings.Repeat("1;2\n", sampleRows) + "1,5;2\n", "", "add decimal=point or decimal=comma"},
		"late cell":          {later + "1,2,3\n", "", `x.csv:1001: expected 2 cells, separated by commas, but column 3 holds "3"`},
		"formula error":      {"1,2\n#DIV/0!,3\n4,5\n", "", `x.csv:2: expected a number in column 1, found "#DIV/0!"`},
		"brackets":           {"x,y\n(1.5),2\n(3),4\n", "", `found "(1.5)"`},
		"printed array":      {"[[1, 2, 3],\n [4, 5, 6]]\n", "", `x.csv:1: expected a number in column 1, found "[[1"`},
		"MATLAB rows":        {"1 2 3;\n4 5 7;\n", "", `x.csv:1: expected a number in column 3, found "3;"`},
		"short":              {"1,2,3\n4,5\r\n7,8,9\n", "", "x.csv:2: expected 3 cells, separated by commas, found 2; add missing="},
		"short of a label":   {"1,a\n4\n7,b\n", "", "x.csv:2: expected 2 cells"},
		"cut off":            {"1,2,3\n4,5,6\n7,8", "", "it may be cut off"},
		"counts on top":      {"2 3\nfig 1 2 3\npear 4 5 6\n", "", "x.csv:1: expected 4 cells, separated by spaces, found 2; add missing=nan or missing=0 to fill short rows, or skip="},
		"narrow header":      {"x,y\n1,5,2,5\n3,5,4,5\n", "", "x.csv:1: this line has 2 cells and the rows below have 4"},
		"one column or two":  {"x\n1,5\n2,25\n", "", "add decimal=comma"},
		"column numbers":     {"0,1,2\n0.5,0.1,0.2\n", "", "x.csv:1: the first row counts from 0 to 2"},
		"years":              {"country,2019,2020,2021\nChad,17,18,20\n", "", "add header=true"},
		"units row":          {"x,y\nkg,m\n1,2\n3,4\n", "", "header= or skip="},
		"header in levels":   {"a,1,1,2\nb,l,r,l\n0,1.5,2,3\n1,4,5,6\n", "", "x.csv:1: the header seems to have several rows"},
		"repeated header":    {"x,y\n1,2\nx,y\n3,4\n", "", `x.csv:3: expected a number`},
		"blank in a column":  {"1\n\n2\n", "", "x.csv:2: this row is blank"},
		"empty row":          {"1,2\n,\n3,4\n", "", "add missing=nan or missing=0 to keep such rows, or blank=skip"},
		"thousand or one":    {"x;y\n1;2\n3;1,234\n", "", `x.csv:3: column 2 ("y") has a number like 1,234`},
		"total":              {"n,x\na,1\nb,2\n\"Grand Total\",3\n\n", "", "x.csv:4: the last row is the total"},
		"open quote":         {"a,1\n\"b,2\nc,3\n", "", "x.csv:2: a quote opens here and is never closed"},
		"stray quote":        {"\"a,1\nb,2\n\"c\",3\n", "", "x.csv:1: a quote opens here and closes on a later line"},
		"rows":               {"1,2\n3,4\n", "rows=3", "has 2 rows, but rows=3"},
		"rows, later":        {later + "3,4\n", "rows=3", "has 1001 rows, but rows=3"},
		"cols":               {"1,2\n3,4\n", "cols=3", "has 2 columns of numbers, but cols=3"},
		"text listed":        {"n,x\na,1\n", "columns=n", `expected a number in column 1 ("n")`},
		"bad option":         {"1\n", "decimal=dot", "option decimal=dot must be comma or point"},
		"bad separator":      {"1\n", "sep=-", "must be comma, semicolon"},
		"unknown option":     {"1\n", "base=1", `csv has no option "base"`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := read(t, texttest.File(t, "x.csv", c.content), c.query)
			require.ErrorContains(t, err, c.want)
		})
	}
}

func TestSummary(t *testing.T) {
	m, err := read(t, texttest.File(t, "x.csv", "Stock\n\nname;x;y;price\nfig;1,5;;3 €\npear;NA;2;4,5 €\n"), "id=name&missing=0")
	require.NoError(t, err)
	assert.Equal(t, []string{
		"separated by semicolons", "1 title row skipped", "header", "decimal commas", `skipped columns "name", "price"`, `ids from column "name"`,
		`column 4 ("price") counts as text because its numbers have units`, "2 missing cells read as 0",
	}, m.Notes)

	m, err = read(t, texttest.File(t, "x.csv", "x,y\n"), "")
	require.NoError(t, err)
	assert.Equal(t, [2]int64{0, 2}, [2]int64{m.Rows, m.Cols})
}

func TestMetadata(t *testing.T) {
	for name, c := range map[string]struct{ keys, content, query, want, refusal string }{
		"empty is zero":    {keys: `"sep": ";", "header": true`, content: "id;C2\n;1\n;\n2;\n;\n", want: "0 1; 0 0; 2 0; 0 0"},
		"no guessing":      {content: "0,1,2\n0.5,0.1,0.2\n", want: "0 1 2; 0.5 0.1 0.2"},
		"default":          {keys: `"default": 7, "naStrings": ["-"]`, content: "1,,-\n", want: "1 7 NaN"},
		"option wins":      {keys: `"default": 7, "rows": 2`, content: "1,2\n3,\n", query: "missing=5&header=true", want: "3 5"},
		"sparse column":    {keys: `"rows": 4, "cols": 1`, content: "\n1\n\n\n", want: "0; 1; 0; 0"},
		"frame":            {keys: `"data_type": "frame", "cols": 2`, content: "a,1\nb,2\n", want: "1; 2"},
		"no fill":          {keys: `"fill": false`, content: "1,2\n3,\n", refusal: "x.csv:2: column 2 is empty"},
		"fewer rows":       {keys: `"rows": 3`, content: "1,2\n3,4\n", refusal: "has 2 rows, but"},
		"more columns":     {keys: `"cols": 1`, content: "1,2\n3,4\n", refusal: "has 2 columns, but"},
		"text in a matrix": {content: "a,1\nb,2\n", refusal: "expected a number in column 1"},
	} {
		t.Run(name, func(t *testing.T) {
			path := texttest.File(t, "x.csv", c.content)
			require.NoError(t, os.WriteFile(path+".mtd", []byte(`{"format": "csv", `+c.keys+`}`), 0o600))
			m, err := read(t, path, c.query)
			if c.refusal != "" {
				require.ErrorContains(t, err, c.refusal)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.want, show(m))
		})
	}
}
