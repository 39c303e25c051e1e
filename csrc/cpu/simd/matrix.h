// Views of matrices, and scratch ones.
#pragma once

#include "runtime.h"
#include "simd/functions.h"

namespace opinsum {
namespace {

// An operand of a product. Element (row, k) is at data[row * row_stride + k * depth_stride], and products sum over k.
struct View {
  const float* data;
  Index rows, depth, row_stride, depth_stride = 1;

  const float* at(Index row, Index k = 0) const { return data + row * row_stride + k * depth_stride; }
  View slice(Index first, Index count) const { return {at(first), count, depth, row_stride, depth_stride}; }
  View columns(Index first, Index count) const { return {at(0, first), rows, count, row_stride, depth_stride}; }
  View transposed() const { return {data, depth, rows, depth_stride, row_stride}; }
};

inline View dense_view(const float* data, Index rows, Index depth) { return {data, rows, depth, depth}; }
inline View view_of(In matrix) { return dense_view(matrix.data, matrix.size[0], matrix.size[1]); }
inline View view_of(In batch, Index i) { return dense_view(batch.at(i), batch.size[1], batch.size[2]); }

inline View view_of(Strided batch, Index i = 0) {
  return {batch.data + i * batch.stride[0], batch.size[1], batch.size[2], batch.stride[1], batch.stride[2]};
}

// Up to a vector of rows, each contiguous, become the columns of `to`.
inline void pack_transposing(View from, float* to, Index width) {
  Index k = 0;
  for (; from.rows == kLanes && k + kLanes <= from.depth; k += kLanes) {
    Vec block[kLanes];
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) block[i] = load(from.data + i * from.row_stride + k);
    transpose(block);
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) store(to + (k + i) * width, block[i]);
  }
  for (; k < from.depth; k += kLanes) {
    Vec block[kLanes];
    for (int i = 0; i < kLanes; ++i) block[i] = i < from.rows ? load(from.at(i, k), from.depth - k) : Vec{};
    transpose(block);
    for (int i = 0; i < kLanes && k + i < from.depth; ++i) store(to + (k + i) * width, block[i]);
  }
}

// Where a product goes, and what is added to it on the way.
struct Destination {
  float* data;
  Index stride;
  const float* addend = nullptr;
  Index addend_stride = 0;

  Destination plus(const float* bias) const { return {data, stride, bias, 0}; }
  Destination accumulating() const { return {data, stride, data, stride}; }

  Destination at(Index row, Index column) const {
    return {data + row * stride + column, stride, addend ? addend + row * addend_stride + column : nullptr,
            addend_stride};
  }
};

// Uninitialised rows, each a whole number of vectors long.
class Matrix {
 public:
  Matrix(Index rows, Index width) : rows_(rows), width_(width), stride_(stride_for(width)), buffer_(rows * stride_) {}

  float* operator[](Index row) const { return buffer_.data() + row * stride_; }
  Index rows() const { return rows_; }
  Index width() const { return width_; }
  View view(Index rows) const { return {buffer_.data(), rows, width_, stride_}; }
  Destination destination() const { return {buffer_.data(), stride_}; }
  void clear() const { zero(buffer_.data(), rows_ * stride_); }

  // A null row stands for zeros.
  void set(Index row, const float* from) const { from ? copy((*this)[row], from, width_) : zero((*this)[row], width_); }
  void get(Index row, float* to) const { copy(to, (*this)[row], width_); }

 private:
  // An odd number of vectors, so that the rows of a column do not compete for one set of the cache.
  static Index stride_for(Index width) { return (ceil_div(width, kLanes) | 1) * kLanes; }

  Index rows_, width_, stride_;
  Buffer buffer_;
};

}  // namespace
}  // namespace opinsum
