package machine

import (
	"encoding/binary"
	"io/fs"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	kernel32                         = windows.NewLazySystemDLL("kernel32.dll")
	globalMemoryStatusEx             = kernel32.NewProc("GlobalMemoryStatusEx")
	getProcessMemoryInfo             = kernel32.NewProc("K32GetProcessMemoryInfo")
	getLogicalProcessorInformationEx = kernel32.NewProc("GetLogicalProcessorInformationEx")
)

func memory() (total, available int64) {
	var status struct { // MEMORYSTATUSEX
		length, _               uint32
		total, available        int64
		_, uncommitted, _, _, _ int64
	}
	status.length = uint32(unsafe.Sizeof(status))
	_, _, _ = globalMemoryStatusEx.Call(uintptr(unsafe.Pointer(&status))) // A failure leaves zeros.
	// Windows refuses what it could not back, even while memory is free.
	return status.total, min(status.available, status.uncommitted)
}

func resident() int64 {
	var counters struct { // PROCESS_MEMORY_COUNTERS
		_, _          uint32
		_, workingSet uintptr
		_             [6]uintptr
	}
	self := uintptr(windows.CurrentProcess())
	_, _, _ = getProcessMemoryInfo.Call(self, uintptr(unsafe.Pointer(&counters)), unsafe.Sizeof(counters))
	return int64(counters.workingSet)
}

func disk(path string) (total, free int64, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, 0, err
	}
	if !info.IsDir() {
		return 0, 0, fs.ErrNotExist // Only a folder can be asked.
	}
	folder, err := windows.UTF16PtrFromString(path + `\`) // A share's name needs the backslash.
	if err != nil {
		return 0, 0, err
	}
	var size, available uint64
	err = windows.GetDiskFreeSpaceEx(folder, &available, &size, nil)
	return int64(size), int64(available), err
}

// physicalCores asks Windows, since CPUID miscounts where only some cores have two threads.
func physicalCores() (cores int) {
	const relationProcessorCore = 0
	records := make([]byte, 256<<10)
	length := uint32(len(records))
	ok, _, _ := getLogicalProcessorInformationEx.Call(relationProcessorCore,
		uintptr(unsafe.Pointer(&records[0])), uintptr(unsafe.Pointer(&length)))
	// Each core has a record, whose second field is its size.
	for at := uint32(0); ok != 0 && at < length; at += binary.LittleEndian.Uint32(records[at+4:]) {
		cores++
	}
	return cores
}
