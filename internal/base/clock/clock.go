// Package clock gives the time that readings and records are dated with. It is
// the real time, unless a simulated run has been told to begin at another.
package clock

import (
	"context"
	"time"
)

type offsetKey struct{}

// Shifted returns a context whose clock is ahead of the real one by offset.
func Shifted(ctx context.Context, offset time.Duration) context.Context {
	return context.WithValue(ctx, offsetKey{}, offset)
}

// Now returns the time on ctx's clock, in UTC.
func Now(ctx context.Context) time.Time {
	offset, _ := ctx.Value(offsetKey{}).(time.Duration)
	return time.Now().Add(offset).UTC()
}

// Grace returns a context that ends a while after ctx does, for the work that
// makes something of a run that was cut short.
func Grace(ctx context.Context, while time.Duration) (context.Context, context.CancelFunc) {
	graced, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(while):
			cancel()
		case <-graced.Done():
		}
	})
	return graced, func() {
		stop()
		cancel()
	}
}
