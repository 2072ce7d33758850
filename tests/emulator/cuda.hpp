// Just enough of CUDA to run the kernels' unchanged source on the host. See scheduler.cpp.
#include <stdint.h>
#include <string.h>

struct Dimensions {
    unsigned x;
};

enum Meeting { WARP, VOTE, BLOCK };

extern "C" {
extern Dimensions threadIdx, blockIdx, blockDim, gridDim;
// Waits for the warp or the block to reach `line` too. Returns the `value` of the given lane,
// for a vote whether any is not zero, or for a block how many are not.
uint64_t meet(Meeting who, int line, uint64_t value, int lane);
}

#define __global__
#define __grid_constant__
#define __launch_bounds__(...)
// The kernels declare one shared array. Here it is a pointer, which the scheduler sets.
#define __shared__ "C"
#define shared_memory (*shared_memory_pointer)

#define __syncthreads() meet(BLOCK, __LINE__, 0, 0)
#define __syncthreads_count(value) int(meet(BLOCK, __LINE__, (value) != 0, 0))
#define __syncthreads_or(value) (__syncthreads_count(value) != 0)
#define __shfl_xor_sync(all, value, lanes) shuffle(__LINE__, value, threadIdx.x % 32 ^ (lanes))
#define __shfl_up_sync(all, value, lanes) shuffle(__LINE__, value, int(threadIdx.x % 32) - (lanes))
#define __shfl_sync(all, value, lane, width) \
    shuffle(__LINE__, value, threadIdx.x % 32 / (width) * (width) + (lane))
#define __any_sync(all, value) (meet(VOTE, __LINE__, (value) != 0, 0) != 0)

template <class T>
T shuffle(int line, T value, int lane) {
    return T(meet(WARP, line, value, lane < 0 ? threadIdx.x % 32 : lane));
}

template <class Only>
void call_with(void (*kernel)(Only), const void* const* arguments) {
    kernel(*(const Only*)arguments[0]);
}

template <class First, class Second>
void call_with(void (*kernel)(First, Second), const void* const* arguments) {
    kernel(*(const First*)arguments[0], *(const Second*)arguments[1]);
}

template <class T>
T min(T a, T b) {
    return a < b ? a : b;
}

template <class T>
T max(T a, T b) {
    return a < b ? b : a;
}

template <class T>
T __ldg(const T* at) {
    return *at;
}

template <class T>
T atomicAdd(T* at, T value) {
    return (*at += value) - value;
}

template <class T>
void atomicMin(T* at, T value) {
    *at = min(*at, value);
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(uint64_t x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned long long __umul64hi(uint64_t a, uint64_t b) {
    return (unsigned __int128)a * b >> 64;
}
