package builtin

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"example.com/sluice/internal/table"
)

// castNumber is CAST(v AS STRING FORMAT format).
func castNumber(v table.Value, format string) (table.Value, error) {
	f, err := parseNumberFormat(format)
	if err != nil {
		return table.Null, err
	}
	var text string
	switch number := toFloat(v); {
	case f.roman != "":
		if !(number >= 0.5 && number < 3999.5) {
			return fail("the FORMAT element RN takes a number from 1 to 3999, not %s", castText(v))
		}
		text = f.romanText(int(math.Round(number)))
	case f.hexadecimal:
		text = f.signed(f.hexadecimalText(v), number)
	case !isFinite(number):
		text = f.signed(f.nonFiniteText(number), number)
	default:
		text = f.decimalText(v)
	}
	if f.compact {
		text = strings.TrimSpace(text)
	}
	return table.String(text), nil
}

// signed puts the sign and the currency next to the digits, within their padding.
func (f *numberFormat) signed(padded string, number float64) string {
	marks := map[string][2]string{"": {" ", "-"}, "S": {"+", "-"}, "MI": {" ", "-"}, "PR": {"  ", "<>"}}[f.sign]
	mark := marks[0]
	if math.IsNaN(number) {
		mark = blanks(len(mark))
	} else if number < 0 {
		mark = marks[1]
	}
	before := 0
	if f.sign == "" || f.sign == "PR" || f.signFirst {
		before = 1
	}
	digits := strings.TrimLeft(padded, " ")
	return blanks(len(padded)-len(digits)) + mark[:before] + f.currency + digits + mark[before:]
}

func blanks(count int) string { return strings.Repeat(" ", count) }

func (f *numberFormat) decimalText(v table.Value) string {
	mantissa, power := f.round(v)
	whole, fraction, _ := strings.Cut(mantissa, ".")
	whole = strings.TrimLeft(whole, "0")
	if f.compact {
		fraction = strings.TrimRight(fraction, "0")
	}
	blank := f.blankZero && whole == ""
	if whole == "" && f.whole != "" && (fraction == "" || f.exponent != "") {
		whole = "0"
	}
	text := f.overflowText()
	if len(whole) <= len(f.whole)-strings.Count(f.whole, ",") {
		text = f.place(whole) + strings.TrimPrefix(f.point, "V") + fraction
		if f.exponent != "" {
			text += fmt.Sprintf("%s%+03d", f.exponent, power)
		}
	}
	text = f.signed(text, toFloat(v))
	if blank {
		return blanks(len(text))
	}
	return text
}

// round spells a finite number, without its sign, to the format's scale. The power is 0 unless the format has an exponent.
func (f *numberFormat) round(v table.Value) (mantissa string, power int) {
	if v.Kind() == table.KindFloat64 {
		verb := byte('f')
		if f.exponent != "" {
			verb = 'e'
		}
		mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(math.Abs(v.Float64()), verb, f.scale, 64), "e")
		power, _ = strconv.Atoi(exponent) // which is 0 if there is none
		return mantissa, power
	}
	d, scale := exactDecimal(v).Abs(), int32(f.scale)
	if f.exponent != "" && !d.IsZero() {
		power = len(d.Coefficient().String()) + int(d.Exponent()) - 1
		if d.Shift(int32(-power)).Round(scale).Equal(decimal.NewFromInt(10)) {
			power++
		}
	}
	return d.Shift(int32(-power)).StringFixed(scale), power
}

// exactDecimal takes a finite number. For a float, it is right only as far as rounding to an integer needs.
func exactDecimal(v table.Value) decimal.Decimal {
	switch v.Kind() {
	case table.KindInt64:
		return decimal.NewFromInt(v.Int64())
	case table.KindFloat64:
		return decimal.NewFromFloatWithExponent(v.Float64(), 0)
	}
	return v.Decimal()
}

// place sets digits in the elements before the point, from the right. Zeros pad them as far as the first 0, and then spaces.
func (f *numberFormat) place(digits string) string {
	text, firstZero := []byte(blanks(len(f.whole))), strings.IndexByte(f.whole, '0')
	for i := len(text) - 1; i >= 0 && (digits != "" || firstZero >= 0 && i >= firstZero); i-- {
		switch {
		case f.whole[i] == ',':
			text[i] = ','
		case digits == "":
			text[i] = '0'
		default:
			text[i], digits = digits[len(digits)-1], digits[:len(digits)-1]
		}
	}
	return string(text)
}

var digitsAsHashes = strings.NewReplacer("0", "#", "9", "#", "X", "#", "x", "#")

// overflowText stands for a number that has too many digits.
func (f *numberFormat) overflowText() string {
	after := f.scale + len("E+00")*len(f.exponent)
	return digitsAsHashes.Replace(f.whole) + strings.TrimPrefix(f.point, "V") + strings.Repeat("#", after)
}

func (f *numberFormat) nonFiniteText(number float64) string {
	word, overflow := "INF", f.overflowText()
	if math.IsNaN(number) {
		word = "NAN"
	}
	switch {
	case f.exponent != "":
		return fmt.Sprintf("%*s", len(overflow), word)
	case len(f.whole) < len(word):
		return overflow
	case f.compact:
		return word
	}
	return fmt.Sprintf("%*s", len(f.whole), word) + blanks(len(overflow)-len(f.whole))
}

func (f *numberFormat) hexadecimalText(v table.Value) string {
	if !isFinite(toFloat(v)) {
		return f.overflowText()
	}
	digits := exactDecimal(v).Abs().Round(0).BigInt().Text(16)
	if len(digits) > len(f.whole) {
		return f.overflowText()
	}
	text, upper := []byte(f.place(digits)), true
	for i := len(text) - 1; i >= 0; i-- {
		if f.whole[i] != '0' { // which has the letter case of the next X
			upper = f.whole[i] == 'X'
		}
		if upper && text[i] >= 'a' {
			text[i] -= 'a' - 'A'
		}
	}
	return string(text)
}

// romanDigits spells 0 to 9 by the places in romanLetters of a power of ten, five times that, and the next power.
var romanDigits = [10][]int{{}, {0}, {0, 0}, {0, 0, 0}, {0, 1}, {1}, {1, 0}, {1, 0, 0}, {1, 0, 0, 0}, {0, 2}}

const romanLetters = "IVXLCDM"

func (f *numberFormat) romanText(number int) string {
	var numeral []byte
	for i, digit := range fmt.Sprintf("%04d", number) {
		for _, place := range romanDigits[digit-'0'] {
			numeral = append(numeral, romanLetters[2*(3-i)+place])
		}
	}
	text := fmt.Sprintf("%15s", numeral)
	if f.roman[0] == 'r' {
		return strings.ToLower(text)
	}
	return text
}
