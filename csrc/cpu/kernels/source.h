// A stretch of one source, prepared once for all the queries that attend to it.
//
// tanh(k + q) = 1 - 2 exp(-2q) / (exp(2k) + exp(-2q)) leaves no exponential in the inner loop, and four such fractions
// are put over one denominator, so that they share a division. A vector holds neighbouring positions, so no score needs
// a sum across lanes.
#pragma once

#include "simd/multiply.h"

namespace opinsum {
namespace {

class Source {
 public:
  Source() = default;

  Source(View keys, View values, const float* score_weight, Format format)
      : keys_(keys),
        score_weight_(score_weight),
        exp_keys_(round_up(keys.rows, kLanes) * keys.depth),
        values_(values.transposed(), format) {
    pack_panels(keys, exp_keys_.data(), kLanes);
    const Index size = round_up(keys.rows, kLanes) * keys.depth;
    largest_key_ = largest_magnitude(exp_keys_.data(), size);
    each_vector(size, [at = exp_keys_.data()](Index i, Index) { store(at + i, exp(2.f * load(at + i))); });
    largest_weight_ = largest_magnitude(score_weight, keys.depth);
    for (Index a = 0; a < keys.depth; ++a) weight_sum_ += score_weight[a];
  }

  // Writes `width` weights for each query, zero past this stretch, and its context. `softmaxes` may be null.
  void attend(View queries, const float* bias, Destination weights, Index width, Destination contexts,
              Softmax* softmaxes = nullptr) const {
    const Index length = keys_.rows;
    const Matrix terms(2, keys_.depth);
    for (Index q = 0; q < queries.rows; ++q) {
      float* row = weights.at(q, 0).data;
      const float largest = std::max(largest_key_, largest_magnitude(queries.at(q), keys_.depth));
      if (largest <= kLargestPlainInput && largest_weight_ <= kLargestPlainWeight) {
        score_by_fractions<false>(queries.at(q), terms, row);
      } else if (largest <= kLargestInput) {
        score_by_fractions<true>(queries.at(q), terms, row);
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

  // Up to these, four denominators and a weight multiply to a normal float as they are.
  static constexpr float kLargestPlainInput = 9, kLargestPlainWeight = 1000;

  // A `Guarded` fraction is divided through by exp(-2q), so that its denominator is at least 1 and can be capped.
  template <bool Guarded>
  void score_by_fractions(const float* query, const Matrix& terms, float* scores) const {
    const Index size = keys_.depth;
    float *exp_query = terms[0], *numerators = terms[1];
    each_vector(size, [&](Index a, Index n) {
      const Vec e = exp((Guarded ? 2.f : -2.f) * load(query + a, n)), weight = load(score_weight_ + a, n);
      store(exp_query + a, e);
      store(numerators + a, Guarded ? weight : weight * e);
    });
    // Two vectors of positions at a time share the query's loads.
    for (Index s = 0; s < keys_.rows; s += 2 * kLanes) {
      const Index second = s + kLanes < keys_.rows ? s + kLanes : s;
      const float* exp_keys[] = {exp_keys_.data() + s * size, exp_keys_.data() + second * size};
      const auto denominator = [&](int half, Index a) {
        const Vec key = load(exp_keys[half] + a * kLanes);
        return Guarded ? at_most(key * exp_query[a] + 1.f, splat(kLargestDenominator)) : key + exp_query[a];
      };
      const float* w = numerators;
      Vec sums[2] = {};
      Index a = 0;
      for (; a + 4 <= size; a += 4) {
#pragma GCC unroll 2
        for (int half = 0; half < 2; ++half) {
          const Vec d0 = denominator(half, a), d1 = denominator(half, a + 1);
          const Vec d2 = denominator(half, a + 2), d3 = denominator(half, a + 3), d01 = d0 * d1, d23 = d2 * d3;
          sums[half] += ((w[a] * d1 + w[a + 1] * d0) * d23 + (w[a + 2] * d3 + w[a + 3] * d2) * d01) / (d01 * d23);
        }
      }
      for (; a < size; ++a) {
        sums[0] += w[a] / denominator(0, a);
        sums[1] += w[a] / denominator(1, a);
      }
      store(scores + s, weight_sum_ - 2.f * sums[0], keys_.rows - s);
      if (second > s) store(scores + second, weight_sum_ - 2.f * sums[1], keys_.rows - second);
    }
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
  float weight_sum_ = 0, largest_key_ = 0, largest_weight_ = 0;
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
