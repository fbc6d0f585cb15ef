package main

import (
	"fmt"
	"strings"
)

// A machine is one instruction set at one precision. The kernels are written once against it.
// Destinations come first.
type machine interface {
	integerUnit
	vectorUnit

	begin(f function)
	end()
	label(name string)
	comment(text string)
}

// integerUnit computes addresses and runs loops.
type integerUnit interface {
	move(dst gp, src operand)
	add(dst, src operand) // dst is a gp or a param
	subtract(dst gp, src operand)
	multiply(dst gp, src operand)
	clamp(dst, most gp)
	toBytes(dst operand) // scales a count of elements
	// multiples returns index terms for 0, stride, 2*stride, ..., taking registers as it needs.
	multiples(stride gp, n int) []index
	jump(target string)
	jumpIf(x operand, is relation, y operand, target string)
	countDown(counter operand, target string) // jumps unless the counter reaches 0
	prefetch(at address, into cacheLevel)
}

// vectorUnit does the arithmetic.
type vectorUnit interface {
	zero(dst vec)
	copy(dst, src vec)
	load(dst vec, at address, e extent) // zeroes the lanes that it does not load
	store(at address, src vec, e extent)
	// setPart sets the lanes of a part. Any count from the vector's length to 64 means all.
	setPart(count operand)

	loadFactor(dst vec, at address)            // loads one element for fmaFactor
	fmaFactor(sum, factor vec, x source)       // sum += factor's element * x
	fma(sum, x vec, y source)                  // sum += x * y
	plus(dst, x vec, y source)                 // dst = x + y
	minus(dst, x, y vec)                       // dst = x - y
	sumLanes(v vec)                            // adds upper halves to lower, leaving the total in lane 0
	zeroUnlessFinite(v vec)                    // lane by lane
	interleave(bytes int, low, high, x, y vec) // one stage of a transpose; high may be y

	prepareCanonical()
	canonical(v vec) vec // returns the register that holds the result, until the next call
}

type (
	gp  int // a general register, from 1
	vec int // a vector register, from 0
	imm int

	// param is an argument where the caller put it. A kernel may overwrite it.
	param struct {
		name   string
		offset int
	}

	// index is reg*scale, or nothing if it is the zero value.
	index struct {
		reg   gp
		scale int
	}

	address struct {
		base gp
		index
		offset int
	}

	operand interface{ isOperand() }
	source  interface{ isSource() }
)

func (gp) isOperand()      {}
func (imm) isOperand()     {}
func (param) isOperand()   {}
func (address) isOperand() {}
func (vec) isSource()      {}
func (address) isSource()  {}

func (r gp) at(offset int) address { return address{base: r, offset: offset} }

func (r gp) indexed(i index, offset int) address { return address{r, i, offset} }

// extent says which lanes a load or store touches.
type extent int

const (
	whole  extent = iota
	part          // the first few, as setPart says
	single        // the first
)

type relation int

const (
	equal relation = iota
	unequal
	less
	atLeast
)

type cacheLevel int

const (
	level1 cacheLevel = iota
	level2
)

// function is a kernel's name and parameter list. Every parameter is 8 bytes.
type function struct{ name, params string }

func (f function) paramNames() []string {
	var names []string
	for declaration := range strings.SplitSeq(f.params, ",") {
		names = append(names, strings.Fields(declaration)[0])
	}
	return names
}

// frame is what the back ends share: the precision, and the current function's registers and labels.
type frame struct {
	size      int // of an element, in bytes
	gps       int // general registers taken
	labels    int
	partCount operand
}

func (f *frame) reset() { *f = frame{size: f.size} }

func (f *frame) newGP() gp {
	f.gps++
	return gp(f.gps)
}

func (f *frame) newLabel(stem string) string {
	f.labels++
	return fmt.Sprint(stem, f.labels)
}

// byPrecision returns the float32 or the float64 variant.
func byPrecision[V any](f *frame, for32, for64 V) V {
	if f.size == 4 {
		return for32
	}
	return for64
}

func (f *frame) canonicalNaN() uint64 { return byPrecision[uint64](f, 0x7FC00000, 0x7FF8000000000000) }
