// The kernels' own multiply-add instructions on registers alone, with nothing to load, store or wait for.
#include "simd/formats.h"

namespace opinsum {
namespace {

// Enough independent sums to keep every multiplier busy.
constexpr int kSums = kRegisters * 3 / 4;

// Hides a value from the compiler, which would otherwise shorten the loop or drop it.
template <class Vector>
OPINSUM_VECTOR void hide(Vector& value) {
#ifdef __x86_64__
  asm volatile("" : "+v"(value));
#else
  asm volatile("" : "+w"(value));
#endif
}

// Returns how many multiplications it did.
template <Format F>
Index spin(Index rounds) {
  constexpr int kValuesInLane = F == Format::kInt8 ? 4 : F == Format::kInt16 ? 2 : 1;
  std::conditional_t<is_fixed_point(F), Ints, Vec> sums[kSums] = {};
  Vec left = splat(1), right = splat(1);
  for (Index round = 0; round < rounds; ++round) {
#pragma GCC unroll 24
    for (int i = 0; i < kSums; ++i) {
      hide(left), hide(right);
      sums[i] = multiply_add<F>(sums[i], left, right);
      hide(sums[i]);
    }
  }
  return rounds * kSums * kLanes * kValuesInLane;
}

extern "C" Index float32(Index rounds) { return spin<Format::kFloat32>(rounds); }
extern "C" Index estimate(Index rounds) { return spin<kEstimating>(rounds); }
extern "C" Index int8(Index rounds) { return spin<Format::kInt8>(rounds); }

}  // namespace
}  // namespace opinsum
