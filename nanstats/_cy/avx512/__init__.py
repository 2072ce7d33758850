"""The build puts each family of kernels here, compiled for AVX-512."""
