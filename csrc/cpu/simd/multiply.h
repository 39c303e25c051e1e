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

  static void fetch(uintptr_t line) { __builtin_prefetch(reinterpret_cast<const void*>(line), 0, 2); }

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
class RegisterTile {
 public:
  // The rows of `a` from `left` on.
  __attribute__((flatten)) static void multiply(const float* left, const View& a, const float* panel, Index columns,
                                                const Destination& to, Lookahead& ahead) {
    RegisterTile tile(left, a, panel);
    Sums sums = {};
    const Index depth = a.depth - is_fixed_point(F);  // the last lane is then the row's unit
    if constexpr (F == Format::kInt8) {
      if constexpr (kShortSums) {
        tile.add_runs(sums, depth, ahead);
      } else {
        tile.start(sums);
        tile.add(sums, depth, ahead);
      }
      // Its sums are quick, so the branches of a general ending would count.
      if (columns == Vectors * kLanes && to.addend) return tile.finish(sums, kLanes, to, true);
    } else {
      each_cell([&](int r, int v) { __builtin_prefetch(to.data + r * to.stride + v * kLanes + kLanes - 1, 1); });
      tile.add(sums, depth, ahead);
    }
    tile.finish(sums, columns - (Vectors - 1) * kLanes, to, to.addend);
  }

 private:
  using Sums = std::conditional_t<is_fixed_point(F), Ints, Vec>[Rows][Vectors];
  static constexpr Index kFloatsAhead = 512;
  static constexpr Index kPanelStep = std::min(Vectors, kPanelVectors) * kLanes;

  RegisterTile(const float* left, const View& a, const float* panel)
      : left_(left),
        lower_left_(left + (Rows > 3 ? 3 * a.row_stride : 0)),
        panel_(panel),
        row_stride_(a.row_stride),
        depth_stride_(is_fixed_point(F) ? 1 : a.depth_stride),
        panel_size_((F == Format::kInt8 ? int8_weight_lanes(a.depth) : a.depth) * kPanel) {}

  template <class Body>
  static void each_cell(Body body) {
#pragma GCC unroll 6
    for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v) body(r, v);
    }
  }

  float left(int r) const { return (r < 3 ? left_ : lower_left_)[r % 3 * row_stride_]; }
  Vec right(int v) const { return load(panel_ + v / kPanelVectors * panel_size_ + v % kPanelVectors * kLanes); }

  void step(Sums& sums) {
    Vec rights[Vectors];
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) rights[v] = right(v);
    each_cell([&](int r, int v) { sums[r][v] = multiply_add<F>(sums[r][v], splat(left(r)), rights[v]); });
    left_ += depth_stride_;
    lower_left_ += depth_stride_;
    panel_ += kPanelStep;
  }

  void add(Sums& sums, Index depth, Lookahead& ahead) {
    const Index fetches = std::min(depth / 2, ahead.end - ahead.next);
    const uintptr_t* lines = ahead.lines + ahead.next;
    ahead.next += fetches;
    for (Index i = 0; i < fetches; ++i) {
      Lookahead::fetch(lines[i]);
      step(sums);
      step(sums);
    }
#pragma GCC unroll 2
    for (Index k = 2 * fetches; k < depth; ++k) {
      // The processor's own prefetching falls behind on weights that come from beyond the core's cache.
      if (!is_fixed_point(F)) __builtin_prefetch(panel_ + kFloatsAhead);
      step(sums);
    }
  }

  // In int8, a run of lanes starts from a value that is kept with the weights: see int8.h.
  void start(Sums& sums) {
    each_cell([&](int r, int v) { sums[r][v] = Ints(right(v)); });
    panel_ += kPanelStep;
  }

  void add_runs(Sums& sums, Index depth, Lookahead& ahead) {
    const auto add_run = [&](Index lanes) {
      asm("" : "+r"(left_), "+r"(lower_left_));  // or GCC keeps an address for every row and lane, on the stack
      Sums run;
      start(run);
#pragma GCC unroll 8
      for (Index k = 0; k < lanes; ++k) step(run);
      each_cell([&](int r, int v) { sums[r][v] += widened(run[r][v]); });
    };
    for (; depth >= kRun; depth -= kRun) {
      if (ahead.next < ahead.end) Lookahead::fetch(ahead.lines[ahead.next++]);
      add_run(kRun);
    }
    if (depth) add_run(depth);
  }

  // `last_count` lanes of the last vector are within the result.
  void finish(const Sums& sums, Index last_count, const Destination out, bool adding) const {
    Vec units[Vectors], unit;
    each_cell([&](int r, int v) {
      const Index column = v * kLanes, count = v + 1 < Vectors ? kLanes : last_count;
      const Vec addend = adding ? load(out.addend + r * out.addend_stride + column, count) : Vec{};
      float* to = out.data + r * out.stride + column;
      if constexpr (is_fixed_point(F)) {
        if (r == 0) units[v] = right(v);
        if (v == 0) unit = splat(left(r));
        store(to, times_plus(__builtin_convertvector(sums[r][v], Vec), units[v] * unit, addend), count);
      } else {
        store(to, sums[r][v] + addend, count);
      }
    });
  }

  const float *left_, *lower_left_, *panel_;  // x86 reaches three rows from one address
  const Index row_stride_, depth_stride_, panel_size_;
};

