// The matrix product under every kernel, on one thread. Each element is summed in order of depth, whatever the tile,
// so a row's result does not depend on the other rows.
#pragma once

#include <array>

#include "simd/packed.h"

namespace opinsum {
namespace {

// The rows that use a panel before the next one is read.
constexpr Index kRowBlock = 8 * kTileRows;

// Cache lines that this thread will soon need. Products fetch them between their multiply-adds, where the wait for
// memory costs nothing. They are only hints: those that do not fit are dropped, and stale ones are harmless.
struct Lookahead {
  static constexpr Index kCapacity = 4096, kLine = 64;
  uintptr_t lines[kCapacity];
  Index next, end;

  void add(const float* row, Index size) {
    if (next == end) next = end = 0;
    Index count = end;
    const uintptr_t last = reinterpret_cast<uintptr_t>(row + size);
    for (uintptr_t line = reinterpret_cast<uintptr_t>(row) & -kLine; line < last && count < kCapacity; line += kLine)
      lines[count++] = line;
    end = count;
  }

  void add(View matrix) {
    if (matrix.depth_stride != 1) matrix = matrix.transposed();
    for (Index row = 0; matrix.depth_stride == 1 && row < matrix.rows; ++row) add(matrix.at(row), matrix.depth);
  }
};

// Not inlined, or every use in a loop would look the thread's storage up again.
__attribute__((noinline)) Lookahead& lookahead() {
  thread_local Lookahead own;
  return own;
}

// A tile wider than a panel spans several whole ones.
template <Format F, int Rows, int Vectors>
void multiply_tile(const View& a, const float* panel, Index columns, const Destination& to, Lookahead& ahead) {
  for (int r = 0; r < Rows; ++r)
    for (int v = 0; v < Vectors; ++v) __builtin_prefetch(to.data + r * to.stride + v * kLanes + kLanes - 1, 1);

  std::conditional_t<F == Format::kInt16, Ints, Vec> sums[Rows][Vectors] = {};
  const float* left = a.data;
  const Index row_stride = a.row_stride, depth_stride = a.depth_stride;
  const auto panel_vector = [&, size = a.depth * kPanel](int v) {
    return load(panel + v / kPanelVectors * size + v % kPanelVectors * kLanes);
  };
  const auto step = [&]() __attribute__((always_inline)) {
    Vec right[Vectors];
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) right[v] = panel_vector(v);
#pragma GCC unroll 6
    for (int r = 0; r < Rows; ++r) {
      const Vec x = splat(left[r * row_stride]);
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v) sums[r][v] = multiply_add<F>(sums[r][v], x, right[v]);
    }
    left += depth_stride;
    panel += std::min(Vectors, kPanelVectors) * kLanes;
  };
  const Index depth = a.depth - (F == Format::kInt16), fetches = std::min(depth / 2, ahead.end - ahead.next);
  const uintptr_t* lines = ahead.lines + ahead.next;
  ahead.next += fetches;
  for (Index i = 0; i < fetches; ++i) {
    __builtin_prefetch(reinterpret_cast<const void*>(lines[i]), 0, 2);
    step();
    step();
  }
  for (Index k = 2 * fetches; k < depth; ++k) step();

  const Destination out = to;
#pragma GCC unroll 6
  for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) {
      const Index column = v * kLanes, count = v + 1 < Vectors ? kLanes : columns - column;
      Vec sum = as_floats(sums[r][v]);
      if constexpr (F == Format::kInt16) sum *= panel_vector(v) * left[r * row_stride];
      if (out.addend) sum += load(out.addend + r * out.addend_stride + column, count);
      store(out.data + r * out.stride + column, sum, count);
    }
  }
}

using Tile = void (*)(const View&, const float*, Index, const Destination&, Lookahead&);

// A lone row takes this many vectors at once, or each multiply-add would wait for the one before.
constexpr int kWideVectors = std::min(8, 64 / kLanes), kWide = kWideVectors * kLanes;

// By rows and then vectors, and the wide tile last.
template <Format F, int... I>
constexpr std::array<Tile, sizeof...(I) + 1> tiles_of(std::integer_sequence<int, I...>) {
  return {multiply_tile<F, I / kPanelVectors + 1, I % kPanelVectors + 1>..., multiply_tile<F, 1, kWideVectors>};
}

template <Format F>
constexpr auto kTiles = tiles_of<F>(std::make_integer_sequence<int, kTileRows * kPanelVectors>());

inline Tile tile_for(Format format, Index rows, Index columns) {
  const Index shape =
      columns > kPanel ? kTileRows * kPanelVectors : (rows - 1) * kPanelVectors + (columns - 1) / kLanes;
  if (format == kRounding) return kTiles<kRounding>[shape];
  if (format == kEstimating) return kTiles<kEstimating>[shape];
  return kTiles<Format::kFloat32>[shape];
}

inline void multiply_block(View a, const Packed& b, Destination to, Lookahead& ahead) {
  const Index tiles = ceil_div(a.rows, kTileRows), shorter = a.rows / tiles, taller_tiles = a.rows % tiles;
  for (Index column = 0, columns; column < b.rows(); column += columns) {
    columns = a.rows == 1 && column + kWide <= b.rows() ? kWide : std::min<Index>(kPanel, b.rows() - column);
    for (Index tile = 0, row = 0; tile < tiles; ++tile) {
      const Index rows = shorter + (tile < taller_tiles);
      tile_for(b.format(), rows, columns)(a.slice(row, rows), b.panel_from(column), columns, to.at(row, column), ahead);
      row += rows;
    }
  }
}

// to = a times the transpose of b.
inline void multiply(View a, const Packed& b, Destination to) {
  Lookahead& ahead = lookahead();
  const auto block_at = [&](Index row) { return a.slice(row, std::min(kRowBlock, a.rows - row)); };
  // Depths that lie whole pages apart compete for a few sets of the cache, so they are copied side by side first.
  const bool conflicts = b.format() == Format::kFloat32 && a.row_stride == 1 && a.depth_stride % 1024 == 0;
  const Buffer compact(conflicts ? kRowBlock * a.depth : 0);
  for (Index row = 0; row < a.rows; row += kRowBlock) {
    if (row + kRowBlock < a.rows) ahead.add(block_at(row + kRowBlock));
    const Encoded encoded(block_at(row), b.format());
    View block = encoded.view();
    if (conflicts) {
      pack_panels(block, compact.data(), kRowBlock);
      block = {compact.data(), block.rows, block.depth, 1, round_up(block.rows, kLanes)};
    }
    multiply_block(block, b, to.at(row, 0), ahead);
  }
}

}  // namespace
}  // namespace opinsum
