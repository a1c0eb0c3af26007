package pjrt

import (
	"debug/elf"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestLocateSearchesInOrder(t *testing.T) {
	root := emptyMachine(t)
	for variable, folder := range map[string]string{"PJRT_PLUGIN_LIBRARY_PATH": "listed", "VIRTUAL_ENV": "v[e]nv", "CONDA_PREFIX": "conda", "LD_LIBRARY_PATH": "ld"} {
		t.Setenv(variable, filepath.Join(root, "nowhere")+"::"+filepath.Join(root, folder))
	}
	_, err := Locate(CPU, "")
	expectError(t, err, "no PJRT plugin", "gavel plugin install cpu")

	const wheel = "/xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"
	for _, name := range []string{ // each wins over those before it
		"ld/pjrt-plugin-cpu.so",
		"usr/lib/python3/dist-packages" + wheel,
		"home/.local/lib/python3.12/site-packages" + wheel,
		"conda/lib/python3.13/site-packages" + wheel,
		"v[e]nv/lib64/python3.11/site-packages" + wheel,
		"usr/local/lib/go-xla/pjrt_c_api_cpu_plugin.so",
		"home/.local/lib/go-xla/pjrt_c_api_cpu_v0.98.0_plugin.so",
		"home/.local/share/gavel/plugins/cpu-0.0.1" + wheel,
		"listed/pjrt_plugin_cpu.so",
	} {
		want := put(t, root, name, cpuPlugin)
		if got, err := Locate(CPU, ""); got != want || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
	_, err = Locate(CUDA, "")
	expectError(t, err, "no PJRT plugin for cuda")
}

func TestADamagedPluginIsNamedOrPassedOver(t *testing.T) {
	root := emptyMachine(t)
	damaged := put(t, root, "home/.local/lib/go-xla/pjrt_c_api_cpu_plugin.so", cpuPlugin[:100])
	_, err := Locate(CPU, "")
	expectError(t, err, damaged, "truncated", "gavel plugin install cpu")

	sound := put(t, root, "usr/local/lib/go-xla/pjrt_c_api_cpu_plugin.so", cpuPlugin)
	if got, err := Locate(CPU, ""); got != sound || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	if all := Installed(CPU); len(all) != 2 || all[0].Problem == nil {
		t.Errorf("got %v", all)
	}
}

func TestAGivenFileIsChecked(t *testing.T) {
	root := emptyMachine(t)
	put(t, root, "usr/local/lib/go-xla/pjrt_c_api_cpu_plugin.so", cpuPlugin) // never a fallback
	pipe := filepath.Join(root, "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		filepath.Join(root, "missing"): "no such file", root: "not a file", pipe: "not a file",
		put(t, root, "empty", nil):                                          "truncated",
		put(t, root, "page", []byte("<html>")):                              "not a shared library",
		put(t, root, "riscv", library(elf.EM_RISCV, "GetPjrtApi", ".text")): "not a shared library for linux/",
		put(t, root, "libz.so", library(thisMachine, "inflate", ".text")):   "not a PJRT plugin",
		put(t, root, "pjrt_c_api_cpu_plugin.so", cudaPlugin):                "for --device cuda",
	} {
		_, err := Locate(CPU, path)
		expectError(t, err, path, want, "--pjrt-plugin")
	}
	_, err := Locate(CUDA, put(t, root, "cuda.so", cpuPlugin))
	expectError(t, err, "for --device xla")
	for size := range len(cpuPlugin) {
		if _, err := KindOf(put(t, root, "cut", cpuPlugin[:size])); err == nil {
			t.Fatalf("the first %d of %d bytes were accepted", size, len(cpuPlugin))
		}
	}
}

// expectReadAs applies go-xla's rules to the path that Locate gives, twice.
func expectReadAs(t *testing.T, kind Kind, given, file string) string {
	t.Helper()
	path, err := Locate(kind, given)
	again, _ := Locate(kind, given)
	upper := strings.ToUpper(path)
	isCUDA, isCPU := strings.Contains(upper, "CUDA") || strings.Contains(upper, "NVIDIA"), strings.Contains(upper, "CPU")
	if err != nil || again != path || !filepath.IsAbs(path) || strings.Contains(path, ",") || isCUDA != (kind == CUDA) || isCPU != (kind == CPU) || resolved(path) != resolved(file) {
		t.Errorf("%s became %s and then %s, %v", file, path, again, err)
	}
	return path
}

func TestAPathThatWouldBeMisreadIsLinked(t *testing.T) {
	root := emptyMachine(t)
	t.Chdir(root)
	t.Setenv("TMPDIR", root)
	for _, name := range []string{"cpu.so", "plain.so", "a,b/cpu.so", "Cuda-env/cpu.so", "nvidia/cpu.so"} {
		expectReadAs(t, CPU, name, put(t, root, name, cpuPlugin))
	}
	t.Setenv("HOME", filepath.Join(root, "barracuda"))
	expectReadAs(t, CPU, "", put(t, root, "barracuda/.local/lib/go-xla/pjrt_c_api_cpu_plugin.so", cpuPlugin))
}

func TestCUDAFindsItsLibraries(t *testing.T) {
	for _, layout := range []struct{ plugin, nvidia string }{
		{"home/.local/lib/go-xla/nvidia/pjrt_c_api_cuda_plugin.so", "home/.local/lib/go-xla/nvidia"},
		{"my cpu env/lib/python3.13/site-packages/jax_plugins/xla_cuda13/xla_cuda_plugin.so", "my cpu env/lib/python3.13/site-packages/nvidia"},
	} {
		root := emptyMachine(t)
		t.Setenv("VIRTUAL_ENV", filepath.Join(root, "my cpu env"))
		plugin := put(t, root, layout.plugin, cudaPlugin)
		_, err := Locate(CUDA, "")
		expectError(t, err, plugin, "cuDNN")

		put(t, root, layout.nvidia+"/cudnn/lib/libcudnn.so.9", nil)
		path := expectReadAs(t, CUDA, "", plugin)
		if _, err := os.Stat(filepath.Join(path, "../../nvidia/cudnn/lib/libcudnn.so.9")); err != nil {
			t.Errorf("%s would not find its libraries: %v", path, err)
		}

		cut := put(t, root, layout.nvidia+"/cuda_nvrtc/lib/libnvrtc.so.12", cpuPlugin[:100])
		_, err = Locate(CUDA, "")
		expectError(t, err, cut, "truncated")
	}
}

func TestAPluginCompilesWithTheToolkitOfItsOwnVersion(t *testing.T) {
	for toolkit, content := range map[string][]byte{"cuda_nvcc": cudaPlugin, "cu13": cuda13Plugin} {
		root := emptyMachine(t)
		packages := filepath.Join(root, "my env/lib/python3.13/site-packages")
		plugin := put(t, packages, "jax_plugins/xla_cuda/xla_cuda_plugin.so", content)
		put(t, packages, "nvidia/cudnn/lib/libcudnn.so.9", nil)
		expectTools := func(folder string) {
			t.Helper()
			want := [2]string{folder + "/bin/ptxas", folder + "/nvvm/libdevice/libdevice.10.bc"}
			if ptxas, libdevice := Tools(plugin); [2]string{ptxas, libdevice} != want {
				t.Errorf("got %q and %q, want %q", ptxas, libdevice, want)
			}
		}
		if ptxas, libdevice := Tools(plugin); ptxas+libdevice != "" {
			t.Errorf("got %q and %q where there are none", ptxas, libdevice)
		}
		putTools := func(folder string) {
			put(t, folder, "bin/ptxas", nil)
			put(t, folder, "nvvm/libdevice/libdevice.10.bc", nil)
		}
		putTools(root + "/usr/local/cuda")
		expectTools(root + "/usr/local/cuda")

		t.Setenv("PATH", root+"/usr/local/cuda/bin")
		putTools(packages + "/nvidia/cuda_nvcc")
		putTools(packages + "/nvidia/cu13")
		expectTools(packages + "/nvidia/" + toolkit)
		_, err := Locate(CUDA, plugin)
		if flags := os.Getenv("XLA_FLAGS"); err != nil || flags != toolkitFlag+`="`+packages+"/nvidia/"+toolkit+`"` {
			t.Errorf("got %s, %v", flags, err)
		}

		putTools(root + "/theirs")
		t.Setenv("XLA_FLAGS", toolkitFlag+"="+root+"/theirs --a=1")
		expectTools(root + "/theirs")
	}
}
