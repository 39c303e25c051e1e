// The recurrence alone: the encoder, and the layers that replace torch's.
#include "recurrence.cuh"

namespace opinsum {

template <int kBlocks, class Pass>
struct NoAttention {
  static constexpr bool kPresent = false;
  struct Shared {};

  __device__ NoAttention(Shared&, const Recurrence&, const Source&, int) {}
  __device__ Matrix query_matrix() const { return {}; }
};

void run_lstm(const Recurrence& net, const Forward& io, cudaStream_t stream) {
  launch_recurrence<NoAttention>(net.hidden, net, io, {}, stream);
}

void run_lstm(const Recurrence& net, const Backward& io, cudaStream_t stream) {
  launch_recurrence<NoAttention>(net.hidden, net, io, {}, stream);
}

}  // namespace opinsum
