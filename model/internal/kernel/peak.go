package kernel

import "time"

// Peak measures the operations a second that the cores do in registers alone, with
// the instructions of the fp32 or the int8 product. A multiply-add counts as two.
func (c *Cores) Peak(int8s bool) float64 {
	const rounds, tasksEach = 50_000, 32
	spin, products := peakAVX2, 12*lanes/2
	if c.wide() {
		spin, products = peakAVX512, 12*lanes
	}
	if int8s {
		spin = map[Set]func(int){
			AVX2: peakBytesAVX2, AVX512: peakBytesAVX512, AVXVNNI: peakDotsAVXVNNI, AVX512VNNI: peakDotsAVX512,
		}[c.Set]
		products *= 4
	}
	// The best of many tries leaves out what else the machine is doing.
	tasks, best := tasksEach*len(c.workers), time.Hour
	for range 30 {
		start := time.Now()
		c.each(tasks, func(*worker, int) { spin(rounds) })
		best = min(best, time.Since(start))
	}
	return 2 * float64(tasks*rounds*products) / best.Seconds()
}
