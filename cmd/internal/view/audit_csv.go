package view

import (
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// csvHeader starts with a byte-order mark, without which Excel does not read UTF-8.
const csvHeader = "\ufeffscope,anchor_id,outcome,detail,source,series,leaf_count,root,event_id,created_at,existed_by,due,line\r\n"

// AuditCSV writes an audit's rows for a spreadsheet.
func AuditCSV(w io.Writer, r *witness.AuditReport) error {
	if _, err := io.WriteString(w, csvHeader); err != nil {
		return err
	}
	out := csv.NewWriter(w)
	out.UseCRLF = true
	for _, row := range r.Rows {
		var id, root string
		if row.AnchorID != nil {
			id, root = row.AnchorID.String(), row.Root.String()
		}
		err := out.Write([]string{
			textCell(row.Scope), id, string(row.Outcome), textCell(row.Detail), textCell(string(row.Source)), textCell(row.Series),
			numberCell(row.LeafCount), root, row.EventID, timeCell(row.CreatedAt), boundCell(row.ExistedBy), timeCell(row.Due), numberCell(uint64(row.Line)),
		})
		if err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// formulaStart also looks after each semicolon, since a spreadsheet in many countries
// starts a new cell there, even within quotes.
var formulaStart = regexp.MustCompile(`(^|;)([\s\p{Z}"]*[=+\-@＝＋－＠])`)

// textCell puts an apostrophe before whatever a spreadsheet would run as a formula.
func textCell(s string) string { return formulaStart.ReplaceAllString(text.Escape(s), "$1'$2") }

func numberCell(n uint64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatUint(n, 10)
}

func timeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return moment(t)
}

// boundCell keeps a bound's fraction of a second. Without it, the anchor would seem to
// have existed earlier than was shown, and a late one could seem to be in time.
func boundCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// IsAuditCSV reports whether a file is empty, or is one that [AuditCSV] wrote.
func IsAuditCSV(file io.Reader) (bool, error) {
	start, err := io.ReadAll(io.LimitReader(file, int64(len(csvHeader))))
	return len(start) == 0 || string(start) == csvHeader, err
}
