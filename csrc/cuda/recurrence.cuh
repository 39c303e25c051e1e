// The peephole LSTM, forward and backward, with the recurrent weights on the chip for the whole launch.
//
// A cluster runs up to eight sequences at a time, and each of its blocks owns 32 hidden units. A thread has two roles.
// In products, a pair of warps serves each gate, and holds that gate's two matrices. In pointwise work, the warp is a
// sequence and the lane a unit. Products that the next result does not need run while its messages are in flight.
//
// `Attention` adds the decoder's reading of the source to each step. The candidate gate has no peephole, so its warps
// hold the query's matrix instead.
#pragma once

#include <type_traits>

#include "../gates.h"
#include "launchers.h"
#include "split_product.cuh"

namespace opinsum {

__device__ __forceinline__ float sigmoid(float x) { return __fdividef(1.f, 1.f + __expf(-x)); }

__device__ __forceinline__ int own_gate() { return warp() / 2; }
__device__ __forceinline__ int direction() { return blockIdx.z; }

// Far enough ahead to hide device memory's latency.
constexpr int kPrefetchSteps = 4;

__device__ __forceinline__ Matrix hidden_matrix(const Recurrence& net) {
  const int H = net.hidden;
  return {net.weight_hh + (direction() * 4 + own_gate()) * H * H, H, H, H, 1};
}

__device__ __forceinline__ Matrix peephole_matrix(const Recurrence& net, const Matrix& query) {
  if (own_gate() == kCandidate) return query;
  const int H = net.hidden;
  return {net.weight_ch + (direction() * 3 + min(own_gate(), 2)) * H * H, net.weight_ch ? H : 0, H, H, 1};
}

// This thread's view of the sequences that its cluster is running.
struct Group {
  int length, steps;  // of this thread's sequence, 0 if it has no unit there; of the longest in the group
  bool has_state;     // whether `state` is the index of this thread's element of a state [D,R,H]
  int64_t state, first_slot, slot_step;

  __device__ __forceinline__ Group(const Recurrence& net, int64_t first, int count) {
    const int64_t sequence = first + lane() % kSequences;
    const bool exists = lane() % kSequences < count && sequence < net.sequences;
    int64_t span = net.rows / net.sequences, start = sequence * span;
    if (exists && net.starts) {
      start = min(max(net.starts[sequence], int64_t{0}), net.rows);
      span = min(max(net.lengths[sequence], int64_t{0}), net.rows - start);
    }
    length = exists ? static_cast<int>(span) : 0;
    steps = __reduce_max_sync(kAllLanes, length);
    length = __shfl_sync(kAllLanes, length, warp());
    start = __shfl_sync(kAllLanes, start, warp());
    has_state = __shfl_sync(kAllLanes, exists, warp()) && own_unit() < net.hidden;
    state = (direction() * net.sequences + first + warp()) * net.hidden + own_unit();
    first_slot = (direction() ? start + length - 1 : start) * net.directions + direction();
    slot_step = direction() ? -net.directions : net.directions;
    if (!has_state) length = 0;
  }

  __device__ __forceinline__ bool live(int step) const { return static_cast<unsigned>(step) < length; }

