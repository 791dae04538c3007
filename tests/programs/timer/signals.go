// Takes signals in goroutines and in C: its own profiler's, preemptions and faults.
package main

// static void spin(void) { for (volatile long i = 0; i < 1000000; i++) continue; }
import "C"

import (
	"fmt"
	"io"
	"runtime"
	"runtime/pprof"
	"sync"
)

func fibonacci(n int) int {
	if n < 2 {
		return n
	}
	return fibonacci(n-1) + fibonacci(n-2)
}

func fault(nowhere *int) {
	defer func() { recover() }()
	*nowhere = 1
}

func main() {
	pprof.StartCPUProfile(io.Discard)
	var group sync.WaitGroup
	for i := 0; i < 8; i++ {
		group.Add(1)
		go func() {
			for round := 0; round < 10; round++ {
				fibonacci(30)
				C.spin()
				fault(nil)
				runtime.GC()
			}
			group.Done()
		}()
	}
	group.Wait()
	pprof.StopCPUProfile()
	fmt.Println("done")
}
