package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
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
	show()
	if p.due() {
		p.draw(int64(done), int64(p.total), fmt.Sprintf("%d of %d", done, p.total))
	}
}

// Bytes shows how much of a total has been read.
func (p *Progress) Bytes(done, total int64) {
	if p.due() && total > 0 {
		// The padding covers a longer figure from before.
		p.draw(done, total, fmt.Sprintf("%7s of %s", humanize.Bytes(uint64(done)), humanize.Bytes(uint64(total))))
	}
}

// Share shows how much of some work is done, where its units would mean nothing to the user.
func (p *Progress) Share(done, total int) {
	if p.due() && total > 0 {
		p.draw(int64(done), int64(total), fmt.Sprintf("%.1f%%", 100*float64(done)/float64(total)))
	}
}

func (p *Progress) due() bool { return p != nil && time.Since(p.shown) >= 100*time.Millisecond }

func (p *Progress) draw(done, total int64, figures string) {
	const width = 30
	filled := int(width * min(done, total) / total)
	fmt.Fprintf(os.Stderr, "\r[%s%s] %s", strings.Repeat("#", filled), strings.Repeat(" ", width-filled), figures)
	p.shown = time.Now()
}

// Clear removes the bar.
func (p *Progress) Clear() {
	if p != nil && !p.shown.IsZero() {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
		p.shown = time.Time{}
	}
}
