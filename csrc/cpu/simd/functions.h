// Elementwise functions and operations on rows, to float32 accuracy.
#pragma once

#include <cmath>
#include <limits>

#include "runtime.h"
#include "simd/vector.h"

namespace opinsum {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Adding this to a small float rounds it to an integer, which is left in the low bits.
constexpr float kRounder = 0x1.8p23f;

// exp(x) = power + rest, where power is a power of two. For x from -88 to 88; at -88 both are zero.
struct Exponential {
  Vec power, rest;

  OPINSUM_VECTOR explicit Exponential(Vec x) {
    constexpr float kLog2E = 1.44269504f, kLn2High = 0x1.62ep-1f, kLn2Low = 3.19461833e-5f, kBiased = kRounder + 127;
    const Vec biased = x * kLog2E + kBiased, n = biased - kBiased, r = x - n * kLn2High - n * kLn2Low;
    power = Vec(Bits(biased) << 23);
    // The minimax fit of (exp(r) - 1) / r for |r| up to ln(2) / 2.
    rest = power * r * (1.f + r * (0.499992288f + r * (0.166671163f + r * (0.0418905508f + r * 0.00831247785f))));
  }
};

inline Vec magnitude(Vec x) { return Vec(Bits(x) & 0x7fffffff); }

inline Vec clamp(Vec x, float bound) { return at_most(at_least(x, splat(-bound)), splat(bound)); }

// Zero at -inf, and finite at +inf.
OPINSUM_VECTOR Vec exp(Vec x) {
  const Exponential e(clamp(x, 88));
  return e.power + e.rest;
}

// To within 2e-4, for x up to zero.
OPINSUM_VECTOR Vec rough_exp(Vec x) {
  constexpr float kBiased = kRounder + 127;
  const Vec t = at_least(x * 1.44269504f, splat(-127)), biased = t + kBiased, r = t - (biased - kBiased);
  return Vec(Bits(biased) << 23) * (1.f + r * (0.6932829f + r * (0.2422110f + r * 0.0550089f)));
}

inline Vec sqrt(Vec x) {
  for (int lane = 0; lane < kLanes; ++lane) x[lane] = std::sqrt(x[lane]);  // compiles to one instruction
  return x;
}

OPINSUM_VECTOR Vec sigmoid(Vec x) { return 1.f / (1.f + exp(-x)); }

// Through exp(2x) - 1 without cancellation, so that small values keep their relative accuracy.
OPINSUM_VECTOR Vec tanh(Vec x) {
  const Exponential e(clamp(x + x, 20));
  const Vec less_one = (e.power - 1.f) + e.rest;
  return less_one / (less_one + 2.f);
}

// tanh(x * scale) * scale, to within 1e-4, in half the operations. A minimax fit that ends at 1, so gates still close.
OPINSUM_VECTOR Vec rough_scaled_tanh(Vec x, float scale) {
  const float s2 = scale * scale, s4 = s2 * s2;
  x = clamp(x, 5.5f / scale);
  const Vec square = x * x;
  return x * (82.2572913f / s2 + square * (8.23749429f + square * (0.0499582683f * s2))) /
         (82.271518f / s4 + square * (35.604177f / s2 + square));
}

OPINSUM_VECTOR Vec rough_tanh(Vec x) { return rough_scaled_tanh(x, 1); }
OPINSUM_VECTOR Vec rough_sigmoid(Vec x) { return 0.5f + rough_scaled_tanh(x, 0.5f); }

inline void copy(float* to, const float* from, Index size) {
  each_vector(size, [=](Index i, Index n) { store(to + i, load(from + i, n), n); });
}

inline void zero(float* to, Index size) { std::fill_n(to, size, 0.f); }

inline void scale(float* row, float factor, Index size) {
  each_vector(size, [=](Index i, Index n) { store(row + i, load(row + i, n) * factor, n); });
}

inline void add(float* to, const float* from, Index size, float factor = 1) {
  each_vector(size, [=](Index i, Index n) { store(to + i, load(to + i, n) + load(from + i, n) * factor, n); });
}

inline float dot(const float* a, const float* b, Index size) {
  Vec sum{};
  each_vector(size, [&](Index i, Index n) { sum += load(a + i, n) * load(b + i, n); });
  return sum_of_lanes(sum);
}

inline float largest_magnitude(const float* row, Index size) {
  Vec largest{};
  each_vector(size, [&](Index i, Index n) { largest = at_least(largest, magnitude(load(row + i, n))); });
  return max_of_lanes(largest);
}

// The statistics of a softmax: total is the sum of exp(x - peak). It is zero where every x is -inf.
struct Softmax {
  float peak = std::numeric_limits<float>::lowest(), total = 0;

  // Also hands each vector of exponentials to keep(i, count, vector).
  template <bool Rough = false, class Keep>
  static Softmax of(const float* row, Index size, Keep keep) {
    Vec peaks = splat(Softmax().peak), totals{};
    each_vector(size, [&](Index i, Index n) { peaks = at_least(peaks, load(row + i, n, -kInfinity)); });
    const float peak = max_of_lanes(peaks);
    // In stretches, or a long tail of small terms would round away against the first large ones.
    constexpr Index kStretch = 64 * kLanes;
    for (Index first = 0; first < size; first += kStretch) {
      Vec stretch{};
      each_vector(std::min(kStretch, size - first), [&](Index i, Index n) {
        const Vec x = load(row + first + i, n, -kInfinity) - peak, e = Rough ? rough_exp(x) : exp(x);
        stretch += e;
        keep(first + i, n, e);
      });
      totals += stretch;
    }
    return {peak, sum_of_lanes(totals)};
  }

  template <bool Rough = false>
  static Softmax of(const float* row, Index size) {
    return of<Rough>(row, size, [](Index, Index, Vec) {});
  }

  // Replaces a row by its softmax.
  static Softmax apply(float* row, Index size) {
    const Softmax softmax = of(row, size, [=](Index i, Index n, Vec e) { store(row + i, e, n); });
    if (softmax.total != 0) scale(row, 1 / softmax.total, size);
    return softmax;
  }

  void merge(Softmax part) {
    const float higher = std::max(peak, part.peak);
    *this = {higher, total * std::exp(peak - higher) + part.total * std::exp(part.peak - higher)};
  }

  // How much of this softmax's mass lies in a part that was merged into it.
  float share(Softmax part) const { return total == 0 ? 0 : part.total * std::exp(part.peak - peak) / total; }
};

}  // namespace
}  // namespace opinsum
