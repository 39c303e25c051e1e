// The teacher-forced decoder: the recurrence, with attention over the source inside each step.
//
// Every warp of the cluster reads one stretch of one sequence's source, keeps its own online softmax, and posts its
// partial sums to the blocks that own their units. Lane l handles units l, l + 32, and so on.
#include "recurrence.cuh"

namespace opinsum {

__device__ __forceinline__ float warp_sum(float x) {
#pragma unroll
  for (int distance = 16; distance; distance /= 2) x += __shfl_xor_sync(kAllLanes, x, distance);
  return x;
}

__device__ __forceinline__ float warp_max(float x) {
#pragma unroll
  for (int distance = 16; distance; distance /= 2) x = fmaxf(x, __shfl_xor_sync(kAllLanes, x, distance));
  return x;
}

__device__ __forceinline__ float quick_tanh(float x) { return 2.f * sigmoid(2.f * x) - 1.f; }

template <int kBlocks, class Pass>
class SourceAttention {
  static constexpr bool kForward = std::is_same_v<Pass, Forward>;
  using Partial = std::conditional_t<kForward, float4, float>;  // of the four gates, or of the query's gradient
  static constexpr int kReaders = kBlocks * kWarps;
  // Positions whose loads are in flight together, as many as the registers left by the weights allow.
  static constexpr int kBatch = kBlocks > 5 ? 1 : kBlocks == 5 ? 3 : 4;
  static constexpr float kLowest = -3e38f;

 public:
  static constexpr bool kPresent = true;

  struct Shared {
    typename AllGather<kBlocks, 1, 1>::Shared queries;
    Partial partials[kReaders][kUnits];
    float peaks[kReaders], totals[kReaders];
    Mailbox mailbox;
  };

  __device__ __forceinline__ SourceAttention(Shared& shared, const Recurrence& net, const Source& source, int count)
      : shared_(shared),
        net_(net),
        source_(source),
        all_queries_(shared.queries, count),
        count_(count),
        steps_(net.rows / net.sequences),
        bytes_(sizeof shared.partials + (kForward ? sizeof shared.peaks + sizeof shared.totals : 0)) {
    if (threadIdx.x == 0) shared.mailbox.open(bytes_);
  }

  __device__ __forceinline__ Matrix query_matrix() const {
    return {source_.weight_query, source_.attention, net_.hidden, net_.hidden, 1};
  }

  // Adds the context's share to this thread's gates.
  __device__ __forceinline__ void read(int64_t first, int step, const Sums& queries, float (&gates)[4]) {
    const int64_t own_row = (first + warp()) * steps_ + step;
    const bool pointwise = warp() < count_, exists = first + warp() < net_.sequences;
    if (pointwise) {
      all_queries_.send(queries.mine());
      if (exists && own_unit() < source_.attention)
        source_.queries[own_row * source_.attention + own_unit()] = queries.mine();
    }
    const Stretch stretch = own_stretch(first);
    float* scores = source_.weights + (stretch.sequence * steps_ + step) * source_.positions;
    float query[kBlocks], weight[kBlocks], mixed[kBlocks][4] = {}, peak = kLowest, total = 0.f;
    load_narrow(source_.score_weight, weight);
    Positions batch;
    load_positions(stretch, stretch.begin, batch);
    const SplitVector<kBlocks>* all = all_queries_.receive();
#pragma unroll
    for (int i = 0; i < kBlocks; ++i) query[i] = all->at(reader() % count_, i);

    for (int position = stretch.begin; position < stretch.end; position += kBatch) {
      float score[kBatch], new_peak = peak;
#pragma unroll
      for (int p = 0; p < kBatch; ++p) {
        score[p] = 0.f;
#pragma unroll
        for (int i = 0; i < kBlocks; ++i) score[p] += weight[i] * quick_tanh(batch.keys[p][i] + query[i]);
        score[p] = warp_sum(score[p]);
        if (position + p >= stretch.end)
          score[p] = -INFINITY;
        else if (lane() == 0)
          scores[position + p] = score[p];
        new_peak = fmaxf(new_peak, score[p]);
      }
      const float shrink = __expf(peak - new_peak);
      peak = new_peak, total *= shrink;
#pragma unroll
      for (int p = 0; p < kBatch; ++p) total += score[p] = __expf(score[p] - peak);
#pragma unroll
      for (int i = 0; i < 4 * kBlocks; ++i) {
        float& sum = mixed[i / 4][i % 4];
        sum *= shrink;
#pragma unroll
        for (int p = 0; p < kBatch; ++p) sum += score[p] * batch.values[p][i / 4][i % 4];
      }
      load_positions(stretch, position + kBatch, batch);
    }
#pragma unroll
    for (int i = 0; i < kBlocks; ++i)
      shared_.mailbox.post(i, &shared_.partials[reader()][lane()], *reinterpret_cast<const uint4*>(mixed[i]));
    if (lane() < kBlocks) {
      shared_.mailbox.post(lane(), &shared_.peaks[reader()], peak);
      shared_.mailbox.post(lane(), &shared_.totals[reader()], total);
    }
    shared_.mailbox.wait(turn_++, bytes_);
    if (pointwise) merge(exists && own_unit() < net_.hidden, own_row, gates);
  }

