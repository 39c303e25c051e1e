// The gradients of additive attention, a stretch of a source at a time. The tanh is computed again, never stored.
#pragma once

#include <vector>

#include "kernels/source.h"

namespace opinsum {
namespace {

// The mean of the weights' gradient under the weights, which the softmax's gradient subtracts. d_weights may be null.
inline float mean_gradient(const float* d_context, const float* context, Index width, const float* d_weights,
                           const float* weights, Index length) {
  return dot(d_context, context, width) + (d_weights ? dot(d_weights, weights, length) : 0);
}

// Turns what the weights' gradient owes to the context into the scores' gradient, zero from `length` to `size`.
inline void through_softmax(float* gradient, const float* d_weights, const float* weights, float mean, Index length,
                            Index size) {
  each_vector(length, [=](Index s, Index n) {
    const Vec direct = d_weights ? load(d_weights + s, n) : Vec{};
    store(gradient + s, load(weights + s, n) * (load(gradient + s, n) + direct - mean), n);
  });
  zero(gradient + length, size - length);
}

// For one query and the `n` features from `a` on, hands each position's tanh to use(position, tanh), and returns what
// these keys add to the query's gradient. That is a sum of d_score (1 - tanh^2), in which the 1 would cancel, for a
// source's d_scores sum to zero. So it is replaced by something close to the tanh^2: that of the source's first key.
template <class Use>
inline Vec through_tanh(const float* d_scores, const float* query, const float* first_key, View keys,
                        const float* score_weight, Index a, Index n, Use use) {
  if (keys.rows == 0) return Vec{};
  const Vec q = load(query + a, n), first = tanh(load(first_key + a, n) + q);
  Vec sum{};
  for (Index s = 0; s < keys.rows; ++s) {
    const Vec squashed = tanh(load(keys.at(s) + a, n) + q);
    sum += d_scores[s] * (first * first - squashed * squashed);
    use(s, squashed);
  }
  return sum * load(score_weight + a, n);
}

void attention_backward(In d_context, In d_weights, In context, In weights, In values, Ids lengths, Out d_scores,
                        Out d_values) {
  const Index batch = weights.size[0], queries = weights.size[1], size = weights.size[2], width = values.size[2];
  const auto d_weights_at = [&](Index b, Index q, Index s) { return d_weights ? d_weights.at(b, q) + s : nullptr; };
  std::vector<float> means(batch * queries);
  parallel_for(batch, 8 * batch * queries * (size + width), [&](Index b) {
    for (Index q = 0; q < queries; ++q)
      means[b * queries + q] = mean_gradient(d_context.at(b, q), context.at(b, q), width, d_weights_at(b, q, 0),
                                             weights.at(b, q), length_of(lengths, b, size));
  });

  const Stretches stretches(batch, size, lengths);
  parallel_for(stretches.count(), 2 * batch * (queries + 8) * size * width, [&](Index i) {
    const auto [b, first, positions, length] = stretches[i];
    const View gradient = view_of(d_context, b);
    multiply(gradient, Packed(view_of(values, b).slice(first, length), Format::kFloat32),
             {d_scores.at(b) + first, size});
    for (Index q = 0; q < queries; ++q)
      through_softmax(d_scores.at(b, q) + first, d_weights_at(b, q, first), weights.at(b, q) + first,
                      means[b * queries + q], length, positions);
    multiply(view_of(weights, b).transposed().slice(first, length), Packed(gradient.transposed(), Format::kFloat32),
             {d_values.at(b, first), width});
    zero(d_values.at(b, first + length), (positions - length) * width);
  });
}

void scores_backward(In d_scores, In query, In keys, In score_weight, Ids lengths, Out d_query, Out d_keys,
                     Out d_score_weight) {
  const Index batch = query.size[0], queries = query.size[1], size = keys.size[1], width = keys.size[2];
  const Stretches stretches(batch, size, lengths);
  const Matrix query_parts(stretches.count() * queries, width), weight_parts(stretches.count(), width);

  parallel_for(stretches.count(), 16 * batch * queries * size * width, [&](Index i) {
    const Stretches::Stretch stretch = stretches[i];
    const Index b = stretch.source, first = stretch.first;
    const View own_keys = view_of(keys, b).slice(first, stretch.length);
    each_vector(width, [&](Index a, Index n) {
      Vec key_sums[Stretches::kPositions], weight_sum{};
      std::fill_n(key_sums, stretch.width, Vec{});
      for (Index q = 0; q < queries; ++q) {
        const float* d = d_scores.at(b, q) + first;
        Vec own_sum{};
        const auto use = [&](Index s, Vec squashed) {
          key_sums[s] += d[s] * (1.f - squashed * squashed);
          own_sum += d[s] * squashed;
        };
        store(query_parts[i * queries + q] + a,
              through_tanh(d, query.at(b, q), keys.at(b), own_keys, score_weight.data, a, n, use));
        weight_sum += own_sum;
      }
      const Vec weight = load(score_weight.data + a, n);
      for (Index s = 0; s < stretch.width; ++s) store(d_keys.at(b, first + s) + a, key_sums[s] * weight, n);
      store(weight_parts[i] + a, weight_sum);
    });
  });

  zero(d_query.data, batch * queries * width);
  zero(d_score_weight.data, width);
  for (Index i = 0; i < stretches.count(); ++i) {
    for (Index q = 0; q < queries; ++q) add(d_query.at(stretches[i].source, q), query_parts[i * queries + q], width);
    add(d_score_weight.data, weight_parts[i], width);
  }
}

}  // namespace
}  // namespace opinsum
