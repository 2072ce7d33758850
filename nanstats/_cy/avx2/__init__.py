"""The build puts each family of kernels here, compiled for AVX2."""
