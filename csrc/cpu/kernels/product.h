// Large matrix products, cut into blocks whose packed operand stays in a core's second-level cache.
#pragma once

#include "simd/multiply.h"

namespace opinsum {
namespace {

constexpr Index kProductRows = 1024, kProductColumns = 320, kProductDepth = 384;

// Blocks of the result, cut further along their longer side until the threads have equal shares.
struct ProductBlocks {
  Split rows, columns;

  ProductBlocks(Index batch, Index m, Index n)
      : rows(Split::at_most(m, kProductRows, kRowBlock)), columns(Split::at_most(n, kProductColumns, kLanes)) {
    const Index threads = thread_count();
    while (batch * count() % threads && batch * count() < 8 * threads) {
      if (std::max(rows.largest(), columns.largest()) <= 64) break;
      if (rows.largest() > columns.largest()) {
        rows = Split(m, rows.parts() + 1, kTileRows);
      } else {
        columns = Split(n, columns.parts() + 1, kLanes);
      }
    }
  }

  Index count() const { return rows.parts() * columns.parts(); }
};

// For operands of any depth. Where the depth is cut depends on nothing else, which keeps rows independent.
inline void multiply_deep(View a, View b, Format format, Destination to) {
  const Split depths = Split::at_most(std::max<Index>(a.depth, 1), kProductDepth, 2);
  for (Index part = 0; part < depths.parts(); ++part) {
    const Index first = depths.first(part), depth = std::min(a.depth, depths.size(part));
    multiply(a.columns(first, depth), Packed(b.columns(first, depth), format), part ? to.accumulating() : to);
  }
}

void product(Strided a, Strided b, In bias, bool exact, Out result) {
  const Index batch = a.size[0], m = a.size[1], n = b.size[1];
  const ProductBlocks blocks(batch, m, n);
  parallel_for(batch * blocks.count(), batch * m * n * a.size[2], [&](Index task) {
    const Index matrix = task / blocks.count(), block = task % blocks.count();
    const Index i = block / blocks.columns.parts(), j = block % blocks.columns.parts();
    const Index row = blocks.rows.first(i), column = blocks.columns.first(j);
    multiply_deep(view_of(a, matrix).slice(row, blocks.rows.size(i)),
                  view_of(b, matrix).slice(column, blocks.columns.size(j)), format_for(exact),
                  Destination{result.data + matrix * m * n, n}.plus(bias.data).at(row, column));
  });
}

}  // namespace
}  // namespace opinsum
