// Package chain owns expressions of matrix products, such as "X.T @ (X @ v)":
// reading them, and choosing the order of their products. It is pure.
package chain

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits of an expression. Ordering a chain takes time cubic in its length.
const (
	MaxNames   = 256
	MaxNesting = 32
)

// Expr is a name or, if it has Factors, their product. Only names are transposed.
type Expr struct {
	Name       string
	Transposed bool
	Factors    []*Expr
}

// Leaves returns each use of a name, from left to right.
func (e *Expr) Leaves() (leaves []*Expr) {
	if e.Factors == nil {
		return []*Expr{e}
	}
	for _, factor := range e.Factors {
		leaves = append(leaves, factor.Leaves()...)
	}
	return leaves
}

// Names returns the distinct names, in the order of their first use.
func (e *Expr) Names() (names []string) {
	for _, leaf := range e.Leaves() {
		if !slices.Contains(names, leaf.Name) {
			names = append(names, leaf.Name)
		}
	}
	return names
}

// String writes the expression with the parentheses that it has.
func (e *Expr) String() string {
	switch {
	case e.Transposed:
		return e.Name + ".T"
	case e.Factors == nil:
		return e.Name
	}
	var texts []string
	for _, factor := range e.Factors {
		if text := factor.String(); factor.Factors == nil {
			texts = append(texts, text)
		} else {
			texts = append(texts, "("+text+")")
		}
	}
	return strings.Join(texts, " @ ")
}

// transpose applies (A @ B).T = B.T @ A.T.
func (e *Expr) transpose() {
	e.Transposed = !e.Transposed && e.Factors == nil
	slices.Reverse(e.Factors)
	for _, factor := range e.Factors {
		factor.transpose()
	}
}

// SyntaxError says where an expression stops making sense.
type SyntaxError struct {
	Text string
	// Offset is in bytes.
	Offset  int
	Problem string
}

func (e *SyntaxError) Error() string {
	const shown = 40
	before := []rune(e.Text[:e.Offset])
	if len(before) == 0 {
		return "the expression " + e.Problem + " at its start"
	}
	return fmt.Sprintf("the expression %s at character %d, after %q", e.Problem, len(before)+1, string(before[max(0, len(before)-shown):]))
}

type parser struct {
	text, rest string
	names      int
}

// Parse reads names, "@", ".T" and parentheses.
func Parse(text string) (*Expr, error) {
	p := &parser{text: text, rest: text}
	e, err := p.product(0)
	if err == nil && p.rest != "" {
		return nil, p.fail(`needs "@", ".T" or its end`)
	}
	return e, err
}

func (p *parser) fail(problem string) error {
	return &SyntaxError{p.text, len(p.text) - len(p.rest), problem}
}

// take passes over spaces, and then over token if that is next.
func (p *parser) take(token string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeftFunc(p.rest, unicode.IsSpace), token)
	return found
}

func (p *parser) product(depth int) (*Expr, error) {
	var factors []*Expr
	for more := true; more; more = p.take("@") {
		factor, err := p.factor(depth)
		if err != nil {
			return nil, err
		}
		for p.take(".T") {
			factor.transpose()
		}
		factors = append(factors, factor)
	}
	if len(factors) == 1 {
		return factors[0], nil
	}
	return &Expr{Factors: factors}, nil
}

func (p *parser) factor(depth int) (*Expr, error) {
	if p.take("(") {
		if depth == MaxNesting {
			return nil, p.fail(fmt.Sprintf("is nested over %d deep", MaxNesting))
		}
		e, err := p.product(depth + 1)
		if err == nil && !p.take(")") {
			return nil, p.fail(`needs "@", ".T" or ")"`)
		}
		return e, err
	}
	rest := strings.TrimLeftFunc(p.rest, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })
	name := p.rest[:len(p.rest)-len(rest)]
	if first, _ := utf8.DecodeRuneInString(name); name == "" || unicode.IsDigit(first) {
		return nil, p.fail(`needs a name or "("`)
	}
	if p.names++; p.names > MaxNames {
		return nil, p.fail(fmt.Sprintf("has over %d factors", MaxNames))
	}
	p.rest = rest
	return &Expr{Name: name}, nil
}
