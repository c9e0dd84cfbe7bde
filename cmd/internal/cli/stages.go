package cli

import (
	"fmt"
	"os"
	"time"
)

// Stages shows how far a long job of several stages has come. On a terminal it draws
// one line over and over. Elsewhere it prints a line now and then, for a log.
type Stages struct {
	bar    *Progress
	logged time.Time
}

const logEvery = 30 * time.Second

// NewStages returns one that has shown nothing.
func NewStages() *Stages { return &Stages{bar: NewProgress(0), logged: time.Now()} }

// Show says how many of a stage's items are done. A total of zero is not known.
func (s *Stages) Show(stage string, done, total int) {
	isLogDue := s.bar == nil && time.Since(s.logged) >= logEvery
	if !isLogDue && !s.bar.due() {
		return
	}
	figures := fmt.Sprintf("%d %s", done, stage)
	if total > 0 {
		figures = fmt.Sprintf("%d of %d %s", done, total, stage)
	}
	if isLogDue {
		Stderr.Line("%s", figures)
		s.logged = time.Now()
		return
	}
	fmt.Fprint(os.Stderr, "\r\x1b[K", figures)
	s.bar.shown = time.Now()
}

// Clear removes what was drawn.
func (s *Stages) Clear() { s.bar.Clear() }
