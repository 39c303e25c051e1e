// What the kernels take. Shapes and meanings are those of opinsum/ops/lstm.py and decoder.py.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace opinsum {

constexpr int kLargestHidden = 256;

// Without starts and lengths, the rows are shared equally among the sequences. weight_ch may be null.
struct Recurrence {
  const float *weight_hh, *weight_ch;
  const int64_t *starts, *lengths;
  int64_t rows, sequences;
  int directions, hidden;
  bool exact;
};

// The states are all null or all given. The tape may be null.
struct Forward {
  const float *gates, *h0, *c0;
  float *output, *h, *c, *tape;
};

struct Backward {
  const float *d_output, *d_h, *d_c, *tape;
  float *d_gates, *d_h0, *d_c0;
};

// The forward pass writes weights, queries and context_gates, and the backward pass reads them. d_weights may be null;
// weighted_d_weights [B,T] is its sum over the source, weighted by the attention.
struct Source {
  const float *keys, *gate_values, *weight_query, *score_weight;
  const int64_t* lengths;
  float *weights, *queries, *context_gates;
  const float *d_weights, *weighted_d_weights;
  float* d_scores;
  int positions, attention;
};

void run_lstm(const Recurrence&, const Forward&, cudaStream_t);
void run_lstm(const Recurrence&, const Backward&, cudaStream_t);
void run_decoder(const Recurrence&, const Forward&, const Source&, cudaStream_t);
void run_decoder(const Recurrence&, const Backward&, const Source&, cudaStream_t);

}  // namespace opinsum
