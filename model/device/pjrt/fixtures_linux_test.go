package pjrt

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

var (
	thisMachine = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[runtime.GOARCH]
	cpuPlugin   = library(thisMachine, "GetPjrtApi", ".text")
	cudaPlugin  = library(thisMachine, "GetPjrtApi", ".nv_fatbin")
	// JAX's plugin for CUDA 13 has this in its search path.
	cuda13Plugin = linked(thisMachine, "GetPjrtApi", ".nv_fatbin", "$ORIGIN/../../nvidia/cu13/lib")
)

// library is the skeleton of a shared library, with one symbol in one section.
func library(machine elf.Machine, symbol, section string) []byte {
	return linked(machine, symbol, section, "")
}

func linked(machine elf.Machine, symbol, section, rpath string) []byte {
	const headerSize, symbolsSize, dynamicSize = 64, 2 * elf.Sym64Size, 16
	names := "\x00" + symbol + "\x00" + section + "\x00" + rpath + "\x00"
	var file []byte
	for _, part := range []any{
		elf.Header64{
			Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: uint16(elf.ET_DYN), Machine: uint16(machine), Version: 1,
			Shoff: uint64(headerSize + symbolsSize + len(names) + dynamicSize), Ehsize: headerSize, Shentsize: 64, Shnum: 5, Shstrndx: 2,
		},
		[]elf.Sym64{{}, {Name: 1, Shndx: 3}},
		[]byte(names),
		elf.Dyn64{Tag: int64(elf.DT_RPATH), Val: uint64(len(symbol) + len(section) + 3)},
		[]elf.Section64{
			{},
			{Type: uint32(elf.SHT_DYNSYM), Off: headerSize, Size: symbolsSize, Link: 2},
			{Type: uint32(elf.SHT_STRTAB), Off: headerSize + symbolsSize, Size: uint64(len(names))},
			{Type: uint32(elf.SHT_PROGBITS), Name: uint32(len(symbol) + 2)},
			{Type: uint32(elf.SHT_DYNAMIC), Off: uint64(headerSize + symbolsSize + len(names)), Size: dynamicSize, Link: 2},
		},
	} {
		file, _ = binary.Append(file, binary.LittleEndian, part)
	}
	return file
}

// emptyMachine hides this machine's plugins, and returns the root that replaces it.
// Its name, unlike t.TempDir's, has none of the words that go-xla reads.
func emptyMachine(t *testing.T) string {
	root, err := os.MkdirTemp("", "root")
	if err != nil {
		t.Fatal(err)
	}
	driver := driverCUDA
	systemRoot, driverCUDA = root, func() int { return 0 }
	t.Cleanup(func() {
		systemRoot, driverCUDA = "/", driver
		os.RemoveAll(root)
	})
	for name := range strings.FieldsSeq("PJRT_PLUGIN_LIBRARY_PATH LD_LIBRARY_PATH DYLD_LIBRARY_PATH VIRTUAL_ENV CONDA_PREFIX PYTHONUSERBASE XDG_DATA_HOME XDG_CACHE_HOME XLA_FLAGS PATH") {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", filepath.Join(root, "home"))
	return root
}

func put(t *testing.T, root, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(root, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, content, 0o666)); err != nil {
		t.Fatal(err)
	}
	return path
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line with %q", err, part)
		}
	}
}
