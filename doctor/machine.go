package doctor

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"gavel/internal/machine"
	"gavel/model/device"
	"gavel/model/device/pjrt"
)

// kernelFeatures are the CPU features by which kernels are picked.
var kernelFeatures = []cpuid.FeatureID{
	cpuid.AVX2, cpuid.FMA3, cpuid.AVXVNNI, cpuid.AVX512F, cpuid.AVX512VNNI, cpuid.AVX512BF16,
	cpuid.ASIMD, cpuid.ASIMDDP, cpuid.I8MM,
}

func (d *doctor) describeMachine() {
	d.heading("Machine")
	var features []string
	for _, feature := range kernelFeatures {
		if cpuid.CPU.Has(feature) {
			features = append(features, feature.String())
		}
	}
	d.row("cpu", "%s, %d of %d threads usable", machine.CPU(), runtime.GOMAXPROCS(0), runtime.NumCPU())
	d.row("features", "%s", cmp.Or(strings.Join(features, " "), "no vector instructions that gavel uses"))
	if sets := device.Kernels(); len(sets) > 0 {
		d.row("kernels", "%s", strings.Join(sets, " "))
	}
	if total, available := machine.Memory(); total > 0 {
		d.row("memory", "%s free of %s", machine.Size(available), machine.Size(total))
	} else {
		d.row("memory", "unknown")
	}
	for _, gpu := range machine.GPUs() {
		if gpu.Total > 0 {
			gpu.Name += fmt.Sprintf(", %s free of %s", machine.Size(gpu.Free), machine.Size(gpu.Total))
		}
		d.row("gpu", "%s, up to CUDA %d", gpu.Name, gpu.CUDA)
	}
	cgo := "without cgo"
	if buildSetting("CGO_ENABLED") == "1" {
		cgo = "with cgo"
	}
	d.row("build", "gavel %s, %s, %s/%s, %s", d.version, runtime.Version(), runtime.GOOS, runtime.GOARCH, cgo)
}

func buildSetting(key string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == key {
				return setting.Value
			}
		}
	}
	return ""
}

func (d *doctor) describePlugins() {
	if runtime.GOOS == "windows" {
		return
	}
	d.heading("Plugins")
	if d.Plugin != "" {
		d.row("given", "%s", d.Plugin)
	}
	cudaPlugin := d.pluginFor(device.CUDA)
	for _, kind := range []pjrt.Kind{pjrt.CPU, pjrt.CUDA} {
		plugins := pjrt.Installed(kind)
		if len(plugins) == 0 {
			d.row(string(kind), "none installed")
		}
		for _, plugin := range plugins {
			if plugin.Problem != nil {
				plugin.Path += fmt.Sprintf(" (unusable: %v)", plugin.Problem)
			} else if kind == pjrt.CUDA {
				cudaPlugin = cmp.Or(cudaPlugin, plugin.Path)
			}
			d.row(string(kind), "%s", plugin.Path)
		}
	}
	if cudaPlugin != "" {
		ptxas, libdevice := pjrt.Tools(cudaPlugin)
		d.describeTool("ptxas", ptxas)
		d.describeTool("libdevice", libdevice)
	}
}

// describeTool fails nothing by itself: the self-check shows whether the plugin can do without.
func (d *doctor) describeTool(name, path string) {
	d.row(name, "%s", cmp.Or(path, "MISSING"))
	if path == "" {
		d.advise("cuda compiles with %s, which is missing: run `gavel plugin install cuda`, "+
			"or name a CUDA toolkit in XLA_FLAGS=--xla_gpu_cuda_data_dir=FOLDER.", name)
	}
}
