// As much of CUDA's language and runtime as our kernels use, on a CPU. Every thread of a cluster is a coroutine.
#pragma once

#include <ucontext.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <vector>

#define __device__
#define __global__
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)
#define __expf expf

using cudaStream_t = void*;
constexpr int cudaSuccess = 0;
inline int cudaGetDeviceCount(int*) { return cudaSuccess; }

struct uint2 { uint32_t x, y; };
struct uint3 { uint32_t x, y, z; };
struct alignas(16) uint4 { uint32_t x, y, z, w; };
struct float2 { float x, y; };
struct alignas(16) float4 { float x, y, z, w; };
using __half = _Float16;
struct __half2 { __half low, high; };

using std::max, std::min;
inline __half2 __floats2half2_rn(float low, float high) { return {__half(low), __half(high)}; }
inline float __low2float(__half2 pair) { return pair.low; }
inline float __high2float(__half2 pair) { return pair.high; }
inline float __half2float(__half value) { return value; }
inline uint32_t __float_as_uint(float value) { return std::bit_cast<uint32_t>(value); }
inline float __uint_as_float(uint32_t value) { return std::bit_cast<float>(value); }
inline float __fdividef(float a, float b) { return a / b; }
inline auto __ldg(const auto* address) { return *address; }
inline auto __ldcg(const auto* address) { return *address; }

inline uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

struct Thread {
  ucontext_t context;
  std::function<bool()> may_resume;
  bool finished = false;
};

inline std::vector<Thread> threads;
inline ucontext_t scheduler;
inline int running;

inline void wait_until(std::function<bool()> condition) {
  if (condition()) return;
  threads[running].may_resume = condition;
  swapcontext(&threads[running].context, &scheduler);
}

struct Barrier {
  int arrived = 0, round = 0;

  void wait(int parties) {
    if (++arrived < parties) return wait_until([this, mine = round] { return round != mine; });
    arrived = 0, ++round;
  }
};

inline Barrier cluster_barrier, block_barriers[8], warp_barriers[64];

// Calls `use` with the values of all of the warp's lanes.
template <class T>
auto across_warp(T value, auto use) {
  static T values[64][32];
  values[running / 32][running % 32] = value;
  warp_barriers[running / 32].wait(32);
  const auto result = use(values[running / 32]);
  warp_barriers[running / 32].wait(32);
  return result;
}

}  // namespace emulator

inline void __syncthreads() { emulator::block_barriers[blockIdx.x].wait(blockDim.x); }

inline auto __shfl_sync(unsigned, auto value, int from, int width = 32) {
  return emulator::across_warp(value, [=](auto* lanes) { return lanes[threadIdx.x % 32 / width * width + from]; });
}
inline auto __shfl_xor_sync(unsigned mask, auto value, int bits) {
  return __shfl_sync(mask, value, threadIdx.x % 32 ^ bits);
}
inline auto __reduce_max_sync(unsigned, auto value) {
  return emulator::across_warp(value, [](auto* lanes) { return *std::max_element(lanes, lanes + 32); });
}
