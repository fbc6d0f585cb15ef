package edges

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text"
	"github.com/mapmm/mapmm/internal/text/cells"
)

// layout says what the lines of a file hold.
type layout struct {
	// rows and cols are both declared, or both formats.Unknown.
	rows, cols, base int64
	separator        text.Separator
	// timed says that a time may follow the weight, as in KONECT.
	timed bool
	// weights is the option. If it is "false", all after the ids is ignored.
	weights  string
	mirrored bool
	notes    []string
}

// konectBanner is the first line of a KONECT file: the kind of graph, and that of its weights.
var konectBanner = text.Pattern(`^%[ \t]*(sym|asym|bip)[ \t]+(unweighted|positive|dynamic|(multi)?(pos)?weighted|(multi)?signed)[ \t]*[\r\n]`)

// IsKONECT reports whether a text starts with KONECT's banner.
func IsKONECT(head []byte) bool { return konectBanner().Match(head) }

func newLayout(file *text.File, opts formats.Options) (y layout, err error) {
	if err := opts.Allow(Name, "rows", "cols", "base", "weights", "symmetry"); err != nil {
		return y, err
	}
	banner := konectBanner().FindSubmatch(file.Head())
	y.separator = text.Blanks
	extension := strings.ToLower(filepath.Ext(text.TrimCompression(file.Name())))
	y.timed = banner != nil || extension == ".konect"
	if y.base, err = cells.Base(opts); err != nil {
		return y, err
	}
	if y.base == formats.Unknown {
		if y.base = 0; y.timed && extension != ".edges" {
			y.base = 1
		}
	}
	if y.weights, err = opts.Choice("weights", "true", "false"); err != nil {
		return y, err
	}
	symmetry, err := opts.Choice("symmetry", "general", "symmetric")
	if err != nil {
		return y, err
	}
	y.mirrored = symmetry == "symmetric"
	y.notes = []string{fmt.Sprintf("%d-based", y.base)}
	if y.mirrored {
		y.notes = append(y.notes, "symmetric")
	} else if symmetry == "" && banner != nil && string(banner[1]) == "sym" {
		y.notes = append(y.notes, "undirected, but not mirrored without symmetry=symmetric")
	}
	return y, y.declare(opts)
}

func (y *layout) declare(opts formats.Options) (err error) {
	if y.rows, err = opts.Count("rows"); err != nil {
		return err
	}
	if y.cols, err = opts.Count("cols"); err != nil {
		return err
	}
	if y.rows == formats.Unknown || y.cols == formats.Unknown {
		y.rows = max(y.rows, y.cols)
		y.cols = y.rows
	}
	if y.mirrored && y.rows != y.cols {
		return fmt.Errorf("a %d × %d matrix cannot be symmetric", y.rows, y.cols)
	}
	return nil
}

var (
	word       = text.Pattern(`^"?[\pL_:]`)
	weightName = text.Pattern(`(?i)weight|value|rating|score|count|^"?[vw]"?$`)
)

// namesColumns reports whether a line starts with two words, such as source,target.
func namesColumns(line []byte) bool {
	var fields [2][]byte
	cells.Split(fields[:], line, cells.SeparatorOf(line))
	return word().Match(fields[0]) && word().Match(fields[1])
}

// checkNames refuses a header whose third column may be no weight, as in id,source,target.
func (y layout) checkNames(line []byte) error {
	var fields [3][]byte
	if cells.Split(fields[:], line, cells.SeparatorOf(line)) < len(fields) || y.weights != "" || weightName().Match(fields[2]) {
		return nil
	}
	return fmt.Errorf("its header %s may not stand for from, to and weight: add weights=true if it does, or weights=false to read only the first two columns", text.Quote(line))
}

// attributes is how NetworkX writes an edge's data, if that is a weight or nothing.
var attributes = text.Pattern(`^\{(?:'weight': ([^,}]+))?\}\s*$`)

// parse reads the current line, whatever it holds.
func (y layout) parse(lines *text.Lines) (cell blocks.Cell[float64], found bool, err error) {
	var fields [3][]byte
	line := lines.Line()
	count := cells.Split(fields[:], line, y.separator)
	if count == 0 {
		return cell, false, nil
	}
	if count < 2 {
		return cell, false, lines.Expected("two node ids and perhaps a weight", line)
	}
	if cell.Row, err = cells.Index(lines, "node", fields[0], y.base, y.rows); err != nil {
		return cell, false, err
	}
	if cell.Col, err = cells.Index(lines, "node", fields[1], y.base, y.cols); err != nil {
		return cell, false, err
	}
	weight := fields[2]
	if bytes.HasPrefix(weight, []byte("{")) {
		if match := attributes().FindSubmatch(line[bytes.IndexByte(line, '{'):]); match != nil {
			weight, count = match[1], 2+min(1, len(match[1]))
		}
	}
	if cell.Val = 1; count == 2 || y.weights == "false" {
		return cell, true, nil
	}
	if count > len(fields) && !y.timed {
		return cell, false, lines.Expected("two node ids and perhaps a weight, or weights=false to ignore all after the ids", line)
	}
	if cell.Val, found = text.ParseFloat(weight); !found {
		return cell, false, lines.Expected("a weight, or weights=false to ignore it", weight)
	}
	return cell, true, nil
}

// Recognize reports whether the start of a text looks like edges with no weights.
func Recognize(head []byte) (seen bool) {
	for line := range cells.DataLines(head) {
		var fields [2][]byte
		count := text.Fields(fields[:], line)
		from, fromOK := text.ParseWhole(fields[0])
		to, toOK := text.ParseWhole(fields[1])
		if seen = count == len(fields) && fromOK && toOK && min(from, to) >= 0; !seen {
			return false
		}
	}
	return seen
}
