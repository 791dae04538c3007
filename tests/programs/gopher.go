// Writes cpu.pprof and heap.pprof. hoard keeps 100 blocks of 4,096 bytes.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

var sink int
var kept [100][]byte

// Small enough to be inlined.
func mix(n int) int { return n*n%7 + n/3 }

//go:noinline
func spin(length time.Duration) {
	for start := time.Now(); time.Since(start) < length; {
		for i := 0; i < 100000; i++ {
			sink += mix(i)
		}
	}
}

//go:noinline
func hoard() {
	for i := range kept {
		kept[i] = make([]byte, 4096)
	}
}

func main() {
	runtime.MemProfileRate = 1
	cpu, _ := os.Create("cpu.pprof")
	pprof.StartCPUProfile(cpu)
	spin(300 * time.Millisecond)
	pprof.Do(context.Background(), pprof.Labels("thread", "labelled"), func(context.Context) {
		spin(300 * time.Millisecond)
	})
	pprof.StopCPUProfile()
	hoard()
	runtime.GC()
	heap, _ := os.Create("heap.pprof")
	pprof.WriteHeapProfile(heap)
}
