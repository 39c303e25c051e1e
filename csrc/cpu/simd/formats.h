// The number formats of a product's operands. Each fills a 32-bit lane, with one float or with two or four smaller
// values that are neighbours in depth, so one packing routine and one register tile serve them all.
#pragma once

#include "simd/int8.h"

namespace opinsum {
namespace {

enum class Format { kFloat32, kBfloat16, kInt16, kInt8 };

// In fixed point a row ends with one more lane, the float that its integers are multiples of.
constexpr bool is_fixed_point(Format format) { return format == Format::kInt16 || format == Format::kInt8; }

// Only in int8 do the two operands differ: the left one is activations, and the right one weights.
enum class Side { kLeft, kRight };

// The formats for autocast and for estimates, where this instruction set has something faster than float32.
#ifdef __AVX512BF16__
constexpr Format kRounding = Format::kBfloat16;
#else
constexpr Format kRounding = Format::kFloat32;
#endif

#ifdef __x86_64__
constexpr Format kEstimating = Format::kInt16;
#else
constexpr Format kEstimating = Format::kFloat32;
#endif

inline Format format_for(bool exact, bool quantized = false) {
  return quantized ? Format::kInt8 : exact ? Format::kFloat32 : kRounding;
}

inline Index lanes_deep(Format format, Index depth, Side side = Side::kLeft) {
  if (format == Format::kInt8)
    return side == Side::kLeft ? int8_activation_lanes(depth) : int8_weight_lanes(int8_activation_lanes(depth));
  return format == Format::kFloat32 ? depth : ceil_div(depth, 2) + (format == Format::kInt16);
}

template <Format F>
inline Vec multiply_add(Vec sum, Vec a, Vec b) {
#ifdef __AVX512BF16__
  if constexpr (F == Format::kBfloat16) return _mm512_dpbf16_ps(sum, __m512bh(a), __m512bh(b));
#endif
  return sum + a * b;
}

// Sums of fixed-point products are integers.
template <Format F>
inline Ints multiply_add(Ints sum, Vec a, Vec b) {
#if defined(__AVX512VNNI__)
  // Assembly, because around the intrinsic GCC copies every sum to another register and spills them.
  if constexpr (F == Format::kInt16) asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#elif defined(__x86_64__)
  if constexpr (F == Format::kInt16) sum += Ints(OPINSUM_X86(madd_epi16)(Register(a), Register(b)));
#endif
  return F == Format::kInt8 ? add_byte_products(sum, a, b) : sum;
}

// Lane i of the result holds the lanes i of `low` and `high`, rounded to bfloat16.
inline Vec bfloat16_pairs([[maybe_unused]] Vec low, [[maybe_unused]] Vec high) {
#ifdef __AVX512BF16__
  return Vec(_mm512_cvtne2ps_pbh(interleave<kLanes / 2>(low, high, kEachLane), interleave<0>(low, high, kEachLane)));
#else
  return Vec{};
#endif
}

inline Vec int16_pairs(Vec low, Vec high) { return Vec((Bits(low + kRounder) & 0xffff) | Bits(high + kRounder) << 16); }

// No row is longer than this once scaled, so by Cauchy and Schwarz no sum of products overflows 32 bits.
constexpr float kInt16Norm = 46000, kInt16Largest = 32767;

// The most that a fixed-point product can be off by, as a share of the product of the two rows' norms. Each element
// is off by at most half of its row's norm over kInt16Largest; the margin covers their product and float rounding.
inline float int16_error(Index depth) { return 1.05f * std::sqrt(float(depth)) / kInt16Largest; }

template <class Pairs>
inline void pair_neighbours(float* to, const float* row, Index depth, Pairs pairs) {
  for (Index k = 0; k < depth; k += 2 * kLanes) {
    const Vec a = load(row + k, depth - k), b = k + kLanes < depth ? load(row + k + kLanes, depth - k - kLanes) : Vec{};
    store(to + k / 2, pairs(every_other<0>(a, b, kEachLane), every_other<1>(a, b, kEachLane)));
  }
}

inline void encode_int16(float* to, const float* row, Index depth) {
  const float unit =
      std::max(std::sqrt(dot(row, row, depth)) / kInt16Norm, largest_magnitude(row, depth) / kInt16Largest);
  const float inverse = unit > 0 ? 1 / unit : 0;
  pair_neighbours(to, row, depth, [=](Vec low, Vec high) { return int16_pairs(low * inverse, high * inverse); });
  to[ceil_div(depth, 2)] = unit;
}

// `to` is a row of a Matrix, whose last vector may be written whole.
inline void encode_row(Format format, float* to, const float* row, Index depth, Side side = Side::kLeft) {
  switch (format) {
    case Format::kFloat32:
      return each_vector(depth, [=](Index i, Index n) { store(to + i, load(row + i, n)); });
    case Format::kBfloat16:
      return pair_neighbours(to, row, depth, bfloat16_pairs);
    case Format::kInt16:
      return encode_int16(to, row, depth);
    case Format::kInt8:
      return side == Side::kLeft ? encode_int8_activations(to, row, depth) : encode_int8_weights(to, row, depth);
  }
}

// An operand in a product's format, with neighbouring rows or neighbouring depths next to each other in memory.
// Contiguous float32 operands stay where they are.
class Encoded {
 public:
  Encoded(View operand, Format format, Side side) : view_(operand) {
    const bool by_depth = operand.row_stride == 1 && !is_fixed_point(format);
    if (operand.depth_stride != 1 && !by_depth) view_ = gather(operand);
    if (format != Format::kFloat32) view_ = view_.depth_stride == 1 ? along_rows(format, side) : across_rows();
  }

  View view() const { return view_; }

 private:
  View gather(View from) {
    gathered_ = Matrix(from.rows, from.depth);
    const View to = gathered_.view(from.rows);
    if (from.row_stride == 1) {
      for (Index k = 0; k < from.depth; k += kLanes)
        pack_transposing(from.transposed().slice(k, std::min<Index>(kLanes, from.depth - k)), gathered_[0] + k,
                         to.row_stride);
    } else {
      for (Index row = 0; row < from.rows; ++row)
        for (Index k = 0; k < from.depth; ++k) gathered_[row][k] = *from.at(row, k);
    }
    return to;
  }

  View along_rows(Format format, Side side) {
    lanes_ = Matrix(view_.rows, lanes_deep(format, view_.depth, side));
    for (Index row = 0; row < view_.rows; ++row) encode_row(format, lanes_[row], view_.at(row), view_.depth, side);
    return lanes_.view(view_.rows);
  }

  View across_rows() {
    const Index depth = ceil_div(view_.depth, 2);
    lanes_ = Matrix(depth, view_.rows);
    for (Index k = 0; k < depth; ++k) {
      const float *low = view_.at(0, 2 * k), *high = 2 * k + 1 < view_.depth ? view_.at(0, 2 * k + 1) : nullptr;
      float* to = lanes_[k];
      each_vector(view_.rows, [=](Index i, Index n) {
        store(to + i, bfloat16_pairs(load(low + i, n), high ? load(high + i, n) : Vec{}));
      });
    }
    return lanes_.view(depth).transposed();
  }

  View view_;
  Matrix gathered_{0, 0}, lanes_{0, 0};
};

}  // namespace
}  // namespace opinsum
