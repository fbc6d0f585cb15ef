package mtd

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text"
)

const maxDepth = 32

func parse(content []byte) (*Metadata, error) {
	if tooDeep(content) {
		return nil, fmt.Errorf("it nests deeper than the limit of %d", maxDepth)
	}
	// The newline ends a comment on the last line.
	content, err := hujson.Standardize(append(content, '\n'))
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	var keys map[string]json.RawMessage
	if json.Unmarshal(content, &keys) != nil || keys == nil {
		return nil, fmt.Errorf("expected a JSON object, found %s", text.Quote(bytes.TrimSpace(content)))
	}
	m := &Metadata{DataType: Matrix}
	for _, err := range []error{
		word(keys, "data_type", &m.DataType), word(keys, "format", &m.Format),
		word(keys, "value_type", &m.ValueType), word(keys, "schema", &m.Schema),
		count(keys, "rows", &m.Rows), count(keys, "cols", &m.Cols), count(keys, "rows_in_block", &m.BlockSize),
		decode(keys, "sep", "a string", &m.Sep), decode(keys, "indSep", "a string", &m.IndexSep),
		flag(keys, "header", &m.Header), flag(keys, "fill", &m.Fill),
		number(keys, "default", &m.Default), words(keys, "naStrings", &m.Missing),
	} {
		if err != nil {
			return nil, err
		}
	}
	m.BlockSize = max(0, m.BlockSize)
	if count(keys, "nnz", &m.NonZeros) != nil {
		m.NonZeros = formats.Unknown
	}
	return m, nil
}

func decode[T string | []string](keys map[string]json.RawMessage, key, what string, dst *T) error {
	if raw, ok := keys[key]; ok && json.Unmarshal(raw, dst) != nil {
		return fmt.Errorf("expected %s for %q, found %s", what, key, text.Quote(raw))
	}
	return nil
}

func word(keys map[string]json.RawMessage, key string, dst *string) error {
	err := decode(keys, key, "a string", dst)
	*dst = strings.ToLower(*dst)
	return err
}

// words reads a list of strings, or one.
func words(keys map[string]json.RawMessage, key string, dst *[]string) error {
	if bytes.HasPrefix(keys[key], []byte(`"`)) {
		*dst = make([]string, 1)
		return decode(keys, key, "a string", &(*dst)[0])
	}
	return decode(keys, key, "a list of strings", dst)
}

// flag reads true or false, in any case, and quoted or not.
func flag(keys map[string]json.RawMessage, key string, dst **bool) error {
	return optional(keys, key, "true or false", dst, func(field []byte) (bool, bool) {
		v, err := strconv.ParseBool(string(field))
		return v, err == nil
	})
}

func number(keys map[string]json.RawMessage, key string, dst **float64) error {
	return optional(keys, key, "a number", dst, text.ParseFloat)
}

func optional[T bool | float64](keys map[string]json.RawMessage, key, what string, dst **T, parse func([]byte) (T, bool)) error {
	raw, ok := keys[key]
	if !ok || string(raw) == "null" {
		return nil
	}
	v, ok := parse(bytes.Trim(raw, `"`))
	if !ok {
		return fmt.Errorf("expected %s for %q, found %s", what, key, text.Quote(raw))
	}
	*dst = &v
	return nil
}

// count reads a number, quoted or not. SystemDS too writes -1 for an unknown one.
func count(keys map[string]json.RawMessage, key string, dst *int64) error {
	raw, ok := keys[key]
	if !ok {
		*dst = formats.Unknown
		return nil
	}
	if *dst, ok = text.ParseWhole(bytes.Trim(raw, `"`)); !ok || *dst < formats.Unknown || *dst > blocks.MaxDimension {
		return fmt.Errorf("expected a whole number up to 2^62 for %q, found %s", key, text.Quote(raw))
	}
	return nil
}

// tooDeep looks at the nesting before the parser does, which recurses without limit.
func tooDeep(content []byte) bool {
	skipTo := func(from int, end string) int {
		if i := bytes.Index(content[from:], []byte(end)); i >= 0 {
			return from + i + len(end) - 1
		}
		return len(content)
	}
	for i, depth := 0, 0; i < len(content); i++ {
		switch b := content[i]; {
		case b == '"':
			for i++; i < len(content) && content[i] != '"'; i++ {
				if content[i] == '\\' {
					i++
				}
			}
		case bytes.HasPrefix(content[i:], []byte("//")):
			i = skipTo(i+2, "\n")
		case bytes.HasPrefix(content[i:], []byte("/*")):
			i = skipTo(i+2, "*/")
		case b == '}' || b == ']':
			depth--
		case b == '{' || b == '[':
			if depth++; depth > maxDepth {
				return true
			}
		}
	}
	return false
}
