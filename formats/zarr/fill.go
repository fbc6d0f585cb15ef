package zarr

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/x448/float16"

	"github.com/mapmm/mapmm/formats/internal/ndarray"
)

// parseFill returns the value of the cells in absent chunks, as the data type holds it.
func parseFill(raw json.RawMessage, t ndarray.DType) (fill float64, err error) {
	switch text, bits := string(raw), int(8*t.Size); t.Kind {
	case ndarray.Float:
		fill, err = parseFloat(text, bits)
	case ndarray.Int:
		var n int64
		n, err = strconv.ParseInt(text, 10, bits)
		fill = float64(n)
	case ndarray.Uint:
		var n uint64
		n, err = strconv.ParseUint(text, 10, bits)
		fill = float64(n)
	default:
		var set bool
		if set, err = strconv.ParseBool(text); set {
			fill = 1
		}
	}
	if err != nil {
		return 0, fmt.Errorf("expected a fill_value of type %s, found %.40s", t, cmp.Or(strings.Join(strings.Fields(string(raw)), " "), "none"))
	}
	return fill, nil
}

func parseFloat(text string, bits int) (float64, error) {
	if digits, isPattern := strings.CutPrefix(text, `"0x`); isPattern && len(digits) == bits/4+1 {
		pattern, err := strconv.ParseUint(digits[:bits/4], 16, bits)
		switch bits {
		case 16:
			return float64(float16.Frombits(uint16(pattern)).Float32()), err
		case 32:
			return float64(math.Float32frombits(uint32(pattern))), err
		}
		return math.Float64frombits(pattern), err
	}
	switch text {
	case `"NaN"`:
		return math.Float64frombits(0x7ff8 << 48), nil
	case `"Infinity"`, `"-Infinity"`:
		text = strings.Trim(text, `"`)
	}
	value, err := strconv.ParseFloat(text, 64)
	if errors.Is(err, strconv.ErrRange) {
		err = nil
	}
	switch bits {
	case 16:
		return roundToHalf(value), err
	case 32:
		return float64(float32(value)), err
	}
	return value, err
}

// roundToHalf rounds once, which going through float32 would not.
func roundToHalf(value float64) float64 {
	const digits, leastExponent = 11, -24
	_, exponent := math.Frexp(value)
	unit := math.Ldexp(1, max(exponent-digits, leastExponent))
	return float64(float16.Fromfloat32(float32(math.RoundToEven(value/unit) * unit)).Float32())
}
