// Package tex turns any text into LaTeX that prints it.
package tex

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Brackets and the star are in braces so that a preceding \\ cannot take them for its argument.
var commands = map[rune]string{
	'\\': `\textbackslash{}`, '~': `\textasciitilde{}`, '^': `\textasciicircum{}`,
	'#': `\#`, '$': `\$`, '%': `\%`, '&': `\&`, '_': `\_`, '{': `\{`, '}': `\}`,
	'<': `\textless{}`, '>': `\textgreater{}`, '|': `\textbar{}`, '"': `\texttt{"}`, '`': `\textasciigrave{}`,
	'[': `{[}`, ']': `{]}`, '*': `{*}`,
	'µ': `\textmu{}`, 'μ': `\textmu{}`, '×': `$\times$`, '≤': `$\leq$`, '≥': `$\geq$`, '→': `$\rightarrow$`,
	'–': `\textendash{}`, '…': `\dots{}`, '−': `$-$`,
}

// longest is the number of bytes of a text that are kept: TeX stops at a line or a box that is too long.
const longest = 1500

// Escape returns LaTeX for text. A character that pdfLaTeX would stop at is spelled as its code point.
func Escape(text string) string {
	var b strings.Builder
	var previous rune
	for i, r := range norm.NFC.String(text) {
		switch {
		case i > longest:
			return b.String() + commands['…']
		case commands[r] != "":
			b.WriteString(commands[r])
		case r == '-' && previous == '-': // the hyphens of a flag are not a dash
			b.WriteString("{}-")
		case unicode.IsControl(r):
			b.WriteByte(' ')
		case r < unicode.MaxASCII || typesettable(r):
			b.WriteRune(r)
		default:
			fmt.Fprintf(&b, "{[}%U{]}", r)
		}
		previous = r
	}
	return b.String()
}

// typesettable reports whether r is a Latin letter that LaTeX's default fonts can build.
func typesettable(r rune) bool {
	const ogonek, endOfLatinA = '\u0328', '\u017f'
	parts := []rune(norm.NFD.String(string(r)))
	return r < endOfLatinA && len(parts) == 2 && parts[1] != ogonek || strings.ContainsRune("ßæÆøØłŁœŒ", r)
}
