package cli

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// A Progress draws a bar on standard error, if that is a terminal.
type Progress struct {
	total int
	shown time.Time
}

// NewProgress returns a bar for so many items, or nil where none is to be drawn.
func NewProgress(total int) *Progress {
	if !isTerminal(os.Stderr) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return &Progress{total: total}
}

func isTerminal(f *os.File) bool {
	info, err := f.Stat()
	null, _ := os.Stat(os.DevNull)
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && !os.SameFile(info, null)
}

// Around runs show with the bar out of its way, and then shows so many items done.
func (p *Progress) Around(done int, show func()) {
	if p != nil && isTerminal(os.Stdout) {
		p.Clear()
	}
	if show(); p == nil || time.Since(p.shown) < 100*time.Millisecond {
		return
	}
	const width = 30
	filled := width * done / p.total
	fmt.Fprintf(os.Stderr, "\r[%s%s] %d of %d", strings.Repeat("#", filled), strings.Repeat(" ", width-filled), done, p.total)
	p.shown = time.Now()
}

// Clear removes the bar.
func (p *Progress) Clear() {
	if p != nil && !p.shown.IsZero() {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
		p.shown = time.Time{}
	}
}
