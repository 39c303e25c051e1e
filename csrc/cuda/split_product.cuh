// Products of on-chip weights with a vector that is spread over a cluster, on tensor cores at float32 accuracy.
//
// Each float is scaled by a power of two and split into two halves, high + low, which hold 22 bits between them. Three
// half products then give a float product; the high one alone serves TF32 and the 16-bit types.
#pragma once

#include <hopper.cuh>

namespace opinsum {

constexpr int kWarps = 8, kThreads = 32 * kWarps;
constexpr unsigned kAllLanes = ~0u;

__device__ __forceinline__ int lane() { return threadIdx.x % 32; }
__device__ __forceinline__ int warp() { return threadIdx.x / 32; }
// The grid is exactly one cluster wide.
__device__ __forceinline__ int block_rank() { return blockIdx.x; }

// A block owns a warp's width of hidden units. An mma tile has a column for each sequence.
constexpr int kUnits = 32, kSequences = 8;

__device__ __forceinline__ int own_unit() { return block_rank() * kUnits + lane(); }

// Powers of two that bring the warp's largest magnitude just under the top of the half range, and back.
struct Scale {
  float up, down;

  __device__ __forceinline__ explicit Scale(float value) {
    const uint32_t exponent = max(__reduce_max_sync(kAllLanes, __float_as_uint(value) & 0x7f800000u), 15u << 23);
    up = __uint_as_float((268u << 23) - exponent);
    down = __uint_as_float(exponent - (14u << 23));
  }
};

__device__ __forceinline__ uint32_t bits(__half2 pair) { return *reinterpret_cast<uint32_t*>(&pair); }

__device__ __forceinline__ uint2 split_pair(float a, float b) {
  const __half2 high = __floats2half2_rn(a, b);
  return {bits(high), bits(__floats2half2_rn(a - __low2float(high), b - __high2float(high)))};
}

// A hidden-sized vector for each sequence. A chunk is four units, high halves then low: one lane's share of an mma's
// operand. Each block's part has its own scale, so no range is ever lost, however gradients grow or shrink.
template <int kBlocks>
struct SplitVector {
  uint4 chunks[kSequences][kBlocks * kUnits / 4 + 4];  // padded against bank conflicts
  float scales[kBlocks][kSequences];

  __device__ __forceinline__ float at(int sequence, int block) const {
    const __half* chunk = reinterpret_cast<const __half*>(&chunks[sequence][block * kUnits / 4 + lane() / 4]);
    return (__half2float(chunk[lane() % 4]) + __half2float(chunk[4 + lane() % 4])) * scales[block][sequence];
  }
};

// Gives every block the whole of kCount vectors. With two buffers, a block may still read one delivery while the next
// arrives.
template <int kBlocks, int kCount, int kBuffers>
class AllGather {
 public:
  struct Shared {
    SplitVector<kBlocks> vectors[kBuffers][kCount];
    Mailbox mailboxes[kBuffers];
  };

  __device__ __forceinline__ AllGather(Shared& shared, int sequences)
      : shared_(shared), bytes_(kCount * kBlocks * sequences * (kUnits + 1) * sizeof(float)) {
    if (threadIdx.x < kBuffers) shared.mailboxes[threadIdx.x].open(bytes_);
  }

  // Called by the warp of each sequence, with a lane for each of the block's units.
  __device__ __forceinline__ void send(float value, int index = 0) {
    SplitVector<kBlocks>& vector = shared_.vectors[turn_ % kBuffers][index];
    Mailbox& mailbox = shared_.mailboxes[turn_ % kBuffers];
    float four[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) four[i] = __shfl_sync(kAllLanes, value, i, 4);
    const Scale scale(value);
    const uint2 first = split_pair(four[0] * scale.up, four[1] * scale.up);
    const uint2 second = split_pair(four[2] * scale.up, four[3] * scale.up);
#pragma unroll
    for (int base = 0; base < kBlocks; base += 4)
      if (const int rank = base + lane() % 4; rank < kBlocks)
        mailbox.post(rank, &vector.chunks[warp()][own_unit() / 4], uint4{first.x, second.x, first.y, second.y});
    if (lane() < kBlocks) mailbox.post(lane(), &vector.scales[block_rank()][warp()], scale.down);
  }

  __device__ __forceinline__ const SplitVector<kBlocks>* receive() {
    shared_.mailboxes[turn_ % kBuffers].wait(turn_ / kBuffers, bytes_);
    return shared_.vectors[turn_++ % kBuffers];
  }

