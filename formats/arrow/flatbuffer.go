package arrow

import (
	"errors"
	"fmt"
	"iter"

	flatbuffers "github.com/google/flatbuffers/go"
)

// The fields of the format's tables, by their place in Message.fbs, File.fbs and Schema.fbs.
// arrow-go keeps its generated accessors to itself.
const (
	messageVersion, messageKind, messageHeader, messageBodyLength = 0, 1, 2, 3

	footerVersion, footerSchema, footerDictionaries, footerBatches = 0, 1, 2, 3

	batchLength, batchNodes, batchBuffers, batchCompression, batchVariadicCounts = 0, 1, 2, 3, 4

	dictionaryID, dictionaryBatch, dictionaryIsDelta = 0, 1, 2

	schemaFields, schemaMetadata = 1, 2

	fieldName, fieldKind, fieldType, fieldDictionary, fieldChildren, fieldMetadata = 0, 2, 3, 4, 5, 6

	pairKey, pairValue = 0, 1

	compressionCodec, encodingID, unionTypeIDs, timestampZone = 0, 0, 1, 1
	kindTimestamp, kindUnion                                  = 10, 14
)

var errMetadata = errors.New("its metadata is damaged")

// guarded runs code that reads flatbuffers, which panics at an offset outside them.
func guarded(parse func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errMetadata, cause)
		}
	}()
	return parse()
}

// table is a flatbuffer's table. Its methods are for guarded code.
type table struct{ flatbuffers.Table }

func root(data []byte) table {
	return table{flatbuffers.Table{Bytes: data[:len(data):len(data)], Pos: flatbuffers.GetUOffsetT(data)}}
}

func slot(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

func (t table) offset(field int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(slot(field)))
}

func (t table) has(field int) bool { return t.offset(field) != 0 }

func (t table) byte(field int) byte { return t.GetByteSlot(slot(field), 0) }

func (t table) int64(field int) int64 { return t.GetInt64Slot(slot(field), 0) }

func (t table) at(pointer flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(pointer)}}
}

func (t table) table(field int) table {
	if !t.has(field) {
		panic("a table is absent")
	}
	return t.at(t.Pos + t.offset(field))
}

// vector returns where the items of a vector or a string start, and their count.
func (t table) vector(field, itemSize int) (start, count int) {
	if !t.has(field) {
		return 0, 0
	}
	start, count = int(t.Vector(t.offset(field))), t.VectorLen(t.offset(field))
	if count < 0 || start > len(t.Bytes) || count > (len(t.Bytes)-start)/itemSize {
		panic("a vector is longer than its message")
	}
	return start, count
}

// tables yields the items of a vector of tables.
func (t table) tables(field int) iter.Seq[table] {
	return func(yield func(table) bool) {
		start, count := t.vector(field, flatbuffers.SizeUOffsetT)
		for i := range count {
			if !yield(t.at(flatbuffers.UOffsetT(start + i*flatbuffers.SizeUOffsetT))) {
				return
			}
		}
	}
}
