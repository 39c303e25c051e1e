// Stands in for csrc/cuda/hopper.cuh. Warps run in a shuffled order, each as far as it can, which exposes a missing
// barrier; shared memory starts as NaN; and a deadlock, or a message that comes before its mailbox is ready, throws.
#pragma once

#include <array>
#include <numeric>
#include <random>
#include <stdexcept>
#include <utility>

#include "cuda_runtime_api.h"

namespace opinsum {

constexpr int kSharedPitch = 256 << 10, kStackBytes = 64 << 10, kResidentClusters = 3;
alignas(16) inline char cluster_memory[8 * kSharedPitch];
inline bool early_message;

inline void* shared_memory() { return cluster_memory + blockIdx.x * kSharedPitch; }
inline void prefetch(const float*) {}
inline void cluster_sync() { emulator::cluster_barrier.wait(emulator::threads.size()); }

// The fragments' layout is that of mma.m16n8k16 in the PTX manual.
inline void mma(float (&sum)[4], uint4 a, uint32_t b0, uint32_t b1) {
  const auto operands = std::bit_cast<std::array<__half, 12>>(std::array{a.x, a.y, a.z, a.w, b0, b1});
  emulator::across_warp(operands, [&](auto* lanes) {
    for (int i = 0; i < 4; ++i) {
      const int row = threadIdx.x % 32 / 4 + i / 2 * 8, column = threadIdx.x % 4 * 2 + i % 2;
      for (int k = 0; k < 16; ++k)
        sum[i] += float(lanes[row % 8 * 4 + k % 8 / 2][row / 8 * 2 + k / 8 * 4 + k % 2]) *
                  float(lanes[column * 4 + k % 8 / 2][8 + k / 8 * 2 + k % 2]);
    }
    return 0;
  });
}

struct alignas(8) Mailbox {
  int awaited_bytes, deliveries;

  void open(uint32_t bytes) { awaited_bytes = bytes, deliveries = 0; }

  void post(int rank, const void* slot, auto value) {
    const int64_t offset = (rank - int64_t{blockIdx.x}) * kSharedPitch;
    std::memcpy((char*)slot + offset, &value, sizeof value);
    Mailbox& theirs = *reinterpret_cast<Mailbox*>((char*)this + offset);
    theirs.awaited_bytes -= sizeof value;
    early_message |= theirs.awaited_bytes < 0;
    theirs.deliveries += theirs.awaited_bytes == 0;
  }

  void wait(uint32_t delivery, uint32_t bytes) {
    emulator::wait_until([=, this] { return deliveries % 2 != delivery % 2; });
    if (threadIdx.x == blockDim.x - 1) awaited_bytes += bytes;
  }
};

inline void run_cluster(std::function<void()> kernel) {
  using namespace emulator;
  static std::function<void()> body;
  static std::vector<char> stacks(2048 * kStackBytes);
  static std::mt19937 random;
  body = [&] { kernel(), threads[running].finished = true; };
  std::memset(cluster_memory, 0xff, sizeof cluster_memory);
  threads.assign(gridDim.x * blockDim.x, {});
  for (size_t i = 0; i < threads.size(); ++i) {
    ucontext_t& context = threads[i].context;
    getcontext(&context);
    context.uc_stack.ss_sp = &stacks[i * kStackBytes], context.uc_stack.ss_size = kStackBytes;
    context.uc_link = &scheduler;
    makecontext(&context, +[] { body(); }, 0);
  }
  auto advance_warp = [](int warp) {
    bool moved = false;
    for (running = warp * 32; running < warp * 32 + 32; ++running) {
      Thread& thread = threads[running];
      if (thread.finished || (thread.may_resume && !thread.may_resume())) continue;
      threadIdx.x = running % blockDim.x, blockIdx.x = running / blockDim.x, moved = true;
      swapcontext(&scheduler, &thread.context);
    }
    return moved;
  };
  std::vector<int> warps(threads.size() / 32);
  std::iota(warps.begin(), warps.end(), 0);
  for (bool moved = true; std::exchange(moved, false);) {
    std::ranges::shuffle(warps, random);
    for (int warp : warps)
      while (advance_warp(warp)) moved = true;
  }
  if (std::exchange(early_message, false)) throw std::runtime_error("a message came before its mailbox was ready");
  if (!std::ranges::all_of(threads, &Thread::finished)) throw std::runtime_error("deadlock");
}

template <auto kKernel, int kBlocks, int kThreads, int kSharedBytes, int kMostSequences>
void launch_clusters(int64_t sequences, int directions, cudaStream_t, const auto&... arguments) {
  const int available = std::max(1, kResidentClusters / directions);
  const int at_a_time = std::min<int>((sequences + available - 1) / available, kMostSequences);
  blockDim.x = kThreads, gridDim = {kBlocks, uint32_t(available), uint32_t(directions)};
  for (blockIdx.z = 0; blockIdx.z < gridDim.z; ++blockIdx.z)
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y) run_cluster([&] { kKernel(arguments..., at_a_time); });
}

}  // namespace opinsum
