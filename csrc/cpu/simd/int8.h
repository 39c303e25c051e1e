// Products of 8-bit integers, four neighbours in depth to a 32-bit lane. Each row of either operand has its own unit,
// the float that its integers are multiples of, so no row's result depends on another's.
//
// x86 multiplies unsigned bytes by signed ones. Activations are stored 128 too high there, and each sum starts from a
// value, kept with the weights, that takes this out again.
//
// Without VNNI, x86 gives pairs of products in 16 bits, and widening each pair would halve its speed. Sums therefore
// stay 16 bits wide for a run of lanes, and the units are chosen so that no run can overflow.
#pragma once

#include "simd/matrix.h"

namespace opinsum {
namespace {

#if defined(__AVX2__) && !defined(__AVX512VNNI__)
constexpr bool kShortSums = true;
#else
constexpr bool kShortSums = false;
#endif

#ifdef __AVX2__
constexpr int kActivationOffset = 128;
#else
constexpr int kActivationOffset = 0;
#endif

// The lanes whose products are added up before they are widened.
constexpr Index kRun = kShortSums ? 8 : Index{1} << 40;

// A 16-bit sum takes 16 elements of each operand, and rounding adds at most 2 to their norm. By Cauchy and Schwarz it
// then stays within (166 + 2) * (193 + 2) < 2^15. It may wrap around on the way there, but a single pair saturates.
constexpr float kWeightRunNorm = 166, kActivationRunNorm = 193, kLargestWeightPair = 127;

// A row of activations is its integers and then its unit. In a row of weights, each run also follows its start.
inline Index int8_activation_lanes(Index depth) { return ceil_div(depth, 4) + 1; }
inline Index int8_weight_lanes(Index activation_lanes) {
  return activation_lanes + ceil_div(activation_lanes - 1, kRun);
}

using Shorts = uint16_t __attribute__((vector_size(4 * kLanes)));

// Assembly on x86, because around the intrinsics GCC reorders the sums and spills them.
inline Ints add_byte_products(Ints sum, Vec activations, Vec weights) {
#if defined(__AVX512VNNI__)
  asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(activations), "v"(weights));
  return sum;
#elif defined(__AVX2__)
  Ints pairs;
  asm("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0" : "+v"(sum), "=&v"(pairs) : "v"(activations), "v"(weights));
  return sum;
#elif defined(__x86_64__)
  const auto high = [](Vec v) { return _mm_srai_epi16(Register(v), 8); };
  const auto low = [&](Vec v) { return high(Vec(Shorts(v) << 8)); };
  return sum + Ints(_mm_madd_epi16(low(activations), low(weights))) +
         Ints(_mm_madd_epi16(high(activations), high(weights)));
#elif defined(__ARM_FEATURE_DOTPROD)
  return vdotq_s32(sum, int8x16_t(activations), int8x16_t(weights));
#elif defined(__aarch64__)
  const int8x16_t a = int8x16_t(activations), w = int8x16_t(weights);
  return vpadalq_s16(sum, vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(w)), vmull_high_s8(a, w)));
#else
  const auto byte = [](Vec v, int shift) { return Ints(Bits(v) << shift) >> 24; };
  for (int shift = 0; shift < 32; shift += 8) sum += byte(activations, shift) * byte(weights, shift);
  return sum;
#endif
}

inline Ints widened(Ints sum) {
#ifdef __AVX2__
  if constexpr (kShortSums) return Ints(OPINSUM_X86(madd_epi16)(Register(sum), Register(Shorts{} + 1)));
#endif
  return sum;
}

// Four vectors of floats within ±127, rounded to bytes in the same order.
inline Bits rounded_bytes(const Vec (&parts)[4]) {
#ifdef __x86_64__
  const auto shorts = [&](int i) {
    return OPINSUM_X86(packs_epi32)(OPINSUM_X86(cvtps_epi32)(parts[i]), OPINSUM_X86(cvtps_epi32)(parts[i + 1]));
  };
  // Packing works within each 128 bits, which leaves the four parts interleaved.
  const Vec mixed = Vec(OPINSUM_X86(packs_epi16)(shorts(0), shorts(2)));
  return Bits(permute(mixed, [](int lane) { return lane % (kLanes / 4) * 4 + lane / (kLanes / 4); }));
#else
  int8_t bytes[4 * kLanes];
  for (int i = 0; i < 4; ++i)
    for (int lane = 0; lane < kLanes; ++lane) bytes[i * kLanes + lane] = Ints(parts[i] + kRounder)[lane];
  Bits lanes;
  std::memcpy(&lanes, bytes, sizeof lanes);
  return lanes;
#endif
}

