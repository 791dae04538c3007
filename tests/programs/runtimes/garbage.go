// Makes garbage for a while, so that much of its time is on the runtime's own stacks.
package main

type node struct{ left, right *node }

//go:noinline
func grow(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{grow(depth - 1), grow(depth - 1)}
}

var kept *node

func main() {
	for i := 0; i < 40; i++ {
		kept = grow(17)
	}
}
