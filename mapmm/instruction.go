package mapmm

import (
	"fmt"
	"strings"

	"github.com/mapmm/mapmm/partition"
)

// Instruction is a product in the form of SystemDS's mapmm instruction.
type Instruction struct {
	// A, B and C are the names of the operands and of the result.
	A, B, C string
	Side    partition.Side
	// OutputEmpty says whether a format that stores blocks writes the empty ones.
	OutputEmpty bool
	Aggregation Aggregation
}

// ParseInstruction reads "mapmm A B C RIGHT true MULTI_BLOCK", SystemDS's own
// form with ° between the fields, or that form as its explain prints it.
func ParseInstruction(text string) (Instruction, error) {
	fields := strings.FieldsFunc(text, func(r rune) bool { return r == '°' || strings.ContainsRune(" \t\r\n", r) })
	if len(fields) > 0 && fields[0] == "SPARK" {
		fields = fields[1:]
	}
	if len(fields) != 7 || !strings.EqualFold(fields[0], "mapmm") {
		return Instruction{}, fmt.Errorf("%q is not one mapmm instruction, such as 'mapmm A B C RIGHT true MULTI_BLOCK'", text)
	}
	in := Instruction{
		A: operandName(fields[1]), B: operandName(fields[2]), C: operandName(fields[3]),
		Side:        partition.Side(strings.ToLower(fields[4])),
		OutputEmpty: strings.EqualFold(fields[5], "true"),
		Aggregation: Aggregation(strings.ReplaceAll(strings.ToLower(fields[6]), "_", "-")),
	}
	if !in.OutputEmpty && !strings.EqualFold(fields[5], "false") {
		return Instruction{}, fmt.Errorf("the instruction's outputEmpty must be true or false, not %q", fields[5])
	}
	return in, in.validate()
}

// operandName drops the data type and the value type from an operand.
func operandName(field string) string {
	name, _, _ := strings.Cut(field, "·")
	name, _, _ = strings.Cut(name, ".MATRIX.")
	return name
}

func (in Instruction) validate() error {
	if in.Side != partition.Left && in.Side != partition.Right {
		return fmt.Errorf("the instruction's side must be LEFT or RIGHT, not %q", enumName(in.Side))
	}
	if a := in.Aggregation; a != NoAggregation && a != SingleBlock && a != MultiBlock {
		return fmt.Errorf("the instruction's aggregation must be NONE, SINGLE_BLOCK or MULTI_BLOCK, not %q", enumName(a))
	}
	return nil
}

func enumName[S ~string](value S) string {
	return strings.ReplaceAll(strings.ToUpper(string(value)), "-", "_")
}

func (in Instruction) String() string {
	return fmt.Sprintf("mapmm %s %s %s %s %t %s", in.A, in.B, in.C, enumName(in.Side), in.OutputEmpty, enumName(in.Aggregation))
}

// check fails if the instruction's aggregation would give a wrong result for
// the plan's shapes. The plan holds the one that they call for.
func (in Instruction) check(p *Plan) error {
	switch {
	case in.Aggregation == NoAggregation && p.Inner > p.BlockSize:
		return fmt.Errorf("aggregation NONE is wrong here: the inner dimension, %d, is more than one block of %d; use %s",
			p.Inner, p.BlockSize, enumName(p.Aggregation))
	case in.Aggregation == SingleBlock && max(p.Rows, p.Cols) > p.BlockSize:
		return fmt.Errorf("aggregation SINGLE_BLOCK is wrong here: the result, %d × %d, is more than one block of %d; use %s",
			p.Rows, p.Cols, p.BlockSize, enumName(p.Aggregation))
	}
	return in.validate()
}

// Instruction returns the plan as an instruction on operands named A, B and C.
func (p *Plan) Instruction() Instruction {
	return Instruction{A: "A", B: "B", C: "C", Side: p.Side, OutputEmpty: p.Method != SparseMethod, Aggregation: p.Aggregation}
}