  // Turns the scores that `read` stored into weights, outside the recurrence.
  __device__ __forceinline__ void normalise_weights(int64_t first) {
    cluster_sync();
    const int64_t end = min(first + count_, net_.sequences) * steps_;
    for (int64_t row = first * steps_ + reader(); row < end; row += kReaders) {
      float* scores = source_.weights + row * source_.positions;
      const int length = source_length(row / steps_);
      float peak = kLowest, total = 0.f;
#pragma unroll 4
      for (int s = lane(); s < length; s += 32) peak = fmaxf(peak, __ldcg(scores + s));
      peak = warp_max(peak);
#pragma unroll 4
      for (int s = lane(); s < length; s += 32) total += __expf(__ldcg(scores + s) - peak);
      total = warp_sum(total);
      for (int s = lane(); s < source_.positions; s += 32)
        scores[s] = s < length ? __fdividef(__expf(__ldcg(scores + s) - peak), total) : 0.f;
    }
  }

  // From the gradients of a step's gates to those of its scores and, returned, of its queries.
  __device__ __forceinline__ const SplitVector<kBlocks>* read_back(int64_t first, int step,
                                                                   const SplitVector<kBlocks>* d_gates,
                                                                   const SplitVector<kBlocks>& d_output) {
    const Stretch stretch = own_stretch(first);
    const int64_t row = stretch.sequence * steps_ + step, scores = row * source_.positions;
    float query[kBlocks], d_query[kBlocks] = {}, d_mixed[kBlocks][4];
    load_narrow(source_.queries + row * source_.attention, query);
    load_wide(source_.context_gates + row * 4 * net_.hidden, d_mixed);
    float mean = 0.f;  // of the weights' gradients, as the softmax's gradient needs
#pragma unroll
    for (int i = 0; i < 4 * kBlocks; ++i) {
      const float d_gate = (i % 4 == kOutput ? d_output : d_gates[i % 4]).at(reader() % count_, i / 4);
      mean += d_gate * d_mixed[i / 4][i % 4];
      d_mixed[i / 4][i % 4] = d_gate;
    }
    mean = warp_sum(mean) + (source_.d_weights ? __ldg(source_.weighted_d_weights + row) : 0.f);

    for (int position = stretch.begin; position < stretch.end; position += kBatch) {
      Positions batch;
      load_positions(stretch, position, batch);
      float weight[kBatch], d_weight[kBatch];
#pragma unroll
      for (int p = 0; p < kBatch; ++p) {
        const bool inside = position + p < stretch.end;
        weight[p] = inside ? __ldg(source_.weights + scores + position + p) : 0.f;
        d_weight[p] = inside && source_.d_weights ? __ldg(source_.d_weights + scores + position + p) : 0.f;
      }
#pragma unroll
      for (int p = 0; p < kBatch; ++p) {
        float product = 0.f;
#pragma unroll
        for (int i = 0; i < 4 * kBlocks; ++i) product += d_mixed[i / 4][i % 4] * batch.values[p][i / 4][i % 4];
        const float d_score = weight[p] * (warp_sum(product) + d_weight[p] - mean);
        if (lane() == 0 && position + p < stretch.end) source_.d_scores[scores + position + p] = d_score;
#pragma unroll
        for (int i = 0; i < kBlocks; ++i) {
          const float squashed = quick_tanh(batch.keys[p][i] + query[i]);
          d_query[i] -= d_score * squashed * squashed;  // the 1 of 1 - tanh² drops out, since d_scores sum to zero
        }
      }
    }
#pragma unroll
    for (int i = 0; i < kBlocks; ++i) shared_.mailbox.post(i, &shared_.partials[reader()][lane()], d_query[i]);
    const float score_weight = own_unit() < source_.attention ? __ldg(source_.score_weight + own_unit()) : 0.f;
    shared_.mailbox.wait(turn_++, bytes_);
    if (warp() < count_) {
      float sum = 0.f;
#pragma unroll 4
      for (int from = warp(); from < kReaders; from += count_) sum += shared_.partials[from][lane()];
      all_queries_.send(sum * score_weight);
    }
    return all_queries_.receive();
  }

