// All that is particular to the hardware: tensor cores, messages between the blocks of a cluster, and its launch.
// tests/kernels/emulator has a header of the same name that runs the kernels on a CPU.
#pragma once

#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>
#include <stdexcept>

namespace opinsum {

// sum[16,8] += a[16,16] * b[16,8], in halves with float sums.
__device__ __forceinline__ void mma(float (&sum)[4], uint4 a, uint32_t b0, uint32_t b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}

__device__ __forceinline__ void prefetch(const float* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

__device__ __forceinline__ void* shared_memory() {
  extern __shared__ uint4 memory[];
  return memory;
}

__device__ __forceinline__ void cluster_sync() {
  asm volatile("barrier.cluster.arrive.release; barrier.cluster.wait.acquire;" ::: "memory");
}

__device__ __forceinline__ uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

__device__ __forceinline__ uint32_t address_in_block(const void* pointer, int rank) {
  uint32_t mapped;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(mapped) : "r"(shared_address(pointer)), "r"(rank));
  return mapped;
}

// Counts the bytes that have arrived from the cluster. A store that signals its own arrival needs no fence and no
// cluster-wide barrier, which would also wait for the step's writes to global memory.
struct Mailbox {
  uint64_t barrier;

  __device__ __forceinline__ void open(uint32_t bytes) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(shared_address(this)) : "memory");
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    expect(bytes);
  }

  // Writes `value` to `slot` in the block `rank`, and tells that block's copy of this mailbox.
  __device__ __forceinline__ void post(int rank, const void* slot, uint4 value) {
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1,%2,%3,%4}, [%5];" ::"r"(
                     address_in_block(slot, rank)),
                 "r"(value.x), "r"(value.y), "r"(value.z), "r"(value.w), "r"(address_in_block(this, rank))
                 : "memory");
  }

  __device__ __forceinline__ void post(int rank, const void* slot, float value) {
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(
                     address_in_block(slot, rank)),
                 "r"(__float_as_uint(value)), "r"(address_in_block(this, rank))
                 : "memory");
  }

  // Every thread waits for the delivery of this number. No block may post the next one until a __syncthreads later.
  __device__ __forceinline__ void wait(uint32_t delivery, uint32_t bytes) {
    for (uint32_t arrived = 0; !arrived;)
      asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                   : "=r"(arrived)
                   : "r"(shared_address(this)), "r"(delivery & 1)
                   : "memory");
    if (threadIdx.x == blockDim.x - 1) expect(bytes);
    __syncwarp();
  }

 private:
  __device__ __forceinline__ void expect(uint32_t bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes)
                 : "memory");
  }
};

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

// Launches as many clusters as the card holds at once, at most, and shares the sequences evenly among them. The
// kernel's last argument is how many sequences a cluster takes at a time.
template <auto kKernel, int kBlocks, int kThreads, int kSharedBytes, int kMostSequences, class... Arguments>
void launch_clusters(int64_t sequences, int directions, cudaStream_t stream, const Arguments&... arguments) {
  cudaLaunchAttribute shape = {};
  shape.id = cudaLaunchAttributeClusterDimension;
  shape.val.clusterDim = {kBlocks, 1, 1};
  cudaLaunchConfig_t config = {dim3(kBlocks), dim3(kThreads), kSharedBytes, stream, &shape, 1};

  thread_local int prepared_device = -1, resident = 0;
  int device;
  check(cudaGetDevice(&device));
  if (device != prepared_device) {
    check(cudaFuncSetAttribute(kKernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes));
    check(cudaOccupancyMaxActiveClusters(&resident, kKernel, &config));
    prepared_device = device;
  }
  const int64_t available = std::max(1, resident / directions);
  const int at_a_time = static_cast<int>(std::min<int64_t>((sequences + available - 1) / available, kMostSequences));
  config.gridDim = dim3(kBlocks, std::min(available, (sequences + at_a_time - 1) / at_a_time), directions);
  check(cudaLaunchKernelEx(&config, kKernel, arguments..., at_a_time));
}

}  // namespace opinsum
