// Tells whether weights have changed, for the cost of reading them once. It guards against accidents, not attacks.
#pragma once

#include <string_view>

#include "simd/functions.h"

namespace opinsum {
namespace {

// Each lane of a few vectors is a hash of its own. Every step can be undone, so one changed float always changes it.
inline uint64_t checksum(In array) {
  constexpr int kChains = 4;  // or each step would wait for the one before
  Bits chains[kChains] = {};
  const auto mix = [](Bits& chain, Vec values) {
    chain = (chain ^ Bits(values)) * 0x9e3779b1u;
    chain ^= chain >> 15;
  };
  Index i = 0;
  for (; i + kChains * kLanes <= array.count(); i += kChains * kLanes)
    for (int chain = 0; chain < kChains; ++chain) mix(chains[chain], load(array.data + i + chain * kLanes));
  for (; i < array.count(); i += kLanes) mix(chains[0], load(array.data + i, array.count() - i));
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(chains), sizeof chains});
}

std::vector<uint64_t> checksums(const std::vector<In>& arrays) {
  Index elements = 0;
  for (const In& array : arrays) elements += array.count();
  std::vector<uint64_t> sums(arrays.size());
  parallel_for(arrays.size(), 2 * elements, [&](Index i) { sums[i] = checksum(arrays[i]); });
  return sums;
}

}  // namespace
}  // namespace opinsum
