package expect

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A DateOrder says in which order a list writes day, month and year. With none, a date
// is read only if it can be read in just one way.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
	YearFirst  DateOrder = "ymd"
)

var orders = []DateOrder{DayFirst, MonthFirst, YearFirst}

// ParseDateOrder reads an order's name, or "" for none.
func ParseDateOrder(s string) (DateOrder, error) {
	order := DateOrder(strings.ToLower(strings.TrimSpace(s)))
	if order != "" && !slices.Contains(orders, order) {
		return "", fmt.Errorf("unknown order of dates %s; write dmy, mdy or ymd", text.Quote(s))
	}
	return order, nil
}

// A dateLayout is for a date whose three parts have one space between them. Its order is
// empty if the date itself shows it.
type dateLayout struct {
	layout string
	order  DateOrder
}

var dateLayouts = []dateLayout{
	{"2006 1 2", ""},
	{"2 1 2006", DayFirst}, {"1 2 2006", MonthFirst},
	{"2 1 06", DayFirst}, {"1 2 06", MonthFirst}, {"06 1 2", YearFirst},
	{"2 Jan 2006", ""}, {"2 January 2006", ""}, {"Jan 2 2006", ""}, {"January 2 2006", ""},
	{"2 Jan 06", ""}, // as Excel writes one
}

var (
	clockLayouts = []string{"15:04", "15:04:05", "3:04PM", "3:04:05PM"}
	zoneLayouts  = []string{"", "UTC", "GMT", "Z07:00", "Z0700", "Z07", "UTC-07:00"}
)

// dateAndClock splits a cell into the three parts of its date, and the rest.
var dateAndClock = regexp.MustCompile(`^(\d+|[A-Z]+)[-/., ]+(\d+|[A-Z]+)[-/., ]+(\d+)\.?(?:[T, ]+(.*))?$`)

// parseDue reads a time as a spreadsheet writes it. Without a zone it is in UTC, and a
// date alone is the last instant of its day.
func parseDue(cell string, order DateOrder) (time.Time, error) {
	due, err := policy.ParseEnd(cell)
	if err != nil {
		due, err = parseLocalForm(cell, order)
	}
	if err == nil && (due.Unix() <= 0 || due.UTC().Year() > 9999) {
		err = fmt.Errorf("%s is not between the years 1970 and 9999", text.Quote(cell))
	}
	return due, err
}

func parseLocalForm(cell string, order DateOrder) (time.Time, error) {
	notATime := fmt.Errorf("%s is not a time; write 2026-01-31, 2026-01-31 18:00 or 2026-01-31T18:00:00+01:00", text.Quote(cell))
	parts := dateAndClock.FindStringSubmatch(strings.Join(strings.Fields(strings.ToUpper(cell)), " "))
	if parts == nil {
		return time.Time{}, notATime
	}
	days := readingsOf(strings.Join(parts[1:4], " "), order)
	switch {
	case len(days) == 0 && order != "":
		return time.Time{}, fmt.Errorf("%s is not a date in the order %s", text.Quote(cell), order)
	case len(days) == 0:
		return time.Time{}, notATime
	case len(days) > 1:
		const format = "%s could be %s or %s; write dates as 2026-01-31, or give their order with --date-order dmy, mdy or ymd"
		return time.Time{}, fmt.Errorf(format, text.Quote(cell), days[0].Format("2 January 2006"), days[1].Format("2 January 2006"))
	}
	day, clock := days[0].Format(time.DateOnly), strings.ReplaceAll(parts[4], " ", "")
	if clock == "" {
		return policy.ParseEnd(day)
	}
	for _, clockLayout := range clockLayouts {
		for _, zoneLayout := range zoneLayouts {
			if t, err := time.Parse(time.DateOnly+" "+clockLayout+zoneLayout, day+" "+clock); err == nil {
				return t, nil
			}
		}
	}
	return time.Time{}, notATime
}

// readingsOf returns each day that a date can mean.
func readingsOf(date string, order DateOrder) (days []time.Time) {
	for _, l := range dateLayouts {
		day, err := time.Parse(l.layout, date)
		fitsOrder := order == "" || l.order == "" || l.order == order
		if err == nil && fitsOrder && !slices.ContainsFunc(days, day.Equal) {
			days = append(days, day)
		}
	}
	return days
}
