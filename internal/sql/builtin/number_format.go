package builtin

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"example.com/sluice/internal/table"
)

// numberFormat is the FORMAT of a cast from a number to STRING.
type numberFormat struct {
	// whole has the elements before the point: 0, 9 and commas, or else 0, X and x.
	whole string
	// point is ".", "V" or empty, and scale counts the digits after it.
	point string
	scale int
	// exponent is the letter that begins one, and sign is S, MI or PR. Either may be empty.
	exponent, sign string
	signFirst      bool
	currency       string
	// roman is RN as it was written, or empty.
	roman string
	// compact is FM, and blankZero is B.
	hexadecimal, compact, blankZero bool
}

const maxHexDigits = 16

var (
	numberElement = regexp.MustCompile(`^(?i:EEEE|FM|MI|PR|RN|[09X.D,GVSB$CL])`)
	// numberLayout orders the elements other than flags, once D, G and letter case are out of the way.
	numberLayout = regexp.MustCompile(`^(S?)(?:([0Xx]*[Xx][0Xx]*)|([09][09,]*)?(?:([.V])([09]*))?(EEEE|eeee)?)(S|MI|PR)?$`)
	currencies   = map[string]string{"$": "$", "L": "$", "l": "$", "C": "USD", "c": "usd"}
)

var parseNumberFormat = cached(func(text string) (*numberFormat, error) {
	f := &numberFormat{}
	layout, err := f.takeFlags(text)
	if err == nil {
		err = f.takeLayout(layout)
	}
	if err != nil {
		return nil, fmt.Errorf("the number FORMAT %s is not valid: %w", table.Quote(text), err)
	}
	return f, nil
})

// takeFlags notes the elements that may stand anywhere, and returns the others as numberLayout spells them.
func (f *numberFormat) takeFlags(text string) (string, error) {
	var layout strings.Builder
	for text != "" {
		written := numberElement.FindString(text)
		if written == "" || length(written) != int64(len(written)) {
			return "", fmt.Errorf("no element begins at %s", table.Quote(text))
		}
		text = text[len(written):]
		repeated := false
		switch element := strings.ToUpper(written); element {
		case "FM":
			repeated, f.compact = f.compact, true
		case "B":
			repeated, f.blankZero = f.blankZero, true
		case "$", "C", "L":
			repeated, f.currency = f.currency != "", currencies[written]
		case "RN":
			repeated, f.roman = f.roman != "", written
		case "D":
			layout.WriteByte('.')
		case "G":
			layout.WriteByte(',')
		case "X", "EEEE":
			layout.WriteString(strings.Repeat(written[:1], len(written)))
		default:
			layout.WriteString(element)
		}
		if repeated {
			return "", errors.New("it may have FM, B, RN and a currency only once each")
		}
	}
	return layout.String(), nil
}

func (f *numberFormat) takeLayout(layout string) error {
	decorated := f.blankZero || f.currency != ""
	if f.roman != "" {
		if layout != "" || decorated {
			return errors.New("RN goes with no element but FM")
		}
		return nil
	}
	parts := numberLayout.FindStringSubmatch(layout)
	if parts == nil {
		return errors.New("its elements must be S, digits and group separators, a point or V, digits, EEEE, " +
			"and S, MI or PR, in that order; X goes only with 0, FM and a sign")
	}
	first, hexadecimal, whole, point, fraction, exponent, last := parts[1], parts[2], parts[3], parts[4], parts[5], parts[6], parts[7]
	f.sign, f.signFirst = first+last, first != ""
	f.whole, f.hexadecimal = hexadecimal+whole, hexadecimal != ""
	f.point, f.scale = point, len(fraction)
	switch {
	case first != "" && last != "":
		return errors.New("it may have only one of S, MI and PR")
	case f.whole == "" && f.scale == 0:
		return errors.New("it needs a 0, 9 or X")
	case f.hexadecimal && decorated:
		return errors.New("the element X goes only with 0, FM and a sign")
	case len(hexadecimal) > maxHexDigits:
		return fmt.Errorf("it may have at most %d hexadecimal digits", maxHexDigits)
	case exponent != "" && (point == "V" || strings.Contains(whole, ",")):
		return errors.New("EEEE goes with neither V nor a group separator")
	case exponent != "":
		f.exponent, f.whole = exponent[:1], whole[max(0, len(whole)-1):]
	}
	return nil
}
