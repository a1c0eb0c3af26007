package pjrt

import (
	"runtime"
	"strings"
)

const platform = runtime.GOOS + "/" + runtime.GOARCH

// wheel is one file of a Python package index, pinned by its content.
type wheel struct{ file, sha256 string }

func (w wheel) project() string { return strings.ReplaceAll(strings.Split(w.file, "-")[0], "_", "-") }

func (w wheel) version() string { return strings.Split(w.file, "-")[1] }

// pinned lists, by kind and platform, the plugin's wheel and then those that it
// needs. NVIDIA's are the ones in jax-cuda12-plugin's extra "with-cuda". go-xla
// sets CUDA up only on linux/amd64.
var pinned = map[Kind]map[string][]wheel{
	CPU: {
		"linux/amd64": {{
			"xla_cpu_pjrt-0.0.1-py3-none-manylinux_2_27_x86_64.whl",
			"55837b6b7b47daa717f2d9a5a03563ea0ceaa338d06a81a1e2d3f060d960decc",
		}},
		"linux/arm64": {{
			"xla_cpu_pjrt-0.0.1-py3-none-manylinux_2_27_aarch64.whl",
			"8f613be6e891858f40d64f9799319502fff42689661944fc18a6ffd8210b30c9",
		}},
	},
	CUDA: {
		"linux/amd64": {
			{
				"jax_cuda12_pjrt-0.12.1-py3-none-manylinux_2_27_x86_64.whl",
				"37e8f85c75dff29d5626e4a3a57124e2afdb641f79111fc4e462ecf66bbd1342",
			},
			{
				"nvidia_cublas_cu12-12.9.3.13-py3-none-manylinux_2_27_x86_64.whl",
				"d7d51055f161b317c7105ddaae90e71eda059026074ffef93cf7cde2886bfe72",
			},
			{
				"nvidia_cuda_cupti_cu12-12.9.79-py3-none-manylinux_2_25_x86_64.whl",
				"096bcf334f13e1984ba36685ad4c1d6347db214de03dbb6eebb237b41d9d934f",
			},
			{
				"nvidia_cuda_nvcc_cu12-12.9.86-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl",
				"5d6a0d32fdc7ea39917c20065614ae93add6f577d840233237ff08e9a38f58f0",
			},
			{
				"nvidia_cuda_nvrtc_cu12-12.9.86-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl",
				"210cf05005a447e29214e9ce50851e83fc5f4358df8b453155d5e1918094dcb4",
			},
			{
				"nvidia_cuda_runtime_cu12-12.9.79-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
				"25bba2dfb01d48a9b59ca474a1ac43c6ebf7011f1b0b8cc44f54eb6ac48a96c3",
			},
			{
				"nvidia_cudnn_cu12-9.28.1.4-py3-none-manylinux_2_27_x86_64.whl",
				"cbcf6f33c77fef3aa61d3fec36f2e89b07eb27d65b9f369c1adf3cfee08c2c21",
			},
			{
				"nvidia_cufft_cu12-11.4.1.4-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
				"c67884f2a7d276b4b80eb56a79322a95df592ae5e765cf1243693365ccab4e28",
			},
			{
				"nvidia_cusolver_cu12-11.7.5.82-py3-none-manylinux_2_27_x86_64.whl",
				"15da72d1340d29b5b3cf3fd100e3cd53421dde36002eda6ed93811af63c40d88",
			},
			{
				"nvidia_cusparse_cu12-12.5.10.65-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
				"73060ce019ac064a057267c585bf1fd5a353734151f87472ff02b2c5c9984e78",
			},
			{
				"nvidia_nccl_cu12-2.32.7-py3-none-manylinux_2_27_x86_64.whl",
				"bd5afed3ab97da24cfa7986abf061f84cb651f507d6b46ab12a0518f45cf5a4b",
			},
			{
				"nvidia_nvjitlink_cu12-12.9.86-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl",
				"e3f1171dbdc83c5932a45f0f4c99180a70de9bd2718c1ab77d14104f6d7147f9",
			},
			{
				"nvidia_nvshmem_cu12-3.8.0-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
				"b2e5760d6158aefe7bb74348d5128bb1b46a7dd1fd4b7b1e6fe55b4b07888f70",
			},
		},
	},
}

// Installable reports whether Install has a plugin of the kind for this platform.
func Installable(kind Kind) bool { return len(pinned[kind][platform]) > 0 }