 private:
  Shared& shared_;
  const uint32_t bytes_;
  uint32_t turn_ = 0;
};

// One warp's products, sixteen units by eight sequences, in the layout of an mma's result.
struct Fragment {
  float x[4] = {};
};

// The block's products, for the thread of each unit and sequence to pick up.
struct Sums {
  float values[kSequences][kUnits + 4];  // padded against bank conflicts

  __device__ __forceinline__ void put(const Fragment& fragment) {
#pragma unroll
    for (int i = 0; i < 4; ++i)
      values[lane() % 4 * 2 + i % 2][warp() % 2 * 16 + i / 2 * 8 + lane() / 4] = fragment.x[i];
  }
  __device__ __forceinline__ float mine() const { return values[warp()][lane()]; }
};

// A strided view of a matrix, which reads as zero outside its bounds.
struct Matrix {
  const float* data;
  int rows, columns, row_stride, column_stride;

  __device__ __forceinline__ Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  __device__ __forceinline__ float at(int row, int column) const {
    return row < rows && column < columns ? __ldg(data + row * row_stride + column * column_stride) : 0.f;
  }
};

// Sixteen rows of a weight matrix, held by one warp for the whole launch. The low halves go to shared memory where
// registers are short.
template <int kBlocks, bool kLowInShared>
class WeightTile {
  static constexpr int kSteps = kBlocks * kUnits / 16;

 public:
  struct Shared {
    uint4 low[kLowInShared ? kSteps : 1][kLowInShared ? kThreads : 1];
  };

  __device__ __forceinline__ WeightTile(Shared& shared, const Matrix& matrix) : shared_(shared) {
    const int row = block_rank() * kUnits + warp() % 2 * 16 + lane() / 4, column = lane() % 4 * 4;
    float values[kSteps][8], largest = 0.f;
#pragma unroll
    for (int step = 0; step < kSteps; ++step)
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        values[step][i] = matrix.at(row + i / 2 % 2 * 8, step * 16 + column + i / 4 * 2 + i % 2);
        largest = fmaxf(largest, fabsf(values[step][i]));
      }
    const Scale scale(largest);
    scale_ = scale.down;
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      uint2 pairs[4];
#pragma unroll
      for (int i = 0; i < 4; ++i)
        pairs[i] = split_pair(values[step][2 * i] * scale.up, values[step][2 * i + 1] * scale.up);
      high_[step] = {pairs[0].x, pairs[1].x, pairs[2].x, pairs[3].x};
      low(step) = {pairs[0].y, pairs[1].y, pairs[2].y, pairs[3].y};
    }
  }

  // sum + tile * vector
  __device__ __forceinline__ Fragment multiply(const SplitVector<kBlocks>& vector, bool exact, Fragment sum = {}) {
    return exact ? multiply<true>(vector, sum) : multiply<false>(vector, sum);
  }

 private:
  template <bool kExact>
  __device__ __forceinline__ Fragment multiply(const SplitVector<kBlocks>& vector, Fragment sum) {
    Fragment total;
#pragma unroll
    for (int block = 0; block < kBlocks; ++block) {
      const uint4* chunks = &vector.chunks[lane() / 4][block * kUnits / 4 + lane() % 4];
      const uint4 operands[2] = {chunks[0], chunks[4]};
      // Tensor cores truncate their sums, so the small terms go first and the blocks are added outside.
      Fragment part;
#pragma unroll
      for (int i = 0; kExact && i < 2; ++i) {
        mma(part.x, low(2 * block + i), operands[i].x, operands[i].y);
        mma(part.x, high_[2 * block + i], operands[i].z, operands[i].w);
      }
#pragma unroll
      for (int i = 0; i < 2; ++i) mma(part.x, high_[2 * block + i], operands[i].x, operands[i].y);
      const float2 scales = *reinterpret_cast<const float2*>(&vector.scales[block][lane() % 4 * 2]);
#pragma unroll
      for (int i = 0; i < 4; ++i) total.x[i] += part.x[i] * (i % 2 ? scales.y : scales.x);
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) sum.x[i] += total.x[i] * scale_;
    return sum;
  }

  __device__ __forceinline__ uint4& low(int step) {
    if constexpr (kLowInShared)
      return shared_.low[step][threadIdx.x];
    else
      return low_[step];
  }

  Shared& shared_;
  uint4 high_[kSteps], low_[kLowInShared ? 1 : kSteps];
  float scale_;
};

}  // namespace opinsum
