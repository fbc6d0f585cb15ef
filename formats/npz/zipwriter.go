package npz

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/mapmm/mapmm/formats/internal/ndarray"
)

// The records are those of PKWARE's APPNOTE.TXT, sections 4.3 and 4.5.
const (
	localSignature     = "PK\x03\x04"
	centralSignature   = "PK\x01\x02"
	endSignature       = "PK\x05\x06"
	end64Signature     = "PK\x06\x06"
	locator64Signature = "PK\x06\x07"

	zip64Version = 45
	zip64Tag     = 0x0001
	paddingTag   = 0xd935 // As in Android's zipalign.
	madeOnUnix   = 3 << 8
	regularFile  = 0o100644 << 16
	firstDOSDate = 1<<5 | 1 // 1 January 1980, for the same bytes on every run.
	inZip64      = math.MaxUint32
)

// zipWriter writes an archive of stored arrays. Unlike archive/zip it lets an
// array's values be written first, at a known and aligned offset, and the
// headers before them afterwards.
type zipWriter struct {
	out       io.WriterAt
	end       int64 // Of the last member.
	members   uint16
	directory record
}

// record builds little-endian fields.
type record []byte

func (r record) text(s string) record { return append(r, s...) }
func (r record) u16(v uint16) record  { return binary.LittleEndian.AppendUint16(r, v) }
func (r record) u32(v uint32) record  { return binary.LittleEndian.AppendUint32(r, v) }
func (r record) u64(v int64) record   { return binary.LittleEndian.AppendUint64(r, uint64(v)) }

// shared appends the fields that a local header and its directory entry have in common.
func (r record) shared(name string, crc, size uint32, extra record) record {
	const noFlags, stored, midnight = 0, 0, 0
	return r.u16(zip64Version).u16(noFlags).u16(stored).u16(midnight).u16(firstDOSDate).
		u32(crc).u32(size).u32(size).u16(uint16(len(name))).u16(uint16(len(extra)))
}

// localHeader returns the header of the next member, padded to align what
// follows. It is always zip64, like NumPy's, so its length is known beforehand.
func (z *zipWriter) localHeader(name string, content checksum) record {
	const fixed = 30 + 20 + 6
	padding := -(z.end + fixed + int64(len(name))) & (ndarray.Alignment - 1)
	extra := record{}.u16(zip64Tag).u16(16).u64(content.size).u64(content.size).
		u16(paddingTag).u16(uint16(2 + padding)).u16(ndarray.Alignment)
	extra = append(extra, make([]byte, padding)...)
	return append(record(localSignature).shared(name, content.crc, inZip64, extra).text(name), extra...)
}

// start returns where the values of the next member go, if it is a list.
func (z *zipWriter) start(array string, d ndarray.DType) int64 {
	return z.end + int64(len(z.localHeader(array+memberSuffix, checksum{}))+len(ndarray.FormatHeader(d, ndarray.Shape{0})))
}

// seal adds a list whose values have been written at start.
func (z *zipWriter) seal(array string, d ndarray.DType, values checksum) error {
	return z.add(array, ndarray.FormatHeader(d, ndarray.Shape{values.size / d.Size}), values)
}

// add adds a member that begins with head. The rest of it is already in place.
func (z *zipWriter) add(array string, head []byte, rest checksum) error {
	name, content := array+memberSuffix, checksumOf(head).then(rest)
	local := z.localHeader(name, content)
	size, offset := uint32(content.size), uint32(z.end)
	var extra record
	if max(content.size, z.end) >= inZip64 {
		size, offset = inZip64, inZip64
		extra = extra.u16(zip64Tag).u16(24).u64(content.size).u64(content.size).u64(z.end)
	}
	const noComment, firstDisk, binaryFile = 0, 0, 0
	z.directory = append(z.directory.text(centralSignature).u16(madeOnUnix|zip64Version).shared(name, content.crc, size, extra).
		u16(noComment).u16(firstDisk).u16(binaryFile).u32(regularFile).u32(offset).text(name), extra...)
	_, err := z.out.WriteAt(append(local, head...), z.end)
	z.end += int64(len(local)) + content.size
	z.members++
	return err
}

// close writes the directory.
func (z *zipWriter) close() error {
	const firstDisk, disks, noComment, end64Size = 0, 1, 0, 44
	r, size := z.directory, int64(len(z.directory))
	if z.end >= inZip64 {
		r = r.text(end64Signature).u64(end64Size).u16(madeOnUnix | zip64Version).u16(zip64Version).u32(firstDisk).u32(firstDisk).
			u64(int64(z.members)).u64(int64(z.members)).u64(size).u64(z.end)
		r = r.text(locator64Signature).u32(firstDisk).u64(z.end + size).u32(disks)
	}
	r = r.text(endSignature).u16(firstDisk).u16(firstDisk).u16(z.members).u16(z.members).
		u32(uint32(size)).u32(uint32(min(z.end, inZip64))).u16(noComment)
	_, err := z.out.WriteAt(r, z.end)
	return err
}
