package expect

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

var root = strings.Repeat("ab", 32)

func describe(l *List) string {
	var parts []string
	for _, item := range l.Items {
		part := fmt.Sprint(item.Line, ":", item.Scope)
		if item.Root != nil {
			part += " " + item.Root.String()[:4]
		}
		parts = append(parts, part)
	}
	return fmt.Sprint(strings.Join(parts, "|"), " ", l.Unused)
}

func TestListsAsAuditorsHaveThem(t *testing.T) {
	for list, want := range map[string]string{
		"scope,root\r\na," + root + "\r\nb,\r\n":                               "2:a abab|3:b []",
		"Runs, \"Q1;;\r\n;;\r\nNote;SCOPE ; Root\r\n1,5;a;0X" + root + "\r\n":  "4:a abab [Note]",
		"Title\n\n\"Amount\n(EUR)\"\tScope\t\n\ta, b\t\n\t\t\n1\tc\t":          "5:a, b|7:c [Amount\n(EUR)]",
		"sep=;\nscope;Root hash\ra;x\rb;y":                                     "3:a|4:b [Root hash]",
		"scope\na,b\n\"c;d\"\n\u00a0e \n":                                      "2:a,b|3:c;d|4:e []",
		"scope,x\na,1\nscope,x\nb,2\n":                                         "2:a|4:b [x]",
		"scope,source\na,one\na,two\n":                                         "2:a|3:a []",
		"\n{\"Scope\": 17, \"root\": null, \"x\": [1]}\n\n{\"scope\": \" b\"}": "2:17|4: b [x]",
		"scope\n": " []",
	} {
		l, err := Parse([]byte(list), "")
		if err != nil || describe(l) != want {
			t.Errorf("%q gives %+v, %v", list, l, err)
		}
	}
}

func TestNoRowIsPassedOver(t *testing.T) {
	for list, want := range map[string]string{
		"":                                    "no header was found",
		"run,root\na,b\n":                     "no header was found",
		"PK\x03\x04":                          `.xlsx, .xls or .ods, and not a list in text; save it as "CSV UTF-8"`,
		"scope\ncaf\xe9\n":                    "line 2 is not Unicode text",
		"s\x00c\x00":                          "line 1 is not Unicode text",
		"scope,n\na,\"1\n2\"\n,3\n":           "line 4, cell A3 (scope): the row has no scope",
		"x;scope;root\n1;a;1.2E+63\n":         `line 2, cell C2 (root): "1.2E+63" is not hex`,
		"scope,due\n\na,03/04/2026\n":         `line 3, cell B3 (due): "03/04/2026" could be 3 April 2026 or 4 March 2026`,
		"scope,n\na,1\n\"b,2\nc,3\n":          "line 3: a quotation mark is out of place",
		"scope,n\na,1,5\n":                    "line 2: it has more cells than the header's 2",
		"scope\na\nb\na\n":                    `line 4: the scope "a" is on line 2 too`,
		"Scope,Payments\nx,scope,root\n":      "line 2: it looks like a header, and so does line 1",
		"scope,root,ROOT\n":                   `line 1: the columns B and C are both named "root"`,
		"scope,file,manifest\na,b,c\n":        "line 2: it names a manifest and a file",
		"scope,source\na,no good\n":           "line 2, cell B2 (source)",
		"{\"scope\": \"a\"}\n{\"scope\":\n":   "line 2: each line must be one whole JSON object",
		"{\"scope\": \"a\", \"SCOPE\": true}": "line 1: scope",
		"{\"root\": \"" + root + "\"}":        "line 1, scope: the row has no scope",
	} {
		if _, err := Parse([]byte(list), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", list, err)
		}
	}
}

func TestDueTimes(t *testing.T) {
	const endOfDay, afternoon = "2026-03-25T23:59:59Z", "2026-03-25T14:05:00Z"
	for _, c := range []struct {
		cell  string
		order DateOrder
		want  string
	}{
		{"2026-03-25", "", endOfDay},
		{"2026/3/25", "", endOfDay},
		{"25.03.2026", "", endOfDay},
		{"3/25/26", "", endOfDay},
		{"25-Mar-26", "", endOfDay},
		{"March 25, 2026", "", endOfDay},
		{"2026-03-25 14:05", "", afternoon},
		{"2026-03-25 14:05:00 UTC", "", afternoon},
		{"2026-03-25 15:05 +0100", "", afternoon},
		{"3/25/2026 2:05\u202fpm", "", afternoon},
		{"25/03/2026, 14:05:00", "", afternoon},
		{"1774447500", "", afternoon},
		{"04/04/2026", "", "2026-04-04T23:59:59Z"},
		{"03/04/2026", DayFirst, "2026-04-03T23:59:59Z"},
		{"03/04/2026", MonthFirst, "2026-03-04T23:59:59Z"},
		{"2026-03-25 2:05 PM", DayFirst, afternoon},
		{"03.04.2026 10:00", "", "could be"},
		{"25.03.26", "", "could be"},
		{"25/03/2026", MonthFirst, "not a date in the order mdy"},
		{"31/02/2026", "", "is not a time"},
		{"46106", "", "is not a time"},
		{"2026-03-25 14:05 CET", "", "is not a time"},
		{"0001-01-01T00:00:00Z", "", "not between the years"},
	} {
		due, err := parseDue(c.cell, c.order)
		got := due.UTC().Format(time.RFC3339)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q in the order %q gives %s", c.cell, c.order, got)
		}
	}
}