// Calls body(k, parts) for each four vectors of a row, which zeros fill up.
template <class Body>
inline __attribute__((flatten, always_inline)) void each_four_vectors(const float* row, Index depth, Body body) {
  Vec parts[4];
  Index k = 0;
  for (; k + 4 * kLanes <= depth; k += 4 * kLanes) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) parts[i] = load(row + k + i * kLanes);
    body(k, parts);
  }
  if (k == depth) return;
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i)
    parts[i] = k + i * kLanes < depth ? load(row + k + i * kLanes, depth - k - i * kLanes) : Vec{};
  body(k, parts);
}

// The smallest unit under which no element passes 127, nor the share of any 16-bit sum the norm `run_norm`.
inline float int8_unit(const float* row, Index depth, float run_norm, float scale = 1) {
  Ints largest{};  // as integers, magnitudes keep their order, with NaN on top
  Vec heaviest{};
  each_four_vectors(row, depth, [&](Index, const Vec(&parts)[4]) {
    Vec squares{};
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const Vec part = parts[i] * scale;
      const Ints size = Ints(magnitude(part));
      largest = size > largest ? size : largest;
      squares += part * part;
      if (!kShortSums || (i + 1) * kLanes % (4 * kRun)) continue;
      // A sum takes the first two of every four elements, or the last two.
      squares += swap_lanes<1>(squares);
      squares += swap_lanes<4>(squares);
      if (kLanes > 8) squares += swap_lanes<8>(squares);
      heaviest = at_least(heaviest, std::exchange(squares, Vec{}));
    }
  });
  const float peak = fold_lanes(Vec(largest), [](Vec a, Vec b) { return Ints(a) > Ints(b) ? a : b; });
  if (!kShortSums) return peak / 127;
  // The squares of such a row have overflowed or vanished.
  if (scale == 1 && std::isnormal(peak) && (peak < 0x1p-50f || peak > 0x1p50f)) {
    scale = peak < 1 ? 0x1p80f : 0x1p-80f;
    return int8_unit(row, depth, run_norm, scale) / scale;
  }
  return std::max(peak * (1.f / 127), std::sqrt(max_of_lanes(heaviest)) * (1 / run_norm));
}

inline void store_bytes(float* to, const float* row, Index depth, float unit, uint8_t offset) {
  const float inverse = std::isnormal(unit) ? 1 / unit : 0;
  each_four_vectors(row, depth, [=](Index k, const Vec(&parts)[4]) {
    const Bits bytes = rounded_bytes({parts[0] * inverse, parts[1] * inverse, parts[2] * inverse, parts[3] * inverse});
    store(to + k / 4, Vec(bytes ^ offset * 0x01010101u));
  });
}

inline void encode_int8_activations(float* to, const float* row, Index depth) {
  const float unit = int8_unit(row, depth, kActivationRunNorm);
  store_bytes(to, row, depth, unit, kActivationOffset);
  to[ceil_div(depth, 4)] = unit;
}

inline void encode_int8_weights(float* to, const float* row, Index depth) {
  Vec pairs{};
  each_vector(kShortSums ? depth : 0, [&](Index i, Index n) {
    const Vec sizes = magnitude(load(row + i, n));
    pairs = at_least(pairs, sizes + swap_lanes<1>(sizes));
  });
  // Rows of over 100,000 weights give up some of their range, or their sums could pass 32 bits.
  const float room = std::max(1.f, depth / 1e5f);
  const float unit = room * std::max(int8_unit(row, depth, kWeightRunNorm), max_of_lanes(pairs) / kLargestWeightPair);
  const Index lanes = ceil_div(depth, 4);
  const Matrix integers(1, lanes);
  store_bytes(integers[0], row, depth, unit, 0);
  for (Index first = 0; first < lanes; first += kRun) {
    const Index count = std::min(kRun, lanes - first);
    const int8_t* bytes = reinterpret_cast<const int8_t*>(integers[0] + first);
    uint32_t low = 0, high = 0;
    for (Index k = 0; k < 4 * count; k += 4) {
      low -= bytes[k] + bytes[k + 1];
      high -= bytes[k + 2] + bytes[k + 3];
    }
    low *= kActivationOffset;
    high *= kActivationOffset;
    const uint32_t start = kShortSums ? (low & 0xffff) | high << 16 : low + high;
    std::memcpy(to, &start, sizeof start);
    std::memcpy(to + 1, bytes, 4 * count);
    to += 1 + count;
  }
  *to = unit;
}

}  // namespace
}  // namespace opinsum
