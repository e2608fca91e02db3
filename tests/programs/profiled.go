// profiled CPU-FILE HEAP-FILE: has Go's own profiler write its two profiles.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
)

var kept [][]byte

//go:noinline
func spin(rounds int) (sum int) {
	for i := 0; i < rounds; i++ {
		sum += i % 7
	}
	return
}

//go:noinline
func hoard() {
	for i := 0; i < 10; i++ {
		kept[i] = make([]byte, 1<<20)
	}
}

func main() {
	runtime.MemProfileRate = 1
	cpu, _ := os.Create(os.Args[1])
	heap, _ := os.Create(os.Args[2])
	kept = make([][]byte, 10)
	pprof.StartCPUProfile(cpu)
	spin(200000000)
	pprof.StopCPUProfile()
	hoard()
	runtime.GC()
	pprof.WriteHeapProfile(heap)
}
