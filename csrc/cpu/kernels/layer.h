// A whole layer for inference, in any format. The inputs' share of the gates is computed a few steps ahead of the
// recurrence, by the thread that needs it, and never leaves the cache.
#pragma once

#include "kernels/dense.h"
#include "kernels/lstm.h"

namespace opinsum {
namespace {

struct DirectionWeights {
  Dense input;
  CellWeights cell;
};

inline void check_directions(const std::vector<CellParameters>& directions) {
  require(directions.size() == 1 || directions.size() == 2, "a layer has one direction or two");
  const Index input_size = directions[0].weight_ih.size[1], hidden = directions[0].weight_hh.size[1];
  for (const auto& [ih, hh, ch, bias_ih, bias_hh] : directions) {
    const auto is_bias = [=](In bias) { return !bias || bias.has_shape(4 * hidden); };
    require(ih.has_shape(4 * hidden, input_size) && hh.has_shape(4 * hidden, hidden) && is_bias(bias_ih) &&
                is_bias(bias_hh) && (!ch || ch.has_shape(3 * hidden) || ch.has_shape(3 * hidden, hidden)),
            "the shapes of this layer's weights do not agree");
  }
}

// A thread packs the direction that it will most likely run.
inline std::vector<DirectionWeights> pack_directions(const std::vector<CellParameters>& directions, Format format) {
  const Index count = directions.size(), hidden = directions[0].weight_hh.size[1];
  const Index elements = count * 4 * hidden * (directions[0].weight_ih.size[1] + hidden);
  std::vector<DirectionWeights> packed(count);
  parallel_for(2 * count, 8 * elements, [&](Index task) {
    const CellParameters& from = directions[task % count];
    DirectionWeights& to = packed[task % count];
    if (task < count) {
      to.cell = CellWeights(view_of(from.weight_hh), view_of(from.weight_ch), Pass::kForward, format);
    } else {
      to.input = Dense(from.weight_ih, format, from.bias_ih, from.bias_hh);
    }
  });
  return packed;
}

class PackedLayer : public Layer {
 public:
  PackedLayer(const std::vector<CellParameters>& directions, Format format)
      : input_size_(directions[0].weight_ih.size[1]),
        hidden_(directions[0].weight_hh.size[1]),
        weights_(pack_directions(directions, format)) {}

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
    const Index batch = inputs.size[batch_first ? 0 : 1], steps = inputs.size[batch_first ? 1 : 0];
    const Index rows = batch * steps, stride = batch_first ? 1 : batch;
    require(inputs.size[2] == input_size_ && output.has_shape(inputs.size[0], inputs.size[1], directions() * hidden_) &&
                (!lengths || lengths.has_shape(batch)) && fits(h0, batch) && fits(c0, batch) && fits(h, batch) &&
                fits(c, batch),
            "the batch does not fit this layer");
    std::vector<int64_t> starts(batch), sizes(batch);
    for (Index b = 0; b < batch; ++b) {
      starts[b] = batch_first ? b * steps : b;
      sizes[b] = length_of(lengths, b, steps);
    }
    const Recurrence recurrence(ids_of(starts), ids_of(sizes), rows, true, stride);
    run(recurrence, !lengths, {inputs.data, {rows, input_size_, 1}}, h0, c0,
        {output.data, {rows, directions(), hidden_}}, h, c);
  }

 private:
  Index directions() const { return weights_.size(); }
  Index row_work() const { return directions() * 4 * hidden_ * (input_size_ + hidden_); }
  Index rows_ahead() const { return weights_[0].input.rows_at_once(); }
  bool fits(In state, Index count) const { return !state || state.has_shape(directions(), count, hidden_); }

  void run(const Recurrence& recurrence, bool dense, In inputs, In h0, In c0, Out output, Out h, Out c) const {
    if (!dense) recurrence.zero_gaps({output});
    const auto run_group = [&](const Group& group) {
      const Cells cells(group.size, hidden_, rows_ahead());
      group.read(h0, cells.h);
      group.read(c0, cells.c);
      walk(group, inputs, cells, bool(h0), output);
      group.write(cells.h, h);
      group.write(cells.c, c);
    };
    if (!recurrence.should_share_steps(directions(), weights_[0].cell.hh.bytes()))
      return recurrence.each_group(directions(), row_work(), run_group);
    for (Index d = 0; d < directions(); ++d) on_this_thread([&] { run_group(recurrence.whole(d)); });
  }

  void walk(const Group& group, In inputs, const Cells& cells, bool has_state, Out output) const {
    const DirectionWeights& weights = weights_[group.direction];
    const In input_rows{inputs.data, {inputs.size[0], 1, input_size_}};
    std::vector<const float*> ahead;
    for (Index step = 0, end = 0; step < group.steps();) {
      // As many whole steps as fit in the gates' rows.
      for (ahead.clear(); end < group.steps() && Index(ahead.size()) + group.running_at(end) <= rows_ahead(); ++end)
        for (Index i = 0, running = group.running_at(end); i < running; ++i)
          ahead.push_back(inputs.at(group.row(i, end)));
      for (Index later = step; later < end; ++later) {
        group.look_ahead(output, later);
        group.look_ahead(input_rows, later + end - step);
      }
      weights.input.apply(
          ahead.size(), [&](Index row) { return ahead[row]; }, cells.gates.destination());
      for (Index first = 0; step < end; ++step) {
        const Index running = group.running_at(step);
        if (step || has_state) cells.add_state(weights.cell, running, first, step % 2);
        cells.update(weights.cell, running, kNoTape, first, step % 2);
        for (Index i = 0; i < running; ++i) cells.h.get(i, output.at(group.row(i, step), group.direction));
        first += running;
      }
    }
  }

  Index input_size_, hidden_;
  std::vector<DirectionWeights> weights_;
};

std::unique_ptr<Layer> layer(const std::vector<CellParameters>& directions, bool exact, bool quantized) {
  check_directions(directions);
  return std::make_unique<PackedLayer>(directions, format_for(exact, quantized));
}

}  // namespace
}  // namespace opinsum
