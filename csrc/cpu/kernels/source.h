// A stretch of one source, prepared once for all the queries that attend to it.
//
// tanh(k + q) = 1 - 2 / (1 + exp(2k) exp(2q)) leaves no exponential in the inner loop, and four such fractions are put
// over one denominator, so that they share a division. A vector holds neighbouring positions, so no score needs a sum
// across lanes.
#pragma once

#include "simd/multiply.h"

namespace opinsum {
namespace {

inline Index length_of(Ids lengths, Index row, Index size) {
  return lengths ? std::clamp<Index>(lengths[row], 0, size) : size;
}

class Source {
 public:
  Source() = default;

  Source(View keys, View values, const float* score_weight, Format format)
      : keys_(keys),
        score_weight_(score_weight),
        exp_keys_(round_up(keys.rows, kLanes) * keys.depth),
        values_(values.transposed(), format) {
    pack_panels(keys, exp_keys_.data(), kLanes);
    keys_fit_ = exp_of_twice(exp_keys_.data(), exp_keys_.data(), round_up(keys.rows, kLanes) * keys.depth);
    for (Index a = 0; a < keys.depth; ++a) weight_sum_ += score_weight[a];
  }

  // Writes `width` weights for each query, zero past this stretch, and its context. `softmaxes` may be null.
  void attend(View queries, const float* bias, Destination weights, Index width, Destination contexts,
              Softmax* softmaxes = nullptr) const {
    const Index length = keys_.rows;
    const Matrix exp_query(1, keys_.depth);
    for (Index q = 0; q < queries.rows; ++q) {
      float* row = weights.at(q, 0).data;
      if (keys_fit_ && exp_of_twice(exp_query[0], queries.at(q), keys_.depth)) {
        score_by_fractions(exp_query[0], row);
      } else {
        score_directly(queries.at(q), row);
      }
      if (bias) add(row, bias, length);
      const Softmax softmax = Softmax::apply(row, length);
      if (softmaxes) softmaxes[q] = softmax;
      zero(row + length, width - length);
    }
    multiply({weights.data, queries.rows, length, weights.stride}, values_, contexts);
  }

 private:
  // Beyond this, exp(2x) would overflow or vanish.
  static constexpr float kLargestInput = 40;
  // The tanh is 1 from here on, and a product of four denominators stays finite.
  static constexpr float kLargestDenominator = 0x1p26f;

  // False if any input is too large.
  static bool exp_of_twice(float* to, const float* from, Index size) {
    const bool fits = largest_magnitude(from, size) <= kLargestInput;
    each_vector(size, [=](Index i, Index n) { store(to + i, exp(2.f * load(from + i, n))); });
    return fits;
  }

  void score_by_fractions(const float* exp_query, float* scores) const {
    const Index size = keys_.depth;
    const float* w = score_weight_;
    each_vector(keys_.rows, [&](Index s, Index n) {
      const float* exp_keys = exp_keys_.data() + s * size;
      const auto denominator = [=](Index a) {
        return at_most(load(exp_keys + a * kLanes) * exp_query[a] + 1.f, splat(kLargestDenominator));
      };
      Vec sum{};
      Index a = 0;
      for (; a + 4 <= size; a += 4) {
        const Vec d0 = denominator(a), d1 = denominator(a + 1), d2 = denominator(a + 2), d3 = denominator(a + 3);
        const Vec d01 = d0 * d1, d23 = d2 * d3;
        sum += ((w[a] * d1 + w[a + 1] * d0) * d23 + (w[a + 2] * d3 + w[a + 3] * d2) * d01) / (d01 * d23);
      }
      for (; a < size; ++a) sum += w[a] / denominator(a);
      store(scores + s, weight_sum_ - 2.f * sum, n);
    });
  }

  void score_directly(const float* query, float* scores) const {
    for (Index s = 0; s < keys_.rows; ++s) {
      Vec sum{};
      each_vector(keys_.depth, [&](Index a, Index n) {
        sum += load(score_weight_ + a, n) * tanh(load(keys_.at(s, a), n) + load(query + a, n));
      });
      scores[s] = sum_of_lanes(sum);
    }
  }

  View keys_{};
  const float* score_weight_ = nullptr;
  float weight_sum_ = 0;
  bool keys_fit_ = false;
  Buffer exp_keys_;
  Packed values_;
};

inline Source whole_source(In keys, In values, Ids lengths, Index row, In score_weight, Format format) {
  const Index length = length_of(lengths, row, keys.size[1]);
  return {view_of(keys, row).slice(0, length), view_of(values, row).slice(0, length), score_weight.data, format};
}

// Sources cut into stretches that fit in cache. The cuts do not depend on the batch or the threads.
class Stretches {
 public:
  static constexpr Index kPositions = 256;

  struct Stretch {
    Index source, first, width, length;  // `length` of its `width` positions lie before the source's end
  };

  Stretches(Index batch, Index size, Ids lengths) : batch_(batch), size_(size), lengths_(lengths) {}

  Index per_source() const { return std::max<Index>(1, ceil_div(size_, kPositions)); }
  Index count() const { return batch_ * per_source(); }

  Stretch operator[](Index i) const {
    const Index source = i / per_source(), first = i % per_source() * kPositions;
    const Index width = std::min(kPositions, size_ - first);
    return {source, first, width, std::clamp<Index>(length_of(lengths_, source, size_) - first, 0, width)};
  }

 private:
  Index batch_, size_;
  Ids lengths_;
};

}  // namespace
}  // namespace opinsum
