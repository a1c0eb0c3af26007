package pjrt

import (
	"debug/elf"
	"debug/macho"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
)

const entryPoint = "GetPjrtApi"

var (
	errDamaged = errors.New("it is truncated or damaged")
	errForeign = fmt.Errorf("it is not a shared library for %s", platform)
	errNotPJRT = fmt.Errorf("it is a library without %s, so not a PJRT plugin", entryPoint)
)

// KindOf tells a plugin's kind from its content, or says why the file is none.
// It does not load the file: mapping a truncated library kills the process.
func KindOf(path string) (Kind, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", errors.New("there is no such file")
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a file")
	case info.Size() == 0:
		return "", errDamaged
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if runtime.GOOS == "darwin" {
		return CPU, checkMachO(file, uint64(info.Size()))
	}
	return kindOfELF(file, uint64(info.Size()))
}

func kindOfELF(file *os.File, size uint64) (Kind, error) {
	magic := make([]byte, len(elf.ELFMAG))
	if _, err := file.ReadAt(magic, 0); err != nil || string(magic) != elf.ELFMAG {
		return "", errForeign
	}
	library, err := elf.NewFile(file)
	if err != nil || slices.ContainsFunc(library.Progs, func(p *elf.Prog) bool { return p.Off+p.Filesz > size }) {
		return "", errDamaged
	}
	native := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[runtime.GOARCH]
	if library.Type != elf.ET_DYN || library.Machine != native {
		return "", errForeign
	}
	symbols, _ := library.DynamicSymbols()
	isEntryPoint := func(s elf.Symbol) bool { return s.Name == entryPoint && s.Section != elf.SHN_UNDEF }
	if !slices.ContainsFunc(symbols, isEntryPoint) {
		return "", errNotPJRT
	}
	if library.Section(".nv_fatbin") != nil {
		return CUDA, nil
	}
	return CPU, nil
}

func checkMachO(file *os.File, size uint64) error {
	library, err := macho.NewFile(file)
	if _, isOtherFormat := errors.AsType[*macho.FormatError](err); isOtherFormat {
		return errForeign
	}
	if err != nil {
		return errDamaged
	}
	if library.Cpu != map[string]macho.Cpu{"amd64": macho.CpuAmd64, "arm64": macho.CpuArm64}[runtime.GOARCH] {
		return errForeign
	}
	for _, load := range library.Loads {
		if segment, ok := load.(*macho.Segment); ok && segment.Offset+segment.Filesz > size {
			return errDamaged
		}
	}
	isEntryPoint := func(s macho.Symbol) bool { return s.Name == "_"+entryPoint }
	if library.Symtab == nil || !slices.ContainsFunc(library.Symtab.Syms, isEntryPoint) {
		return errNotPJRT
	}
	return nil
}
