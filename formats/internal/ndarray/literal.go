package ndarray

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// literal parses the Python dictionary of a header. After the first error, its
// methods consume nothing.
type literal struct {
	rest string
	err  error
}

func parseHeader(text string) (Header, error) {
	var h Header
	p := literal{rest: text}
	seen := map[string]bool{}
	p.sequence("{", "}", func() {
		key := p.quoted()
		p.expect(":")
		switch seen[key] = true; key {
		case "descr":
			h.DType = p.dtype()
		case "fortran_order":
			h.Fortran = p.boolean()
		case "shape":
			h.Shape = p.shape()
		default:
			p.fail(fmt.Errorf("the header has the unknown key %.40q", key))
		}
	})
	if len(seen) < 3 {
		p.fail(errors.New("the header lacks one of descr, fortran_order and shape"))
	}
	// Some writers pad with NULs.
	if p.rest = strings.TrimLeft(p.rest, blanks+"\x00"); p.rest != "" {
		p.unexpected("its end")
	}
	return h, p.err
}

const blanks = " \t\r\n"

func (p *literal) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *literal) unexpected(want string) {
	p.fail(fmt.Errorf("the header is malformed: expected %s at %.20q", want, p.rest))
}

// accept skips blanks, and consumes token if it comes next.
func (p *literal) accept(token string) (found bool) {
	if p.err == nil {
		p.rest, found = strings.CutPrefix(strings.TrimLeft(p.rest, blanks), token)
	}
	return found
}

func (p *literal) expect(token string) {
	if !p.accept(token) {
		p.unexpected(strconv.Quote(token))
	}
}

// sequence parses items between brackets. A last comma is optional.
func (p *literal) sequence(opening, closing string, item func()) {
	p.expect(opening)
	for p.err == nil && !p.accept(closing) {
		if item(); !p.accept(",") {
			p.expect(closing)
			return
		}
	}
}

func (p *literal) quoted() string {
	p.accept("u") // Python 2 marks Unicode strings.
	for _, quote := range []string{"'", `"`} {
		if p.accept(quote) {
			if text, rest, closed := strings.Cut(p.rest, quote); closed {
				p.rest = rest
				return text
			}
		}
	}
	p.unexpected("a string")
	return ""
}

func (p *literal) boolean() bool {
	if p.accept("True") {
		return true
	}
	if !p.accept("False") {
		p.unexpected("True or False")
	}
	return false
}

func (p *literal) dtype() DType {
	if p.accept("[") || p.accept("(") {
		p.fail(errStructured)
	}
	d, err := ParseDType(p.quoted())
	p.fail(err)
	return d
}

func (p *literal) shape() (shape Shape) {
	p.sequence("(", ")", func() {
		rest := strings.TrimLeft(p.rest, "-0123456789")
		d, err := strconv.ParseInt(strings.TrimSuffix(p.rest, rest), 10, 64)
		if errors.Is(err, strconv.ErrSyntax) {
			p.unexpected("a dimension")
		}
		p.rest, shape = rest, append(shape, d)
		p.accept("L") // Python 2 marks long integers.
		p.fail(CheckShape(shape))
	})
	return shape
}
