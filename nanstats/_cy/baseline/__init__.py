"""The build puts each family of kernels here, compiled for SSE2 or NEON."""
