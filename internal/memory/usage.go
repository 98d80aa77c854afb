package memory

import "runtime/metrics"

// Usage is what the process has taken, in bytes. A figure that the system does not tell is 0.
type Usage struct {
	// Native is resident, and not Go's.
	Native int64
	// Reserved is what counts against `ulimit -d`, and MaxReserved is that limit.
	Reserved, MaxReserved int64
}

// Measure takes some microseconds.
func Measure() Usage {
	resident, reserved := processMemory()
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	ofGo := int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
	return Usage{Native: max(resident-ofGo, 0), Reserved: reserved, MaxReserved: dataLimit()}
}
