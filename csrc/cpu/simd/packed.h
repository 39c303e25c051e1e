// Lays a matrix out as panels: a few rows side by side, so that a product reads them in the order they lie in memory.
#pragma once

#include "simd/formats.h"

namespace opinsum {
namespace {

// A tile of the result fills three quarters of the registers: kTileRows rows of one panel.
constexpr int kTileRows = 6, kPanelVectors = kRegisters / 8, kPanel = kPanelVectors * kLanes;

// Element (row, k) goes to [row / panel][k][row % panel]. The last panel is only as many vectors wide as it needs,
// and is padded with zeros. One of the strides of `from` is 1.
inline void pack_panels(View from, float* to, Index panel) {
  const auto width_at = [&](Index first) { return std::min(panel, round_up(from.rows - first, kLanes)); };
  if (from.depth_stride == 1) {
    for (Index row = 0; row < from.rows; row += kLanes) {
      const Index first = row / panel * panel, count = std::min<Index>(kLanes, from.rows - row);
      pack_transposing(from.slice(row, count), to + first * from.depth + row - first, width_at(first));
    }
    return;
  }
  for (Index k = 0; k < from.depth; ++k) {
    for (Index first = 0; first < from.rows; first += panel) {
      const float* source = from.at(first, k);
      float* target = to + first * from.depth + k * width_at(first);
      each_vector(std::min(panel, from.rows - first),
                  [=](Index i, Index n) { store(target + i, load(source + i, n)); });
    }
  }
}

// The right-hand operand of products. Its rows are the result's columns.
class Packed {
 public:
  Packed() = default;

  Packed(View matrix, Format format)
      : format_(format),
        rows_(matrix.rows),
        depth_(lanes_deep(format, matrix.depth, Side::kRight)),
        panels_(round_up(rows_, kLanes) * depth_) {
    // Converted a few panels at a time, while they are in cache.
    const Index step = format == Format::kFloat32 ? rows_ : 4 * kPanel;
    for (Index first = 0; first < rows_; first += step) {
      const Encoded part(matrix.slice(first, std::min(step, rows_ - first)), format, Side::kRight);
      pack_panels(part.view(), panels_.data() + first * depth_, kPanel);
    }
  }

  Format format() const { return format_; }
  Index rows() const { return rows_; }
  Index bytes() const { return rows_ * depth_ * sizeof(float); }
  const float* panel_from(Index row) const { return panels_.data() + row * depth_; }

 private:
  Format format_ = Format::kFloat32;
  Index rows_ = 0, depth_ = 0;
  Buffer panels_;
};

}  // namespace
}  // namespace opinsum