 private:
  struct Stretch {
    int64_t sequence;
    int begin, end;
  };
  struct Positions {
    float keys[kBatch][kBlocks], values[kBatch][kBlocks][4];
  };

  static __device__ __forceinline__ int reader() { return block_rank() * kWarps + warp(); }

  __device__ __forceinline__ int source_length(int64_t sequence) const {
    return min(max(__ldg(source_.lengths + sequence), int64_t{0}), int64_t{source_.positions});
  }

  // The readers are dealt out to the group's sequences in turn.
  __device__ __forceinline__ Stretch own_stretch(int64_t first) {
    if (first != stretch_of_) {
      const int slot = reader() % count_, readers = (kReaders - slot + count_ - 1) / count_;
      const int length = first + slot < net_.sequences ? source_length(first + slot) : 0;
      const int share = (length + readers - 1) / readers, begin = reader() / count_ * share;
      stretch_ = {min(first + slot, net_.sequences - 1), begin, min(begin + share, length)};
      stretch_of_ = first;
    }
    return stretch_;
  }

  __device__ __forceinline__ void load_narrow(const float* row, float (&to)[kBlocks], bool wanted = true) const {
#pragma unroll
    for (int i = 0; i < kBlocks; ++i)
      to[i] = wanted && i * kUnits + lane() < source_.attention ? __ldg(row + lane() + i * kUnits) : 0.f;
  }

  __device__ __forceinline__ void load_wide(const float* row, float (&to)[kBlocks][4], bool wanted = true) const {
#pragma unroll
    for (int gate = 0; gate < 4; ++gate) {
      const float* part = row + gate * net_.hidden + lane();
#pragma unroll
      for (int i = 0; i < kBlocks; ++i)
        to[i][gate] = wanted && i * kUnits + lane() < net_.hidden ? __ldg(part + i * kUnits) : 0.f;
    }
  }

  __device__ __forceinline__ void load_positions(const Stretch& stretch, int position, Positions& batch) const {
    const int64_t row = stretch.sequence * source_.positions + position;
#pragma unroll
    for (int p = 0; p < kBatch; ++p)
      load_narrow(source_.keys + (row + p) * source_.attention, batch.keys[p], position + p < stretch.end);
#pragma unroll
    for (int p = 0; p < kBatch; ++p)
      load_wide(source_.gate_values + (row + p) * 4 * net_.hidden, batch.values[p], position + p < stretch.end);
  }

  // Joins the softmaxes of this warp's sequence's readers.
  __device__ __forceinline__ void merge(bool has_unit, int64_t row, float (&gates)[4]) const {
    float peak = kLowest, total = 0.f, context[4] = {};
    for (int from = warp() + lane() * count_; from < kReaders; from += 32 * count_)
      peak = fmaxf(peak, shared_.peaks[from]);
    peak = warp_max(peak);
#pragma unroll 10
    for (int from = warp(); from < kReaders; from += count_) {
      const float share = __expf(shared_.peaks[from] - peak);
      const float4 partial = shared_.partials[from][lane()];
      total += share * shared_.totals[from];
      context[0] += share * partial.x, context[1] += share * partial.y;
      context[2] += share * partial.z, context[3] += share * partial.w;
    }
    const float normaliser = total == 0.f ? 0.f : __fdividef(1.f, total);
#pragma unroll
    for (int gate = 0; gate < 4; ++gate) {
      gates[gate] += context[gate] *= normaliser;
      if (has_unit) source_.context_gates[(row * 4 + gate) * net_.hidden + own_unit()] = context[gate];
    }
  }

  Shared& shared_;
  const Recurrence& net_;
  const Source& source_;
  AllGather<kBlocks, 1, 1> all_queries_;
  const int count_, steps_;
  const uint32_t bytes_;
  uint32_t turn_ = 0;
  int64_t stretch_of_ = -1;
  Stretch stretch_;
};

void run_decoder(const Recurrence& net, const Forward& io, const Source& source, cudaStream_t stream) {
  launch_recurrence<SourceAttention>(std::max(net.hidden, source.attention), net, io, source, stream);
}

void run_decoder(const Recurrence& net, const Backward& io, const Source& source, cudaStream_t stream) {
  launch_recurrence<SourceAttention>(std::max(net.hidden, source.attention), net, io, source, stream);
}

}  // namespace opinsum