using Tile = void (*)(const float*, const View&, const float*, Index, const Destination&, Lookahead&);

// A lone row takes this many vectors at once, or each multiply-add would wait for the one before.
constexpr int kWideVectors = std::min(8, 64 / kLanes), kWide = kWideVectors * kLanes;

// By rows and then vectors, and the wide tile last.
template <Format F, int... I>
constexpr std::array<Tile, sizeof...(I) + 1> tiles_of(std::integer_sequence<int, I...>) {
  return {RegisterTile<F, I / kPanelVectors + 1, I % kPanelVectors + 1>::multiply...,
          RegisterTile<F, 1, kWideVectors>::multiply};
}

template <Format F>
constexpr auto kTiles = tiles_of<F>(std::make_integer_sequence<int, kTileRows * kPanelVectors>());

inline Tile tile_for(Format format, Index rows, Index columns) {
  const Index shape =
      columns > kPanel ? kTileRows * kPanelVectors : (rows - 1) * kPanelVectors + (columns - 1) / kLanes;
  if (format == Format::kInt8) return kTiles<Format::kInt8>[shape];
  if (format == kRounding) return kTiles<kRounding>[shape];
  if (format == kEstimating) return kTiles<kEstimating>[shape];
  return kTiles<Format::kFloat32>[shape];
}

// A product's columns, cut into the widths of its tiles. A lone row takes wide strips for as long as they fit.
class Strips {
 public:
  Strips(Index rows, Index columns) : columns_(columns), wide_(rows == 1 ? columns / kWide : 0) {}

  Index count() const { return wide_ + ceil_div(columns_ - wide_ * kWide, kPanel); }
  Index first(Index strip) const { return strip < wide_ ? strip * kWide : wide_ * kWide + (strip - wide_) * kPanel; }
  Index size(Index strip) const { return strip < wide_ ? kWide : std::min<Index>(kPanel, columns_ - first(strip)); }

 private:
  Index columns_, wide_;
};

// `a` is already in b's format. Weights that are read again and again, and overflow a cache, should be read `backwards`
// every other time: what was read last is still there. Only one of so many `shares` of the columns is done.
inline void multiply_block(View a, const Packed& b, Destination to, Lookahead& ahead, bool backwards = false,
                           Index share = 0, Index shares = 1) {
  // The rows are dealt evenly, since a tile of one or two would wait on its own sums.
  const Index tiles = ceil_div(a.rows, kTileRows), shorter = a.rows / tiles, taller_tiles = a.rows % tiles;
  const Strips strips(a.rows, b.rows());
  Index first = 0, end = strips.count();
  if (shares > 1) {  // a small step would feel the divisions
    first = strips.count() * share / shares;
    end = strips.count() * (share + 1) / shares;
  }
  for (Index i = first; i < end; ++i) {
    const Index strip = backwards ? first + end - 1 - i : i;
    const Index column = strips.first(strip), columns = strips.size(strip);
    const Tile shorter_tile = tile_for(b.format(), shorter, columns);
    const Tile taller_tile = taller_tiles ? tile_for(b.format(), shorter + 1, columns) : nullptr;
    const float* panel = b.panel_from(column);
    Destination out = to.at(0, column);
    const float* left = a.data;
    for (Index tile = 0; tile < tiles; ++tile) {
      const Index rows = shorter + (tile < taller_tiles);
      (rows > shorter ? taller_tile : shorter_tile)(left, a, panel, columns, out, ahead);
      left += rows * a.row_stride;
      out.data += rows * out.stride;
      out.addend += rows * out.addend_stride;
    }
  }
}

// As `multiply_block`. Outside a task, each thread takes a share of the columns.
inline void multiply_shared(View a, const Packed& b, Destination to, bool backwards = false) {
  const Index threads = thread_count();
  if (threads == 1) return multiply_block(a, b, to, lookahead(), backwards);
  parallel_for(threads, a.rows * b.bytes(),
               [&](Index share) { multiply_block(a, b, to, lookahead(), backwards, share, threads); });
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
    const Encoded encoded(block_at(row), b.format(), Side::kLeft);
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
