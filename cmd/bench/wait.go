package main

import (
	"context"
	"fmt"
	"time"
)

// patience is how long anything may make no progress before its case fails.
const patience = 2 * time.Minute

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// poll asks until the answer is yes or an error, or patience runs out.
func poll(ctx context.Context, every time.Duration, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("gave up after %v", patience))
	defer cancel()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := sleep(ctx, every); err != nil {
			return err
		}
	}
}

// pace calls do n times, on a schedule that a late call does not put back.
func pace(ctx context.Context, n int, interval time.Duration, do func(i int) error) error {
	began := time.Now()
	for i := range n {
		if err := sleep(ctx, time.Until(began.Add(time.Duration(i)*interval))); err != nil {
			return err
		}
		if err := do(i); err != nil {
			return err
		}
	}
	return nil
}
