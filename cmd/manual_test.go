package cmd_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	relativeLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlug    = regexp.MustCompile(`[^\w -]`)
)

func TestEachLinkOfTheManualLeadsSomewhere(t *testing.T) {
	reference, _ := filepath.Glob("../docs/*.md")
	guides, _ := filepath.Glob("../docs/guides/*.md")
	if len(reference) == 0 || len(guides) == 0 {
		t.Fatal("the manual was not found")
	}
	for _, page := range slices.Concat([]string{"../README.md"}, reference, guides) {
		for _, link := range relativeLink.FindAllStringSubmatch(prose(t, page), -1) {
			target, fragment := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if fragment != "" && !slices.Contains(slugs(prose(t, target)), fragment) {
				t.Errorf("%s: %s has no heading #%s", page, target, fragment)
			}
		}
	}
}

// prose returns a page without its blocks of code.
func prose(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	return fencedBlock.ReplaceAllString(string(text), "")
}

// slugs returns the fragment by which each heading is linked to.
func slugs(text string) (all []string) {
	for _, title := range heading.FindAllStringSubmatch(text, -1) {
		words := notInSlug.ReplaceAllString(strings.ToLower(title[1]), "")
		all = append(all, strings.ReplaceAll(words, " ", "-"))
	}
	return all
}
