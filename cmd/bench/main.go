package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
)

func main() {
	log.SetFlags(log.Ltime)
	var err error
	if len(os.Args) > 1 && os.Args[1] == relaysCommand {
		err = serveRelays(os.Args[2:])
	} else {
		err = run()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run() error {
	var b bench
	names := flag.String("cases", caseNames(), "`NAMES` of the cases to run, joined by commas")
	flag.IntVar(&b.runs, "runs", 3, "take the median of `N` runs")
	flag.Float64Var(&b.scale, "scale", 1, "multiply every size by `FACTOR`, for a quick try")
	flag.StringVar(&b.bin, "bin", "", "use the anchord and witness in `DIR`, absolute or from cmd/bench (default: build them)")
	parent := flag.String("work", os.TempDir(), "make the work folder in `DIR`, on the disk that is to be measured")
	flag.BoolVar(&b.keep, "keep", false, "keep the work folder, with its logs and data")
	flag.Parse()
	if flag.NArg() > 0 || b.runs < 1 || b.scale <= 0 {
		return errors.New("give only flags, with -runs and -scale above zero; see -help")
	}
	chosen, err := chooseCases(*names)
	if err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if b.dir, err = os.MkdirTemp(*parent, "nostr-anchor-bench-"); err != nil {
		return err
	}
	defer b.tidy()
	if b.bin == "" {
		b.bin = filepath.Join(b.dir, "bin")
		if err := build(ctx, b.bin); err != nil {
			return err
		}
	}

	rows, err := b.runCases(ctx, chosen)
	fmt.Print(report(rows, hardware(b.dir), b.runs, b.scale))
	return err
}

// build compiles the product as its README does, from the main module.
func build(ctx context.Context, bin string) error {
	log.Print("building anchord and witness")
	bin, err := filepath.Abs(bin)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-C", "../..", "-o", bin+"/", "./cmd/anchord", "./cmd/witness")
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("build the binaries (run from cmd/bench, or give -bin): %w", err)
	}
	return nil
}
