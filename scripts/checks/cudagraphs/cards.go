package main

import "fmt"

// card has NVIDIA's figures for an SXM card of 80 GB.
type card struct {
	name string
	// build is the plugin that compiles for it, so that the two cards cover both.
	build                          string
	capability, cores, fpusPerCore int
	gigahertz                      float64
	sharedKiB, l2MiB               int
	// These are in operations and bytes a second. fp32 is without TF32, as gavel's default is.
	halfPeak, fp32Peak, bandwidth float64
}

var cards = map[string]card{
	"a100": {"A100-SXM4-80GB", "cuda12", 8, 108, 64, 1.41, 164, 40, 312e12, 19.5e12, 2039e9},
	"h100": {"H100 80GB HBM3", "cuda13", 9, 132, 128, 1.98, 228, 50, 989e12, 67e12, 3352e9},
}

// targetConfig is XLA's GpuTargetConfigProto. The versions are as major, minor and patch.
//
// XLA describes the card to cuDNN in JSON, less a field that cuDNN requires. The name
// goes into that JSON as it is, so it carries the field.
func (c card) targetConfig(runtime, cuDNN []int) []byte {
	return fmt.Appendf(nil, `platform_name: "CUDA"
device_description_str: '%s", "memoryBusWidth": 5120, "unused": "'
runtime_version { major: %[2]d minor: %[3]d }
dnn_version_info { major: %[4]d minor: %[5]d patch: %[6]d }
gpu_device_info {
  runtime_version: "%[2]d.%[3]d.0" driver_version: "%[2]d.%[3]d.0" dnn_version: "%[4]d.%[5]d.%[6]d"
  cuda_compute_capability { major: %d minor: 0 }
  core_count: %d fpus_per_core: %d clock_rate_ghz: %g
  shared_memory_per_core: %d shared_memory_per_block_optin: %d shared_memory_per_block: 49152
  l2_cache_size: %d memory_bandwidth: %.0f device_memory_size: 85000000000
  threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 2048
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  registers_per_block_limit: 65536 registers_per_core_limit: 65536
}`, c.name, runtime[0], runtime[1], cuDNN[0], cuDNN[1], cuDNN[2], c.capability, c.cores, c.fpusPerCore,
		c.gigahertz, c.sharedKiB<<10, (c.sharedKiB-1)<<10, c.l2MiB<<20, c.bandwidth)
}

// roofline is the least seconds that the products, or reading the arguments once, could take.
func (c card) roofline(graphs []compiled) (seconds float64) {
	for _, g := range graphs {
		seconds += max(g.asked.half/c.halfPeak+g.asked.fp32/c.fp32Peak, g.arguments/c.bandwidth)
	}
	return seconds
}
