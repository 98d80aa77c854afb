package hll

import "math"

// Count returns the number of values. From registers, it is Otmar Ertl's improved estimate, which needs no table of biases.
func (s *Sketch) Count() int64 {
	if s.registers == nil {
		return int64(len(s.hashes))
	}
	histogram := make([]float64, s.maxRank()+1)
	for _, rank := range s.registers {
		histogram[rank]++
	}
	size := float64(len(s.registers))
	sum := size * tau(1-histogram[s.maxRank()]/size)
	for rank := s.maxRank() - 1; rank > 0; rank-- {
		sum = (sum + histogram[rank]) / 2
	}
	sum += size * sigma(histogram[0]/size)
	estimate := math.Round(size * size / (2 * math.Ln2 * sum))
	if estimate >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(estimate)
}

// sigma corrects for the share of registers that are empty, which is below 1.
func sigma(share float64) float64 {
	sum, last := share, -1.0
	for weight := 1.0; sum != last; weight *= 2 {
		share *= share
		last, sum = sum, sum+share*weight
	}
	return sum
}

// tau corrects for the registers that are full, given the share of the others.
func tau(share float64) float64 {
	if share == 0 {
		return 0
	}
	sum, last := 1-share, -1.0
	for weight := 0.5; sum != last; weight /= 2 {
		share = math.Sqrt(share)
		last, sum = sum, sum-(1-share)*(1-share)*weight
	}
	return sum / 3
}
