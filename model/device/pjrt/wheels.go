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

// The builds of the CUDA plugin, as `gavel plugin install` names them.
const cuda12, cuda13 = "cuda12", "cuda13"

// pinned lists, by build and platform, the plugin's wheel and then those that it
// needs. NVIDIA's are the ones in the extra "with-cuda" of JAX's plugin. go-xla
// sets CUDA up only on linux/amd64.
var pinned = map[string]map[string][]wheel{
	string(CPU): {
		"linux/amd64": {{
			"xla_cpu_pjrt-0.0.1-py3-none-manylinux_2_27_x86_64.whl",
			"55837b6b7b47daa717f2d9a5a03563ea0ceaa338d06a81a1e2d3f060d960decc",
		}},
		"linux/arm64": {{
			"xla_cpu_pjrt-0.0.1-py3-none-manylinux_2_27_aarch64.whl",
			"8f613be6e891858f40d64f9799319502fff42689661944fc18a6ffd8210b30c9",
		}},
	},
	cuda12: {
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
	cuda13: {
		"linux/amd64": {
			{
				"jax_cuda13_pjrt-0.12.1-py3-none-manylinux_2_27_x86_64.whl",
				"d98d4a601453f21d3b385daea4a54b0b5b4ee61007c95b2029f7db0b2a7fbe87",
			},
			{
				"nvidia_cublas-13.11.0.59-py3-none-manylinux1_x86_64.manylinux_2_5_x86_64.whl",
				"f174229685d908a1c98313d1ac6c9acb7e5072d6c8c3830c237deb8ea3789ad8",
			},
			{
				"nvidia_cuda_cupti-13.5.25-py3-none-manylinux_2_25_x86_64.whl",
				"9dcca41c12a734192b14e7128ae116bc9ce1b9da686e2ebf48ae7a4415f76650",
			},
			{
				"nvidia_cuda_nvcc-13.5.79.post1-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl",
				"f798d20ae5a3684b4dd08b4d38e72c284023d21c2c99fee5917d02268e81fd6d",
			},
			{
				"nvidia_cuda_nvrtc-13.5.79-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl",
				"6aa9dc4ff34175ec50027965859672e10adeab03aecf8b1cf67ca37b2764b313",
			},
			{
				"nvidia_cuda_runtime-13.5.76-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
				"9b23c3a1cfd00e47ab730c5f74c5ae75521feb803bf4e65b7870e8b6bbff5f13",
			},
			{
				"nvidia_cudnn_cu13-9.29.0.40-py3-none-manylinux_2_27_x86_64.whl",
				"281e8733cf5fa4b43c062d39b4286a053567ac21f786de87a7c1794bd5e92c82",
			},
			{
				"nvidia_cufft-12.5.0.65-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
				"f56d38bf5c3bd3cb31328384f4070700fd145cce6e62efc3e39f587855cae4bc",
			},
			{
				"nvidia_cusolver-12.4.2.4-py3-none-manylinux_2_27_x86_64.whl",
				"5b075a1aa41e30440dda18ff16aa7064f75189a91128dba7ce8aeba5f95e8dbf",
			},
			{
				"nvidia_cusparse-12.9.4.2-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
				"072667e58c851a318738f5527a12eb225cbf058803f2ea451c722d8cf8edddec",
			},
			{
				"nvidia_nccl_cu13-2.32.7-py3-none-manylinux_2_27_x86_64.whl",
				"aeb74cd018c1825f5bd5a7c3420a288c648001368b85ac3c5569aa4e7658d4ca",
			},
			{
				"nvidia_nvjitlink-13.5.79-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl",
				"a5921ccc7a3b110952e60bfac6b4886d296f526d51c07beeef7e51113651dcf0",
			},
			{
				"nvidia_nvshmem_cu13-3.9.1-py3-none-manylinux_2_27_x86_64.whl",
				"a311a0e5d0482bef9dd476285e46f79e06a8bf22a7a96e3da969d557f1467aad",
			},
			{
				"nvidia_nvvm-13.5.79-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl",
				"6344a46b0d656b8a895ccce0e6e8d0d367b323dccaa6d8c3b0018d6d06c7caa9",
			},
		},
	},
}

// builds lists those of a kind, the best for this machine first. CUDA 12 runs on every
// driver that 13 does, so it is the choice where there is no driver to ask.
func builds(kind Kind) []string {
	switch {
	case kind != CUDA:
		return []string{string(kind)}
	case driverCUDA() >= 13:
		return []string{cuda13, cuda12}
	default:
		return []string{cuda12, cuda13}
	}
}
