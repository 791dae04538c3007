// Spends 60%, 30% and 10% of its CPU time under three functions, by the clock. Nearly all of the
// first is on one line. With "park", it first sleeps.
package main

import (
	"os"
	"strconv"
	"syscall"
	"time"
)

var sink uint64

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func mix(x uint64) uint64 { return x*x%1000003 + x%7919 }

//go:noinline
func price(x uint64) uint64 {
	for i := uint64(1); i < 50000; i++ {
		x = (x*x%(i|1)+x)%(i+7) + i // the hot line
	}
	return x
}

//go:noinline
func parse(x uint64) uint64 {
	for i := uint64(1); i < 50000; i++ {
		x = mix(x + i)
	}
	return x
}

//go:noinline
func render(x uint64) uint64 {
	for i := 0; i < 5000; i++ {
		x += uint64(len(strconv.AppendFloat(make([]byte, 0, 32), float64(i)/3, 'g', -1, 64)))
	}
	return x
}

//go:noinline
func spend(work func(uint64) uint64, until time.Duration) {
	for cpuTime() < until {
		sink = work(sink)
	}
}

func main() {
	if len(os.Args) > 1 {
		time.Sleep(300 * time.Millisecond)
	}
	start := cpuTime()
	spend(price, start+600*time.Millisecond)
	spend(parse, start+900*time.Millisecond)
	spend(render, start+1000*time.Millisecond)
}
