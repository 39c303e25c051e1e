// A whole layer for inference, in any format. The inputs' share of the gates is computed a few steps ahead of the
// recurrence, by the thread that needs it, and never leaves the cache.
#pragma once

#include "kernels/lstm.h"
#include "kernels/source.h"

namespace opinsum {
namespace {

struct DirectionWeights {
  Packed input;
  Matrix bias{0, 0}, balance{0, 0};
  CellWeights cell;

  void pack_input(const CellParameters& from, Format format) {
    input = format == Format::kInt8 ? balanced(view_of(from.weight_ih)) : Packed(view_of(from.weight_ih), format);
    bias = Matrix(1, input.rows());
    bias.set(0, from.bias_ih.data);
    if (from.bias_hh) add(bias[0], from.bias_hh.data, bias.width());
  }

  void pack_cell(const CellParameters& from, Format format) {
    cell = CellWeights(view_of(from.weight_hh), view_of(from.weight_ch), Pass::kForward, format);
  }

  // `scratch` holds a row.
  void encode_input(float* to, const float* row, Index size, float* scratch) const {
    if (balance.width())
      each_vector(size, [&](Index i, Index n) { store(scratch + i, load(row + i, n) * load(balance[0] + i, n)); });
    encode_row(input.format(), to, balance.width() ? scratch : row, size);
  }

 private:
  // An input of large values learns small weights, and eight bits would leave the other inputs no precision. So each
  // input is multiplied by the mean size of its weights, and they are divided by it.
  Packed balanced(View weight) {
    const Matrix divided(weight.rows, weight.depth);
    balance = Matrix(1, weight.depth);
    each_vector(weight.depth, [&](Index k, Index n) {
      Vec mean{};
      for (Index row = 0; row < weight.rows; ++row) mean += magnitude(load(weight.at(row, k), n));
      mean /= float(weight.rows);
      store(balance[0] + k, mean);
      for (Index row = 0; row < weight.rows; ++row)
        store(divided[row] + k, mean == 0 ? mean : load(weight.at(row, k), n) / mean);
    });
    return {divided.view(weight.rows), Format::kInt8};
  }
};

class PackedLayer : public Layer {
 public:
  PackedLayer(const std::vector<CellParameters>& directions, Format format)
      : format_(format),
        input_size_(directions[0].weight_ih.size[1]),
        hidden_(directions[0].weight_hh.size[1]),
        weights_(directions.size()) {
    const Index count = weights_.size();
    parallel_for(2 * count, 8 * row_work(), [&](Index task) {
      const Index d = task % count;
      task < count ? weights_[d].pack_cell(directions[d], format) : weights_[d].pack_input(directions[d], format);
    });
  }

  void run(In inputs, In h0, In c0, Ids starts, Ids lengths, bool dense, Out output, Out h, Out c) const override {
    const Index rows = inputs.size[0], count = starts.size[0];
    require(inputs.has_shape(rows, input_size_) && output.has_shape(rows, directions(), hidden_),
            "the rows do not have this layer's input size");
    require(lengths.has_shape(count), "each span needs one start and one length");
    require(fits(h0, count) && fits(c0, count),
            "the state needs a row of this layer's hidden size for each direction and span");
    run(Recurrence(starts, lengths, rows, bool(h0)), dense, inputs, h0, c0, output, h, c);
  }

  void run_padded(In inputs, bool batch_first, Ids lengths, In h0, In c0, Out output, Out h, Out c) const override {
    const Index batch = inputs.size[!batch_first], steps = inputs.size[batch_first], rows = batch * steps;
    require(inputs.size[2] == input_size_ && output.has_shape(inputs.size[0], inputs.size[1], directions() * hidden_) &&
                (!lengths || lengths.has_shape(batch)) && fits(h0, batch) && fits(c0, batch) && fits(h, batch) &&
                fits(c, batch),
            "the batch does not fit this layer");
    std::vector<int64_t> starts(batch), sizes(batch);
    for (Index b = 0; b < batch; ++b) starts[b] = batch_first ? b * steps : b, sizes[b] = length_of(lengths, b, steps);
    const Recurrence recurrence({starts.data(), {batch, 1, 1}}, {sizes.data(), {batch, 1, 1}}, rows, true,
                                batch_first ? 1 : batch);
    run(recurrence, !lengths, {inputs.data, {rows, input_size_, 1}}, h0, c0,
        {output.data, {rows, directions(), hidden_}}, h, c);
  }

 private:
  Index directions() const { return weights_.size(); }
  Index row_work() const { return directions() * 4 * hidden_ * (input_size_ + hidden_); }
  // Input weights that overflow the core's cache are read less often.
  Index rows_ahead() const { return weights_[0].input.bytes() > (512 << 10) ? 2 * kGroup : kGroup; }
  bool fits(In state, Index count) const { return !state || state.has_shape(directions(), count, hidden_); }

  void run(const Recurrence& recurrence, bool dense, In inputs, In h0, In c0, Out output, Out h, Out c) const {
    if (!dense) recurrence.zero_gaps({output});
    const auto run_group = [&](const Group& group) {
      const Cells cells(group.size, hidden_, rows_ahead());
      group.read(h0, cells.h), group.read(c0, cells.c);
      walk(group, inputs, cells, bool(h0), output);
      group.write(cells.h, h), group.write(cells.c, c);
    };
    if (!recurrence.should_share_steps(directions(), weights_[0].cell.hh.bytes()))
      return recurrence.each_group(directions(), row_work(), run_group);
    for (Index d = 0; d < directions(); ++d) on_this_thread([&] { run_group(recurrence.whole(d)); });
  }

  void walk(const Group& group, In inputs, const Cells& cells, bool has_state, Out output) const {
    const DirectionWeights& weights = weights_[group.direction];
    const Matrix encoded(rows_ahead(), lanes_deep(format_, input_size_)), scratch(1, input_size_);
    for (Index step = 0, end = 0; step < group.steps();) {
      Index rows = 0;
      for (Index running; (running = group.running_at(end)) && rows + running <= rows_ahead(); ++end)
        for (Index i = 0; i < running; ++i)
          weights.encode_input(encoded[rows++], inputs.at(group.row(i, end)), input_size_, scratch[0]);
      for (Index later = step; later < end; ++later)
        group.look_ahead(output, later),
            group.look_ahead(In{inputs.data, {inputs.size[0], 1, input_size_}}, later + end - step);
      multiply_shared(encoded.view(rows), weights.input, cells.gates.destination().plus(weights.bias[0]));
      for (Index first = 0; step < end; ++step) {
        const Index running = group.running_at(step);
        if (step || has_state) cells.add_state(weights.cell, running, first, step % 2);
        cells.update(weights.cell, running, kNoTape, first, step % 2);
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
  return std::make_unique<PackedLayer>(directions, format_for(exact, quantized));
}

}  // namespace
}  // namespace opinsum
