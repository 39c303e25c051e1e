// The vector type, and the few operations on it that need an instruction set's own intrinsics.
#pragma once

#include <cstring>
#include <utility>

#include "api.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace opinsum {
namespace {

#if defined(__AVX512F__)
constexpr int kLanes = 16, kRegisters = 32;
#define OPINSUM_X86(name) _mm512_##name
#elif defined(__AVX2__)
constexpr int kLanes = 8, kRegisters = 16;
#define OPINSUM_X86(name) _mm256_##name
#elif defined(__x86_64__)
constexpr int kLanes = 4, kRegisters = 16;
#define OPINSUM_X86(name) _mm_##name
#else
constexpr int kLanes = 4, kRegisters = 32;
#endif

using Vec = float __attribute__((vector_size(4 * kLanes)));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));
using Bits = uint32_t __attribute__((vector_size(4 * kLanes)));
using Register = long long __attribute__((vector_size(4 * kLanes)));

// GCC stops inlining in a file this large, and a call within a loop spills every vector.
#define OPINSUM_VECTOR inline __attribute__((always_inline))

inline Vec splat(float x) { return x - Vec{}; }

// The first `count` floats, or a whole vector if there are more; the other lanes are `fill`.
inline Vec load(const float* from, Index count = kLanes, float fill = 0) {
  Vec v = splat(fill);
  if (count >= kLanes) {
    std::memcpy(&v, from, sizeof v);
    return v;
  }
#if defined(__AVX512F__)
  return _mm512_mask_loadu_ps(v, (1u << count) - 1, from);
#elif defined(__AVX2__)
  const Ints wanted = Ints{0, 1, 2, 3, 4, 5, 6, 7} < int(count);
  return wanted ? Vec(_mm256_maskload_ps(from, Register(wanted))) : v;
#else
  for (int lane = 0; lane < kLanes; ++lane) v[lane] = lane < count ? from[lane] : fill;
  return v;
#endif
}

inline void store(float* to, Vec v, Index count = kLanes) {
  typedef Vec Unaligned __attribute__((aligned(4)));  // Clang drops this attribute from a `using`
  if (count >= kLanes) {
    *reinterpret_cast<Unaligned*>(to) = v;
    return;
  }
#if defined(__AVX512F__)
  _mm512_mask_storeu_ps(to, (1u << count) - 1, v);
#elif defined(__AVX2__)
  _mm256_maskstore_ps(to, Register(Ints{0, 1, 2, 3, 4, 5, 6, 7} < int(count)), v);
#else
  for (int lane = 0; lane < kLanes; ++lane)
    if (lane < count) to[lane] = v[lane];
#endif
}

