package zarr

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mapmm/mapmm/formats/internal/ndarray"
)

// document2 is the fields of .zarray.
type document2 struct {
	Format     int             `json:"zarr_format"`
	Shape      ndarray.Shape   `json:"shape"`
	Chunks     ndarray.Shape   `json:"chunks"`
	DType      json.RawMessage `json:"dtype"`
	Compressor *codec2         `json:"compressor"`
	Filters    []codec2        `json:"filters"`
	Fill       json.RawMessage `json:"fill_value"`
	Order      string          `json:"order"`
	Separator  string          `json:"dimension_separator"`
}

type codec2 struct {
	ID string `json:"id"`
}

func parseVersion2(data []byte) (*array, error) {
	d, err := decodeJSON[document2](data)
	switch {
	case err != nil:
		return nil, err
	case d.Format != 2:
		return nil, fmt.Errorf("expected zarr_format 2, found %d", d.Format)
	case d.Order != "C" && d.Order != "F":
		return nil, fmt.Errorf("expected the order C or F, found %.40q", d.Order)
	case len(d.Filters) > 0:
		return nil, unsupportedCodec(d.Filters[0].ID)
	}
	a, err := newArray(d.Shape, d.Chunks)
	if err != nil {
		return nil, err
	}
	if a.notes = []string{"version 2"}; d.Order == "F" {
		slices.Reverse(a.order)
	}
	descr, err := decodeJSON[string](d.DType)
	if err != nil {
		descr = "V" // Only a structured type is not a string.
	}
	if a.dtype, err = ndarray.ParseDType(descr); err != nil {
		return nil, err
	}
	if a.dtype.IsText() {
		return nil, fmt.Errorf("the data type %.40q is not supported; save the array as float64", descr)
	}
	if a.keys, err = newKeyEncoding("", cmp.Or(d.Separator, ".")); err != nil {
		return nil, err
	}
	// Without a fill value, zarr-python reads an absent chunk as zeros.
	if d.Fill != nil && string(d.Fill) != "null" {
		a.fill, err = parseFill(d.Fill, a.dtype)
	}
	if d.Compressor != nil {
		err = cmp.Or(a.addFilter(d.Compressor.ID), err)
	}
	return a, err
}
