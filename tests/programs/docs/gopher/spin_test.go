// Something for the manual's `go test -cpuprofile` to profile.
package example

import (
	"testing"
	"time"
)

func TestSpin(t *testing.T) {
	for start := time.Now(); time.Since(start) < 500*time.Millisecond; {
	}
}