// Rounds alike wherever it is inlined. Across a branch, a compiler fuses some copies of a * b + c and not others.
inline Vec times_plus(Vec a, Vec b, Vec c) {
#if defined(__FMA__)
  return OPINSUM_X86(fmadd_ps)(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f32(c, a, b);
#else
  return a * b + c;
#endif
}

// Both keep a NaN in x.
#if defined(__x86_64__)
inline Vec at_least(Vec x, Vec low) { return OPINSUM_X86(max_ps)(low, x); }
inline Vec at_most(Vec x, Vec high) { return OPINSUM_X86(min_ps)(high, x); }
#elif defined(__aarch64__)
inline Vec at_least(Vec x, Vec low) { return vmaxq_f32(low, x); }
inline Vec at_most(Vec x, Vec high) { return vminq_f32(high, x); }
#else
inline Vec at_least(Vec x, Vec low) { return x < low ? low : x; }
inline Vec at_most(Vec x, Vec high) { return x > high ? high : x; }
#endif

// A bit for each lane that is at least `floor`, or NaN.
inline unsigned not_below(Vec x, Vec floor) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(x, floor, _CMP_NLT_UQ);
#elif defined(__x86_64__)
  return OPINSUM_X86(movemask_ps)(Vec(~(x < floor)));
#else
  const Ints bits = ~(x < floor) & Ints{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

// Lanes of a and then b, picked by number.
template <int... Lane>
inline Vec shuffle(Vec a, Vec b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, Lane...);
#else
  return __builtin_shuffle(a, b, Ints{Lane...});
#endif
}

// Within each `span` of lanes, pieces of `width` lanes come from a and from b by turns, from the span's lane `first`
// on.
constexpr int interleaved_lane(int lane, int first, int width, int span) {
  const int span_start = lane / span * span, piece = lane % span / width;
  const int operand = piece % 2, piece_of_operand = piece / 2;
  return operand * kLanes + span_start + first + piece_of_operand * width + lane % width;
}

template <int First, int Width = 1, int Span = kLanes, int... I>
inline Vec interleave(Vec a, Vec b, std::integer_sequence<int, I...>) {
  return shuffle<interleaved_lane(I, First, Width, Span)...>(a, b);
}

template <int First, int... I>
inline Vec every_other(Vec a, Vec b, std::integer_sequence<int, I...>) {
  return shuffle<(First + 2 * I)...>(a, b);
}

constexpr std::make_integer_sequence<int, kLanes> kEachLane;

template <class From, int... I>
inline Vec permute(Vec v, From from, std::integer_sequence<int, I...>) {
  return shuffle<from(I)...>(v, v);
}

// Lane i takes lane from(i).
template <class From>
inline Vec permute(Vec v, From from) {
  return permute(v, from, kEachLane);
}

// Neighbouring blocks of `Width` lanes change places.
template <int Width>
inline Vec swap_lanes(Vec v) {
  return permute(v, [](int lane) { return (lane ^ Width) % kLanes; });
}

// Transposes a square of pieces, within each span of lanes. Its rows lie `Width` apart.
template <int Width, int Span>
OPINSUM_VECTOR void transpose_pieces(Vec* rows) {
  constexpr int kSide = Span / Width;
#pragma GCC unroll 2
  for (int round = 1; round < kSide; round *= 2) {
    Vec next[kSide];
#pragma GCC unroll 2
    for (int i = 0; i < kSide / 2; ++i) {
      const Vec a = rows[i * Width], b = rows[(i + kSide / 2) * Width];
      next[2 * i] = interleave<0, Width, Span>(a, b, kEachLane);
      next[2 * i + 1] = interleave<Span / 2, Width, Span>(a, b, kEachLane);
    }
#pragma GCC unroll 4
    for (int i = 0; i < kSide; ++i) rows[i * Width] = next[i];
  }
}

// Within each four lanes first, where x86 shuffles cheaply.
OPINSUM_VECTOR void transpose(Vec (&rows)[kLanes]) {
#pragma GCC unroll 4
  for (int first = 0; first < kLanes; first += 4) transpose_pieces<1, 4>(rows + first);
  if constexpr (kLanes > 4) {
#pragma GCC unroll 4
    for (int first = 0; first < 4; ++first) transpose_pieces<4, kLanes>(rows + first);
  }
}

template <class Combine>
inline float fold_lanes(Vec v, Combine combine) {
  v = combine(v, swap_lanes<1>(v));
  v = combine(v, swap_lanes<2>(v));
  if (kLanes > 4) v = combine(v, swap_lanes<4>(v));
  if (kLanes > 8) v = combine(v, swap_lanes<8>(v));
  return v[0];
}

inline float sum_of_lanes(Vec v) {
  return fold_lanes(v, [](Vec a, Vec b) { return a + b; });
}

inline float max_of_lanes(Vec v) {
  return fold_lanes(v, [](Vec a, Vec b) { return at_least(a, b); });
}

// Calls body(i, count) for each vector of a row. Inlined, so that only the last call pays for a partial one.
template <class Body>
inline __attribute__((flatten, always_inline)) void each_vector(Index size, Body body) {
  Index i = 0;
  for (; i + kLanes <= size; i += kLanes) body(i, Index{kLanes});
  if (i < size) body(i, size - i);
}

}  // namespace
}  // namespace opinsum
