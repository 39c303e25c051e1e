// A linear layer for inference, with its own packed copy of the weights.
#pragma once

#include "simd/multiply.h"

namespace opinsum {
namespace {

class Dense {
 public:
  Dense() = default;

  // Either bias may be absent.
  Dense(In weight, Format format, In bias, In second_bias = {}) : inputs_(weight.size[1]), bias_(1, weight.size[0]) {
    weight_ = format == Format::kInt8 ? balanced(view_of(weight)) : Packed(view_of(weight), format);
    bias_.set(0, bias.data);
    if (second_bias) add(bias_[0], second_bias.data, outputs());
  }

  Index inputs() const { return inputs_; }
  Index outputs() const { return weight_.rows(); }

  // The rows that share one reading of the weights. Weights that overflow the core's cache are read less often.
  Index rows_at_once() const { return weight_.bytes() > (512 << 10) ? 2 * kRowBlock : kRowBlock; }

  // input_of(row) is where that row's inputs lie.
  template <class InputOf>
  void apply(Index rows, InputOf input_of, Destination to) const {
    const Matrix encoded(rows_at_once(), lanes_deep(weight_.format(), inputs_)), scratch(1, inputs_);
    for (Index first = 0; first < rows; first += rows_at_once()) {
      const Index count = std::min(rows_at_once(), rows - first);
      for (Index i = 0; i < count; ++i) encode(encoded[i], input_of(first + i), scratch[0]);
      multiply_shared(encoded.view(count), weight_, to.plus(bias_[0]).at(first, 0));
    }
  }

  Matrix apply(const Matrix& inputs) const {
    Matrix result(inputs.rows(), outputs());
    apply(
        inputs.rows(), [&](Index row) { return inputs[row]; }, result.destination());
    return result;
  }

 private:
  // An input of large values learns small weights, and eight bits would leave the other inputs no precision. So each
  // input is multiplied by the mean size of its weights, and they are divided by it.
  Packed balanced(View weight) {
    const Matrix divided(weight.rows, weight.depth);
    balance_ = Matrix(1, weight.depth);
    each_vector(weight.depth, [&](Index k, Index n) {
      Vec mean{};
      for (Index row = 0; row < weight.rows; ++row) mean += magnitude(load(weight.at(row, k), n));
      mean /= float(weight.rows);
      store(balance_[0] + k, mean);
      for (Index row = 0; row < weight.rows; ++row)
        store(divided[row] + k, mean == 0 ? mean : load(weight.at(row, k), n) / mean);
    });
    return {divided.view(weight.rows), Format::kInt8};
  }

  void encode(float* to, const float* row, float* scratch) const {
    if (const float* balance = balance_[0]) {
      each_vector(inputs_, [=](Index i, Index n) { store(scratch + i, load(row + i, n) * load(balance + i, n)); });
      row = scratch;
    }
    encode_row(weight_.format(), to, row, inputs_);
  }

  Index inputs_ = 0;
  Packed weight_;
  Matrix bias_{0, 0}, balance_{0, 0};
};

}  // namespace
}  // namespace opinsum
