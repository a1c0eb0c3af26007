package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"gavel/model/device/pjrt"
)

//go:embed compiler/compile.c
var compilerSource []byte

// compiler runs the CUDA plugin in a process for each program, which gives its CPU time.
type compiler struct {
	folder, plugin, nvidia string
	done                   map[string]compiled
}

// compiled is what the plugin made of one program.
type compiled struct {
	kernels, libraryCalls, attentions int
	arguments, scratch                float64
	cpu                               time.Duration
	// asked are the program's products, and fast those that Triton or cuBLAS got.
	asked, askedLarge, fast operations
}

func newCompiler(ctx context.Context, target card, folder string) (*compiler, error) {
	plugin, _, err := pjrt.Install(ctx, target.build, os.Stderr)
	if err != nil {
		return nil, err
	}
	c := &compiler{folder, plugin, filepath.Join(plugin, "../../../nvidia"), map[string]compiled{}}
	header, err := readOne(c.nvidia, "*/include/cuda.h")
	if err != nil {
		return nil, err
	}
	goXLA, err := output(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/gomlx/go-xla"))
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{
		"compile.c":  compilerSource,
		"card.txtpb": target.targetConfig(c.version("nvidia_cuda_runtime"), c.version("nvidia_cudnn")),
		"driver.c":   stubDriver(header),
	}
	for name, content := range files {
		if err := os.WriteFile(c.path(name), content, 0o600); err != nil {
			return nil, err
		}
	}
	include := filepath.Join(strings.TrimSpace(goXLA), "pjrt")
	_, err = output(exec.Command("gcc", "-I", include, "-o", c.path("compile"), c.path("compile.c"), "-ldl"))
	if err != nil {
		return nil, err
	}
	_, err = output(exec.Command("gcc", "-shared", "-fPIC", "-o", c.path("libcuda.so.1"), c.path("driver.c")))
	return c, err
}

func (c *compiler) path(name string) string { return filepath.Join(c.folder, name) }

// version is that of a wheel which came with the plugin.
func (c *compiler) version(project string) []int {
	folders, _ := filepath.Glob(filepath.Join(c.nvidia, "..", project+"*.dist-info"))
	_, version, _ := strings.Cut(filepath.Base(folders[0]), "-")
	return numbers(version)
}

// stubDriver is the source of a libcuda with no card. cuDNN loads each kernel that it has
// compiled, so loading succeeds; all else answers that the driver is a stub.
func stubDriver(header string) []byte {
	const stubLibrary = 34
	loads := regexp.MustCompile(
		`^cu(LibraryLoadData|LibraryGetKernel|KernelGetFunction|ModuleLoad\w*|ModuleGetFunction)$`)
	succeeds := regexp.MustCompile(`^cu(Library|Kernel|Func|Module)`)
	var source []byte
	names := regexp.MustCompile(`\bcu[A-Z]\w*`).FindAllString(header, -1)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		switch {
		case loads.MatchString(name):
			source = fmt.Appendf(source, "int %s(void **handle) { *handle = (void *)1; return 0; }\n", name)
		case succeeds.MatchString(name):
			source = fmt.Appendf(source, "int %s() { return 0; }\n", name)
		default:
			source = fmt.Appendf(source, "int %s() { return %d; }\n", name, stubLibrary)
		}
	}
	return source
}

func (c *compiler) compileAll(programs []string) (graphs []compiled, err error) {
	for _, program := range programs {
		g, done := c.done[program]
		if !done {
			g, err = c.compile(program)
			if err != nil {
				return nil, err
			}
			c.done[program] = g
		}
		graphs = append(graphs, g)
	}
	return graphs, nil
}

func (c *compiler) compile(program string) (g compiled, err error) {
	dump := c.path("dump")
	if err := os.RemoveAll(dump); err != nil {
		return g, err
	}
	if err := os.WriteFile(c.path("program.mlir"), []byte(program), 0o600); err != nil {
		return g, err
	}
	libraries, _ := filepath.Glob(filepath.Join(c.nvidia, "*/lib"))
	cmd := exec.Command(c.path("compile"), c.plugin, c.path("card.txtpb"), c.path("program.mlir"))
	flags := []string{
		os.Getenv("XLA_FLAGS"),
		"--xla_gpu_cudnn_deviceless_compilation_mode=CUDNN_DEVICELESS_COMPILATION_ALWAYS",
		fmt.Sprintf("--xla_gpu_cuda_data_dir=%q", pjrt.OwnToolkit(c.plugin)),
		fmt.Sprintf("--xla_dump_to=%q", dump),
	}
	cmd.Env = append(os.Environ(), "TF_CPP_MIN_LOG_LEVEL=1",
		"LD_LIBRARY_PATH="+c.folder+":"+strings.Join(libraries, ":"), "XLA_FLAGS="+strings.Join(flags, " "))
	memory, err := output(cmd)
	if err != nil {
		return g, err
	}
	g.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	if _, err := fmt.Sscanf(memory, "arguments %f\nscratch %f", &g.arguments, &g.scratch); err != nil {
		return g, fmt.Errorf("the compiler printed %q: %w", memory, err)
	}
	thunks, thunksErr := readOne(dump, "*thunk_sequence.txt")
	optimized, optimizedErr := readOne(dump, "*gpu_after_optimizations.txt")
	g.kernels, g.libraryCalls = countThunks(thunks)
	g.attentions = strings.Count(optimized, `custom_call_target="__cudnn$fmha`)
	g.asked, g.askedLarge = askedProducts(program)
	g.fast = fastProducts(optimized)
	return g, errors.Join(thunksErr, optimizedErr)
}

func readOne(folder, pattern string) (string, error) {
	paths, _ := filepath.Glob(filepath.Join(folder, pattern))
	if len(paths) != 1 {
		return "", fmt.Errorf("%s has %d files like %s, not one", folder, len(paths), pattern)
	}
	text, err := os.ReadFile(paths[0])
	return string(text), err
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, &stderr)
	}
	return string(stdout), nil
}