  // This thread's unit in the first field of a step's row of an array [N,D,width].
  template <class T>
  __device__ __forceinline__ T* at(T* array, int step, int width) const {
    return array + (first_slot + step * slot_step) * width + own_unit();
  }
};

// Without a state, empty sequences need no visit, and the units of a source end in thousands of them.
__device__ __forceinline__ int64_t sequences_to_visit(const Recurrence& net, bool has_state, int (&counts)[kWarps]) {
  if (has_state || !net.lengths) return net.sequences;
  int count = 0;
#pragma unroll 8
  for (int sequence = threadIdx.x; sequence < net.sequences; sequence += kThreads)
    if (net.lengths[sequence] > 0) count = sequence + 1;
  count = __reduce_max_sync(kAllLanes, count);
  if (lane() == 0) counts[warp()] = count;
  __syncthreads();
  return __reduce_max_sync(kAllLanes, counts[lane() % kWarps]);
}

template <int kBlocks, class Attention>
using HiddenTile = WeightTile<kBlocks, Attention::kPresent || (kBlocks > 5)>;
template <int kBlocks, class Attention>
using PeepholeTile = WeightTile<kBlocks, Attention::kPresent || (kBlocks > 4)>;

template <int kBlocks, class Attention, class Pass>
struct SharedMemory {
  typename HiddenTile<kBlocks, Attention>::Shared hidden;
  typename PeepholeTile<kBlocks, Attention>::Shared peephole;
  typename AllGather<kBlocks, 1, 2>::Shared first;
  typename AllGather<kBlocks, std::is_same_v<Pass, Backward> ? 3 : 1, 2>::Shared second;
  typename Attention::Shared attention;
  Sums from_h[4], from_c[3];
  int counts[kWarps];
};

template <int kBlocks, class Attention>
__device__ __forceinline__ void run(SharedMemory<kBlocks, Attention, Forward>& shared, const Recurrence& net,
                                    const Forward& io, Attention& attention, int count) {
  HiddenTile<kBlocks, Attention> hidden(shared.hidden, hidden_matrix(net));
  PeepholeTile<kBlocks, Attention> peephole(shared.peephole, peephole_matrix(net, attention.query_matrix()));
  AllGather<kBlocks, 1, 2> all_h(shared.first, count), all_c(shared.second, count);
  const int64_t sequences = sequences_to_visit(net, io.h0, shared.counts);
  const int H = net.hidden, gate = own_gate();
  const bool pointwise = warp() < count;
  cluster_sync();

  for (int64_t first = int64_t{blockIdx.y} * count; first < sequences; first += gridDim.y * count) {
    const Group group(net, first, count);
    const bool has_state = io.h0 && group.has_state;
    float h = has_state ? io.h0[group.state] : 0.f, c = has_state ? io.c0[group.state] : 0.f, inputs[4];
    auto fetch = [&](int step) {
#pragma unroll
      for (int g = 0; g < 4; ++g) {
        inputs[g] = group.live(step) ? __ldg(group.at(io.gates, step, 4 * H) + g * H) : 0.f;
        if (group.live(step + kPrefetchSteps)) prefetch(group.at(io.gates, step + kPrefetchSteps, 4 * H) + g * H);
      }
    };
    fetch(0);
    __syncthreads();
    if (pointwise) all_c.send(c), all_h.send(h);
    const SplitVector<kBlocks>* cells = all_c.receive();

    for (int step = 0; step < group.steps; ++step) {
      Fragment sum;
      if (gate <= kForget) sum = peephole.multiply(*cells, net.exact);
      const SplitVector<kBlocks>* states = all_h.receive();
      sum = hidden.multiply(*states, net.exact, sum);
      if (gate != kOutput) shared.from_h[gate].put(sum);
      if (Attention::kPresent && gate == kCandidate) shared.from_c[0].put(peephole.multiply(*states, net.exact));
      __syncthreads();

      if constexpr (Attention::kPresent) attention.read(first, step, shared.from_c[0], inputs);
      const float previous_h = h, previous_c = c;
      float input, forget, candidate, tanh_c;
      if (pointwise) {
        input = sigmoid(inputs[kInput] + shared.from_h[kInput].mine());
        forget = sigmoid(inputs[kForget] + shared.from_h[kForget].mine());
        candidate = tanhf(inputs[kCandidate] + shared.from_h[kCandidate].mine());
        if (group.live(step)) c = next_cell(input, forget, candidate, c);
        all_c.send(c);
        tanh_c = tanhf(c);
      }
      const float output_input = inputs[kOutput];
      fetch(step + 1);
      float* tape = group.at(io.tape, step, kTapeFields * H);
      const bool taped = io.tape && group.live(step);
      if (taped) {
        tape[kInput * H] = input, tape[kForget * H] = forget, tape[kCandidate * H] = candidate;
        tape[kPreviousH * H] = previous_h, tape[kPreviousC * H] = previous_c, tape[kCell * H] = c;
      }
      cells = all_c.receive();
      if (gate == kOutput) shared.from_h[kOutput].put(peephole.multiply(*cells, net.exact, sum));
      __syncthreads();

      if (pointwise) {
        const float output = sigmoid(output_input + shared.from_h[kOutput].mine());
        if (group.live(step)) h = output * tanh_c;
        all_h.send(h);
        if (group.live(step)) *group.at(io.output, step, H) = h;
        if (taped) tape[kOutput * H] = output;
      }
    }
    all_h.receive();
    if (has_state) io.h[group.state] = h, io.c[group.state] = c;
    if constexpr (Attention::kPresent) attention.normalise_weights(first);
  }
  cluster_sync();  // a block's shared memory must outlive the messages to it
}

// The sequences of a group reach step 0 together; one that has not yet begun sends zeros.
template <int kBlocks, class Attention>
__device__ __forceinline__ void run(SharedMemory<kBlocks, Attention, Backward>& shared, const Recurrence& net,
                                    const Backward& io, Attention& attention, int count) {
  HiddenTile<kBlocks, Attention> hidden(shared.hidden, hidden_matrix(net).transposed());
  PeepholeTile<kBlocks, Attention> peephole(shared.peephole,
                                            peephole_matrix(net, attention.query_matrix()).transposed());
  AllGather<kBlocks, 1, 2> all_d_output(shared.first, count);
  AllGather<kBlocks, 3, 2> all_d_gates(shared.second, count);
  const int64_t sequences = sequences_to_visit(net, io.d_h, shared.counts);
  const int H = net.hidden, gate = own_gate();
  const bool pointwise = warp() < count;
  cluster_sync();

  for (int64_t first = int64_t{blockIdx.y} * count; first < sequences; first += gridDim.y * count) {
    const Group group(net, first, count);
    const bool has_state = io.d_h && group.has_state;
    float d_h = has_state ? io.d_h[group.state] : 0.f, d_c = has_state ? io.d_c[group.state] : 0.f;
    float next[kTapeFields];  // with d_output in the place of the previous h, which is not needed here
    auto fetch = [&](int step) {
      auto address = [&](int field, int at) {
        return field == kPreviousH ? group.at(io.d_output, at, H) : group.at(io.tape, at, kTapeFields * H) + field * H;
      };
#pragma unroll
      for (int field = 0; field < kTapeFields; ++field) {
        next[field] = group.live(step) ? __ldg(address(field, step)) : 0.f;
        if (group.live(step - kPrefetchSteps)) prefetch(address(field, step - kPrefetchSteps));
      }
    };
    fetch(group.steps - 1);
    float tanh_c = tanhf(next[kCell]);
    const SplitVector<kBlocks>* d_gates = nullptr;
    auto through_peepholes = [&] {
      if (gate <= kForget) shared.from_c[gate].put(d_gates ? peephole.multiply(d_gates[gate], net.exact) : Fragment{});
    };
    __syncthreads();

    for (int step = group.steps - 1; step >= 0; --step) {
      const bool live = group.live(step);
      const float input = next[kInput], forget = next[kForget], candidate = next[kCandidate], output = next[kOutput];
      const float previous_c = next[kPreviousC];
      float d_output = 0.f;
      if (live) {
        d_h += next[kPreviousH];
        d_output = output_gate_gradient(d_h, output, tanh_c);
        d_c += cell_gradient(d_h, output, tanh_c);
      }
      if (pointwise) all_d_output.send(d_output), fetch(step - 1);
      through_peepholes();
      const SplitVector<kBlocks>* d_outputs = all_d_output.receive();
      if (gate == kOutput) shared.from_c[2].put(peephole.multiply(*d_outputs, net.exact));
      __syncthreads();

      if (pointwise) {
        CellGradients<float> d = {};
        if (live) {
          d_c += shared.from_c[0].mine() + shared.from_c[1].mine() + shared.from_c[2].mine();
          d = next_cell_gradients(d_c, input, forget, candidate, previous_c);
          d_c = d.previous_c;
        }
        all_d_gates.send(d.input, kInput), all_d_gates.send(d.forget, kForget),
            all_d_gates.send(d.candidate, kCandidate);
        if (live) {
          float* to = group.at(io.d_gates, step, 4 * H);
          to[kInput * H] = d.input, to[kForget * H] = d.forget, to[kCandidate * H] = d.candidate;
          to[kOutput * H] = d_output;
        }
        tanh_c = tanhf(next[kCell]);
      }
      Fragment sum;
      if (gate == kOutput) sum = hidden.multiply(*d_outputs, net.exact);
      d_gates = all_d_gates.receive();
      if (gate != kOutput) sum = hidden.multiply(d_gates[gate], net.exact);
      if constexpr (Attention::kPresent) {
        const SplitVector<kBlocks>* d_queries = attention.read_back(first, step, d_gates, *d_outputs);
        if (gate == kCandidate) sum = peephole.multiply(*d_queries, net.exact, sum);
      }
      shared.from_h[gate].put(sum);
      __syncthreads();

      if (live)
        d_h = shared.from_h[0].mine() + shared.from_h[1].mine() + shared.from_h[2].mine() + shared.from_h[3].mine();
    }
    through_peepholes();
    __syncthreads();
    if (has_state)
      io.d_h0[group.state] = d_h, io.d_c0[group.state] = d_c + shared.from_c[0].mine() + shared.from_c[1].mine();
  }
  cluster_sync();  // a block's shared memory must outlive the messages to it
}

template <int kBlocks, class Attention, class Pass>
__global__ void __launch_bounds__(kThreads, 1)
    recurrence_kernel(const __grid_constant__ Recurrence net, const __grid_constant__ Pass io,
                      const __grid_constant__ Source source, int count) {
  auto& shared = *static_cast<SharedMemory<kBlocks, Attention, Pass>*>(shared_memory());
  Attention attention(shared.attention, net, source, count);
  run(shared, net, io, attention, count);
}

// Picks the smallest compiled cluster that holds `width` units.
template <template <int, class> class Attention, class Pass>
void launch_recurrence(int width, const Recurrence& net, const Pass& io, const Source& source, cudaStream_t stream) {
  auto launch = [&](auto blocks) {
    constexpr int kBlocks = decltype(blocks)::value;
    constexpr int kBytes = sizeof(SharedMemory<kBlocks, Attention<kBlocks, Pass>, Pass>);
    static_assert(kBytes <= 226 * 1024, "Hopper has 227 KB of shared memory a block");
    launch_clusters<recurrence_kernel<kBlocks, Attention<kBlocks, Pass>, Pass>, kBlocks, kThreads, kBytes, kSequences>(
        net.sequences, net.directions, stream, net, io, source);
  };
  if (net.sequences == 0) return;
  if (width <= 2 * kUnits)
    launch(std::integral_constant<int, 2>{});
  else if (width <= 4 * kUnits)
    launch(std::integral_constant<int, 4>{});
  else if (width <= 5 * kUnits)
    launch(std::integral_constant<int, 5>{});
  else if (width <= kLargestHidden)
    launch(std::integral_constant<int, kLargestHidden / kUnits>{});
  else
    throw std::invalid_argument("the hidden size does not fit a cluster");
}

}  // namespace opinsum
