package zarr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/internal/compress"
)

const (
	transposeCodec, bytesCodec, shardingCodec, checksumCodec = "transpose", "bytes", "sharding_indexed", "crc32c"
	// maxFilters bounds the decoders that a chunk needs at once.
	maxFilters = 3
)

// compressors go by their names in version 3, and by those of numcodecs.
var compressors = map[string]*compress.Codec{"gzip": compress.Gzip, "zstd": compress.Zstd, "zlib": compress.Zlib, "bz2": compress.Bzip2}

func unsupportedCodec(name string) error {
	return fmt.Errorf("the codec %.40q is not supported; save the array with zstd, gzip or no compressor, and no filters", name)
}

// parseCodecs reads a chain: transposes, then bytes or sharding, then filters.
func (a *array) parseCodecs(codecs []extension) error {
	for i, codec := range codecs {
		if !slices.Contains([]string{transposeCodec, bytesCodec, shardingCodec}, codec.Name) {
			if err := a.addFilter(codec.Name); err != nil {
				return err
			}
			break
		}
		c, err := codec.settings()
		switch rest := codecs[i+1:]; {
		case err != nil:
			return err
		case codec.Name == transposeCodec:
			if err := a.transpose(c.Order); err != nil {
				return err
			}
		case codec.Name == bytesCodec:
			return a.parseBytes(c.Endian, rest)
		case a.index != nil:
			return fmt.Errorf("the codec %s is not supported inside a shard", shardingCodec)
		case len(rest) > 0:
			return fmt.Errorf("the codec %.40q is not supported on whole shards; apply it to the chunks in them", rest[0].Name)
		default:
			return a.parseSharding(c)
		}
	}
	return errors.New("expected the codec bytes or sharding_indexed before any compressor or checksum")
}

func (a *array) transpose(order []int) error {
	if !slices.Equal(slices.Sorted(slices.Values(order)), slices.Sorted(slices.Values(a.order))) {
		return fmt.Errorf("the order of a transpose must list each of the %d dimensions once, counting from 0", len(a.order))
	}
	for i, d := range order {
		order[i] = a.order[d]
	}
	a.order = order
	return nil
}

func (a *array) parseBytes(endian string, filters []extension) error {
	mark, given := map[string]string{"little": "<", "big": ">"}[endian]
	if !given && a.dtype.Size > 1 {
		return fmt.Errorf("expected the endian little or big, found %.40q", endian)
	}
	var err error
	a.dtype, err = ndarray.ParseDType(mark + typeStrings[a.dtype.String()])
	for i := 0; i < len(filters) && err == nil; i++ {
		err = a.addFilter(filters[i].Name)
	}
	return err
}

func (a *array) addFilter(name string) error {
	short := strings.TrimPrefix(name, "numcodecs.")
	switch {
	case compressors[short] == nil && name != checksumCodec:
		return unsupportedCodec(name)
	case len(a.filters) == maxFilters:
		return fmt.Errorf("a chunk has more than %d compressors and checksums, which is the limit", maxFilters)
	}
	a.filters = append(a.filters, short)
	return nil
}
