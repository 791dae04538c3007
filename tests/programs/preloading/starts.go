// Waits for the file that its argument names, then runs a child. Go makes its own system calls.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"time"
)

func main() {
	for i := 0; i < 6000; i++ {
		if _, err := os.Stat(os.Args[1]); err == nil {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	output, err := exec.Command("/bin/echo", "hello").CombinedOutput()
	fmt.Println(string(output), err)
}
