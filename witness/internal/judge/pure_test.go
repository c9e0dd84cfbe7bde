package judge_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var (
	impureImports = []string{`"context"`, `"net"`, `"net/http"`, `"os"`, `"io"`, `"sync"`, `"sync/atomic"`, `"math/rand/v2"`, `"crypto/rand"`}
	impureNames   = []string{
		"time.Now", "time.Since", "time.Until", "time.After", "time.AfterFunc", "time.Sleep", "time.NewTimer", "time.Local",
		"nostr.Now", "relay.NewClient", "relay.Client",
	}
)

func TestTheJudgeHasNoNetworkClockOrGoroutine(t *testing.T) {
	examined := 0
	for _, pattern := range []string{"*.go", "../evidence/*.go", "../rival/*.go"} {
		names, _ := filepath.Glob(pattern) // the patterns are well formed
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			examined++
			for node := range ast.Preorder(file) {
				if what := impurity(node); what != "" {
					t.Errorf("%s has %s", name, what)
				}
			}
		}
	}
	if examined < 20 {
		t.Errorf("only %d files were examined", examined)
	}
}

func impurity(node ast.Node) string {
	switch n := node.(type) {
	case *ast.GoStmt, *ast.ChanType:
		return "a goroutine or a channel"
	case *ast.ImportSpec:
		if slices.Contains(impureImports, n.Path.Value) || strings.Contains(n.Path.Value, "gather") {
			return n.Path.Value
		}
	case *ast.SelectorExpr:
		if pkg, ok := n.X.(*ast.Ident); ok && slices.Contains(impureNames, pkg.Name+"."+n.Sel.Name) {
			return pkg.Name + "." + n.Sel.Name
		}
	}
	return ""
}
