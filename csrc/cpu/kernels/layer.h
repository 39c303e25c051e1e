// A whole layer for inference, in any format. The inputs' share of the gates is computed a few steps ahead of the
// recurrence, by the thread that needs it, and never leaves the cache.
#pragma once

#include "kernels/lstm.h"

namespace opinsum {
namespace {

struct DirectionWeights {
  Packed input;
  Matrix bias{0, 0};
  CellWeights cell;

  DirectionWeights() = default;

  DirectionWeights(const CellParameters& from, Format format)
      : input(view_of(from.weight_ih), format),
        bias(1, input.rows()),
        cell(view_of(from.weight_hh), view_of(from.weight_ch), Pass::kForward, format) {
    bias.set(0, from.bias_ih.data);
    if (from.bias_hh) add(bias[0], from.bias_hh.data, bias.width());
  }
};

class PackedLayer : public Layer {
 public:
  PackedLayer(const std::vector<CellParameters>& directions, Format format)
      : format_(format),
        input_size_(directions[0].weight_ih.size[1]),
        hidden_(directions[0].weight_hh.size[1]),
        weights_(directions.size()) {
    parallel_for(weights_.size(), 16 * row_work(),
                 [&](Index d) { weights_[d] = DirectionWeights(directions[d], format); });
  }

  void run(In inputs, In h0, In c0, Ids starts, Ids lengths, bool dense, Out output, Out h, Out c) const override {
    const Index directions = weights_.size(), rows = inputs.size[0];
    require(inputs.has_shape(rows, input_size_) && output.has_shape(rows, directions, hidden_),
            "the rows do not have this layer's input size");
    const Index count = starts.size[0];
    require(lengths.has_shape(count), "each span needs one start and one length");
    require(!h0 || (h0.has_shape(directions, count, hidden_) && c0.has_shape(directions, count, hidden_)),
            "the state needs a row of this layer's hidden size for each direction and span");
    const Recurrence recurrence(starts, lengths, rows, bool(h0));
    if (!dense) recurrence.zero_gaps({output});
    recurrence.each_group(directions, row_work(), [&](const Group& group) {
      const Cells cells(group.size, hidden_, kGroup);
      group.read(h0, cells.h), group.read(c0, cells.c);
      walk(group, inputs, cells, output);
      group.write(cells.h, h), group.write(cells.c, c);
    });
  }

 private:
  Index row_work() const { return weights_.size() * 4 * hidden_ * (input_size_ + hidden_); }

  void walk(const Group& group, In inputs, const Cells& cells, Out output) const {
    const DirectionWeights& weights = weights_[group.direction];
    const Matrix encoded(kGroup, lanes_deep(format_, input_size_));
    for (Index step = 0, end = 0; step < group.steps();) {
      Index rows = 0;
      for (Index running; (running = group.running_at(end)) && rows + running <= kGroup; ++end)
        for (Index i = 0; i < running; ++i)
          encode_row(format_, encoded[rows++], inputs.at(group.row(i, end)), input_size_);
      for (Index later = step; later < end; ++later)
        group.look_ahead(output, later),
            group.look_ahead(In{inputs.data, {inputs.size[0], 1, input_size_}}, later + end - step);
      multiply_block(encoded.view(rows), weights.input, cells.gates.destination().plus(weights.bias[0]), lookahead());
      for (Index first = 0; step < end; ++step) {
        const Index running = group.running_at(step);
        cells.step(weights.cell, running, kNoTape, first, step % 2);
        for (Index i = 0; i < running; ++i) cells.h.get(i, output.at(group.row(i, step), group.direction));
        first += running;
      }
    }
  }

  Format format_;
  Index input_size_, hidden_;
  std::vector<DirectionWeights> weights_;
};

std::unique_ptr<Layer> layer(const std::vector<CellParameters>& directions, bool exact, bool quantized) {
  require(directions.size() == 1 || directions.size() == 2, "a layer has one direction or two");
  const Index input_size = directions[0].weight_ih.size[1], hidden = directions[0].weight_hh.size[1];
  for (const auto& [ih, hh, ch, bias_ih, bias_hh] : directions) {
    const auto is_bias = [=](In bias) { return !bias || bias.has_shape(4 * hidden); };
    require(ih.has_shape(4 * hidden, input_size) && hh.has_shape(4 * hidden, hidden) && is_bias(bias_ih) &&
                is_bias(bias_hh) && (!ch || ch.has_shape(3 * hidden) || ch.has_shape(3 * hidden, hidden)),
            "the shapes of this layer's weights do not agree");
  }
  return std::make_unique<PackedLayer>(directions, quantized ? Format::kInt8 : format_for(exact));
}

}  // namespace
}  // namespace opinsum
