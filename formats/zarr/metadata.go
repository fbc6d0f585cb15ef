package zarr

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
)

// array is what the metadata of either version says. Its slices have one element for each dimension.
type array struct {
	shape ndarray.Shape
	// object is the cells in one file, and chunk those that are encoded together. They differ in shards.
	object, chunk ndarray.Shape
	// order lists the dimensions as a chunk stores them, slowest first.
	order []int
	dtype ndarray.DType
	fill  float64
	keys  keyEncoding
	// filters are the codecs from bytes to bytes, in the order in which they were applied.
	filters []string
	index   *shardIndex
	notes   []string
}

// document is the fields of zarr.json.
type document struct {
	Format       int                        `json:"zarr_format"`
	NodeType     string                     `json:"node_type"`
	Shape        ndarray.Shape              `json:"shape"`
	DataType     extension                  `json:"data_type"`
	ChunkGrid    extension                  `json:"chunk_grid"`
	KeyEncoding  extension                  `json:"chunk_key_encoding"`
	Fill         json.RawMessage            `json:"fill_value"`
	Codecs       []extension                `json:"codecs"`
	Transformers []extension                `json:"storage_transformers"`
	Attributes   map[string]json.RawMessage `json:"attributes"`
}

var knownFields = []string{
	"zarr_format", "node_type", "shape", "data_type", "chunk_grid", "chunk_key_encoding",
	"fill_value", "codecs", "storage_transformers", "attributes", "dimension_names",
}

// extension is a name with a configuration, or just the name.
type extension struct {
	Name          string          `json:"name"`
	Configuration json.RawMessage `json:"configuration"`
}

func (e *extension) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &e.Name)
	}
	type object extension
	return json.Unmarshal(data, (*object)(e))
}

// configuration has the fields of all extensions that are read.
type configuration struct {
	ChunkShape    ndarray.Shape `json:"chunk_shape"`
	Separator     string        `json:"separator"`
	Order         []int         `json:"order"`
	Endian        string        `json:"endian"`
	Codecs        []extension   `json:"codecs"`
	IndexCodecs   []extension   `json:"index_codecs"`
	IndexLocation string        `json:"index_location"`
}

func (e extension) settings() (c configuration, err error) {
	if e.Configuration != nil {
		if c, err = decodeJSON[configuration](e.Configuration); err != nil {
			err = fmt.Errorf("in the configuration of %s, %w", e.Name, err)
		}
	}
	return c, err
}

// decodeJSON also takes the bare NaN and Infinity that Python writes in attributes.
func decodeJSON[V any](data []byte) (value V, err error) {
	if !json.Valid(data) {
		data = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?Infinity|NaN`).ReplaceAllFunc(data, func(token []byte) []byte {
			if token[0] == '"' {
				return token
			}
			return fmt.Appendf(nil, "%q", token)
		})
	}
	err = json.Unmarshal(data, &value)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return value, fmt.Errorf("%s cannot be the JSON %.40s", cmp.Or(wrong.Field, "the metadata"), wrong.Value)
	}
	if err != nil {
		return value, fmt.Errorf("it is not valid JSON: %w", err)
	}
	return value, nil
}

// parseVersion3 returns nil for a group.
func parseVersion3(data []byte) (*array, error) {
	d, err := decodeJSON[document](data)
	switch {
	case err != nil:
		return nil, err
	case d.Format != 3:
		return nil, fmt.Errorf("expected zarr_format 3, found %d", d.Format)
	case d.NodeType == "group":
		return nil, nil
	case d.NodeType != "array":
		return nil, fmt.Errorf("expected the node_type array or group, found %.40q", d.NodeType)
	case len(d.Transformers) > 0:
		return nil, fmt.Errorf("the storage transformer %.40q is not supported", d.Transformers[0].Name)
	case d.ChunkGrid.Name != "regular":
		return nil, fmt.Errorf("the chunk grid %.40q is not supported; save the array with regular chunks", d.ChunkGrid.Name)
	}
	grid, err := d.ChunkGrid.settings()
	if err = cmp.Or(err, checkFields(data)); err != nil {
		return nil, err
	}
	a, err := newArray(d.Shape, grid.ChunkShape)
	if err != nil {
		return nil, err
	}
	if a.dtype, err = parseDataType(d.DataType.Name); err != nil {
		return nil, err
	}
	if a.keys, err = parseKeyEncoding(d.KeyEncoding); err != nil {
		return nil, err
	}
	if a.fill, err = parseFill(d.Fill, a.dtype); err != nil {
		return nil, err
	}
	for _, name := range []string{"scale_factor", "add_offset"} {
		if d.Attributes[name] != nil {
			a.notes = append(a.notes, "attribute "+name+" not applied")
		}
	}
	return a, a.parseCodecs(d.Codecs)
}

// checkFields refuses what a later version may add, unless that says it can be ignored.
func checkFields(data []byte) error {
	fields, err := decodeJSON[map[string]json.RawMessage](data)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		field := struct {
			MustUnderstand bool `json:"must_understand"`
		}{true}
		if !slices.Contains(knownFields, name) && (json.Unmarshal(fields[name], &field) != nil || field.MustUnderstand) {
			return fmt.Errorf("the field %.40q is not supported", name)
		}
	}
	return err
}

// newArray returns one whose chunks are in C order.
func newArray(shape, chunk ndarray.Shape) (*array, error) {
	if len(shape) > ndarray.MaxDimensions {
		return nil, fmt.Errorf("the array has %d dimensions, and the limit is %d", len(shape), ndarray.MaxDimensions)
	}
	if shape == nil || len(chunk) != len(shape) {
		return nil, errors.New("expected a shape, and a chunk shape with as many dimensions")
	}
	a := &array{shape: shape, object: chunk, chunk: chunk}
	for d, size := range shape {
		if size == 0 {
			chunk[d] = max(1, chunk[d])
		}
		if size < 0 || size > blocks.MaxDimension || chunk[d] < 1 {
			return nil, fmt.Errorf("expected dimensions from 0 to 2^62 and chunks of at least 1, found the shape %v in chunks of %v", shape, chunk)
		}
		a.order = append(a.order, d)
	}
	_, fits := shape.Product()
	if _, chunkFits := append(ndarray.Shape{8}, chunk...).Product(); !fits || !chunkFits {
		return nil, fmt.Errorf("the shape %v in chunks of %v is over the limit of 2^62 cells, or 2^59 in a chunk", shape, chunk)
	}
	return a, nil
}

var typeStrings = map[string]string{
	"bool": "b1", "int8": "i1", "int16": "i2", "int32": "i4", "int64": "i8",
	"uint8": "u1", "uint16": "u2", "uint32": "u4", "uint64": "u8", "float16": "f2", "float32": "f4", "float64": "f8",
}

func parseDataType(name string) (ndarray.DType, error) {
	if strings.HasPrefix(name, "complex") {
		return ndarray.ParseDType("c")
	}
	if descr, known := typeStrings[name]; known {
		return ndarray.ParseDType(descr)
	}
	return ndarray.DType{}, fmt.Errorf("the data type %.40q is not supported; save the array as float64", name)
}
