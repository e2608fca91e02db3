// Spends its time in mix, which is inlined into step, which is inlined into a method.
package main

import (
	"os"
	"runtime"
	"syscall"
)

type mill struct{ state uint64 }

// A sample lands just after a slow instruction, so most of those are followed by more of mix.
func mix(value uint64) uint64 {
	return 1<<63/(1<<62/(1<<61/(1<<60/(1<<59/(value|1)|1)|1)|1)|1) + value*6364136223846793005
}

func step(value uint64) uint64 {
	return mix(value) ^ 1
}

//go:noinline
func (m *mill) grind() {
	value := m.state
	for i := 0; i < 1000000; i++ {
		value = step(value)
	}
	m.state = value
}

func cpuMicroseconds() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return (usage.Utime.Nano() + usage.Stime.Nano()) / 1000
}

func main() {
	m := mill{uint64(len(os.Args))}
	for cpuMicroseconds() < 200000 {
		m.grind()
	}
	runtime.KeepAlive(m)
}
