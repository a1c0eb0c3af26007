package seeded

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"strconv"
)

// The opcodes of pickle's protocol 2 that a head needs.
const (
	opProtocol2    = "\x80\x02"
	opMark         = "("
	opEmptyDict    = "}"
	opSetItems     = "u"
	opTuple        = "t"
	opText         = "X"
	opInt          = "J"
	opFalse        = "\x89"
	opGlobal       = "c"
	opReduce       = "R"
	opPersistentID = "Q"
	opStop         = "."
)

type torchTensor struct {
	name   string
	shape  []int
	values []float32
}

// headFile is what torch.save writes for {"weights": "full", "head": {name: tensor}}.
func headFile(tensors []torchTensor) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	// Writing fixed-size data to memory cannot fail.
	add := func(name string, data any) {
		entry, _ := archive.CreateHeader(&zip.FileHeader{Name: "head/" + name})
		_ = binary.Write(entry, binary.LittleEndian, data)
	}
	head := ""
	for i, tensor := range tensors {
		key := strconv.Itoa(i)
		add("data/"+key, tensor.values)
		head += pickleText(tensor.name) + tensor.pickle(key)
	}
	root := pickleDict(pickleText("weights") + pickleText("full") + pickleText("head") + pickleDict(head))
	add("data.pkl", []byte(opProtocol2+root+opStop))
	add("version", []byte("3\n"))
	_ = archive.Close()
	return file.Bytes()
}

func (t torchTensor) pickle(key string) string {
	var shape, strides string
	stride := len(t.values)
	for _, size := range t.shape {
		stride /= size
		shape += pickleInt(size)
		strides += pickleInt(stride)
	}
	storage := pickleTuple(pickleText("storage") + opGlobal + "torch\nFloatStorage\n" +
		pickleText(key) + pickleText("cpu") + pickleInt(len(t.values)))
	noHooks := opGlobal + "collections\nOrderedDict\n" + pickleTuple("") + opReduce
	arguments := storage + opPersistentID + pickleInt(0) + pickleTuple(shape) + pickleTuple(strides) + opFalse + noHooks
	return opGlobal + "torch._utils\n_rebuild_tensor_v2\n" + pickleTuple(arguments) + opReduce
}

func pickleDict(items string) string { return opEmptyDict + opMark + items + opSetItems }

func pickleTuple(items string) string { return opMark + items + opTuple }

func pickleText(text string) string { return opText + littleEndian(len(text)) + text }

func pickleInt(n int) string { return opInt + littleEndian(n) }

func littleEndian(n int) string { return string(binary.LittleEndian.AppendUint32(nil, uint32(n))) }
