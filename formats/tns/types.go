package tns

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/text"
)

// valueType is what the values of a tensor, or of one of its columns, must be.
type valueType struct {
	// names has ours first, and then those of SystemDS.
	names []string
	// least and most bound a type of whole numbers, and are 0 for floats.
	least, most int64
}

var (
	wide    = &valueType{names: []string{"float64", "fp64", "double"}}
	narrow  = &valueType{names: []string{"float32", "fp32", "float"}}
	boolean = &valueType{names: []string{"bool", "boolean"}, most: 1}

	knownTypes = []*valueType{
		wide, narrow, boolean,
		{names: []string{"uint8"}, most: math.MaxUint8},
		{names: []string{"int32"}, least: math.MinInt32, most: math.MaxInt32},
		{names: []string{"int64", "int", "integer", "long"}, least: math.MinInt64, most: math.MaxInt64},
	}
)

// convert returns v as the type holds it. It declines integers too large to be sure of.
func (t *valueType) convert(v float64) (float64, bool) {
	switch t {
	case wide:
		return v, true
	case narrow:
		rounded := float64(float32(v))
		return rounded, math.IsInf(rounded, 0) == math.IsInf(v, 0)
	}
	return v, math.Abs(v) < 1<<53 && v == math.Trunc(v) && int64(v) >= t.least && int64(v) <= t.most
}

func (t *valueType) parse(field []byte) (float64, bool) {
	switch {
	case t == boolean && bytes.EqualFold(field, []byte("true")):
		return 1, true
	case t == boolean && bytes.EqualFold(field, []byte("false")):
		return 0, true
	}
	v, ok := text.ParseFloat(field)
	if !ok {
		return 0, false
	}
	if converted, ok := t.convert(v); ok || t.most == 0 {
		return converted, ok
	}
	n, ok := text.ParseWhole(field)
	return v, ok && n >= t.least && n <= t.most
}

// valueTypes is no type, one for all values, or one for each index of the second dimension.
type valueTypes []*valueType

func parseTypes(list string) (types valueTypes, err error) {
	for name := range strings.SplitSeq(strings.ToLower(list), ",") {
		name = strings.TrimSpace(name)
		i := slices.IndexFunc(knownTypes, func(t *valueType) bool { return slices.Contains(t.names, name) })
		if i < 0 {
			return nil, fmt.Errorf("values of type %.40q cannot be multiplied; type= takes %s", name, valueTypes(knownTypes))
		}
		types = append(types, knownTypes[i])
	}
	return types, nil
}

func (ts valueTypes) at(second int64) *valueType {
	switch len(ts) {
	case 0:
		return wide
	case 1:
		return ts[0]
	}
	return ts[second]
}

func (ts valueTypes) allAre(t *valueType) bool {
	return !slices.ContainsFunc(ts, func(other *valueType) bool { return other != t })
}

// held returns the type that the engine holds the values in.
func (ts valueTypes) held() blocks.Type {
	if len(ts) > 0 && ts.allAre(narrow) {
		return blocks.Float32
	}
	return blocks.Float64
}

// converter returns text.TupleShape's Convert.
func (ts valueTypes) converter() func(int64, float64) (float64, bool) {
	if ts.allAre(wide) {
		return nil
	}
	return func(second int64, v float64) (float64, bool) { return ts.at(second).convert(v) }
}

// String lists each type once.
func (ts valueTypes) String() string {
	var names []string
	for _, t := range ts {
		if !slices.Contains(names, t.names[0]) {
			names = append(names, t.names[0])
		}
	}
	return strings.Join(names, ", ")
}
