// The peephole LSTM over whole sequences. A task takes one direction of a group of sequences from start to end, so
// threads never wait for each other between steps, and the weights stay in the core's cache.
#pragma once

#include <vector>

#include "kernels/cell.h"

namespace opinsum {
namespace {

inline Ids ids_of(const std::vector<int64_t>& values) { return {values.data(), {Index(values.size()), 1, 1}, true}; }

// Rows `stride` apart. Direction 1 reads them from the last to the first.
struct Sequence {
  Index id, start, length, stride;

  Index row(Index direction, Index step) const { return start + (direction ? length - 1 - step : step) * stride; }
};

// Sequences of one direction that advance together, longest first.
struct Group {
  const Sequence* sequences;
  Index size, direction;

  Index steps() const { return sequences[0].length; }
  Index row(Index member, Index step) const { return sequences[member].row(direction, step); }

  Index running_at(Index step) const {
    return std::partition_point(sequences, sequences + size, [=](Sequence s) { return s.length > step; }) - sequences;
  }

  // States are [D,R,H]. An absent one is read as zeros, and not written.
  void read(In state, const Matrix& to) const {
    for (Index i = 0; i < size; ++i) to.set(i, state ? state.at(direction, sequences[i].id) : nullptr);
  }

  void write(const Matrix& from, Out state) const {
    for (Index i = 0; state.size[1] && i < size; ++i) from.get(i, state.at(direction, sequences[i].id));
  }

  // Queues the rows that a step will touch, of an array [N,D,width]. The step need not exist.
  template <class T>
  void look_ahead(Array<T> by_row, Index step) const {
    for (Index i = 0, running = step < 0 ? 0 : running_at(step); by_row.size[0] && i < running; ++i)
      lookahead().add(by_row.at(row(i, step), by_row.size[1] > 1 ? direction : 0), by_row.size[2]);
  }
};

class Recurrence {
 public:
  // Empty sequences matter only if they carry a state.
  Recurrence(Ids starts, Ids lengths, Index rows, bool has_state, Index stride = 1) : rows_(rows) {
    for (Index id = 0; id < starts.size[0]; ++id) {
      const Index start = std::clamp<Index>(starts[id], 0, rows),
                  length = std::clamp<Index>(lengths[id], 0, ceil_div(rows - start, stride));
      if (length || has_state) sequences_.push_back({id, start, length, stride});
    }
    std::sort(sequences_.begin(), sequences_.end(), [](Sequence a, Sequence b) { return a.length > b.length; });
  }

  // Zeroes the rows that lie in no sequence.
  void zero_gaps(std::initializer_list<Out> outputs) const {
    std::vector<char> covered(rows_);
    for (const Sequence& sequence : sequences_)
      for (Index step = 0; step < sequence.length; ++step) covered[sequence.row(0, step)] = true;
    const Split parts(rows_, thread_count());
    const Index gaps = std::count(covered.begin(), covered.end(), false);
    for (const Out& output : outputs) {
      const Index width = output.size[0] ? output.size[1] * output.size[2] : 0;
      parallel_for(parts.parts(), 16 * gaps * width, [&](Index part) {
        for (Index row = parts.first(part), end = parts.first(part + 1); row < end; ++row)
          if (!covered[row]) zero(output.data + row * width, width);
      });
    }
  }

  // Calls run(group) for each direction of each group of at most `largest`. `row_work` is a row's multiply-adds.
  template <class Run>
  void each_group(Index directions, Index row_work, Run run, Index largest = kGroup) const {
    const Index count = sequences_.size();
    const Split groups(count, round_up(ceil_div(count, largest), ceil_div(thread_count(), directions)));
    parallel_for(groups.parts() * directions, 4 * rows_ * row_work, [&](Index task) {
      const Index part = task / directions;
      run(Group{&sequences_[groups.first(part)], groups.size(part), task % directions});
    });
  }

  // A few sequences cannot keep every thread busy, and wait for their weights rather than for arithmetic. Where those
  // are large, it pays to take one direction at a time and share each step's products among the threads.
  bool should_share_steps(Index directions, Index weight_bytes) const {
    constexpr Index kCostOfMeeting = 256 << 10;  // as the bytes that a core reads meanwhile
    return !sequences_.empty() && sequences_.size() <= kTileRows &&
           directions * (weight_bytes / thread_count() + kCostOfMeeting) < weight_bytes;
  }

  Group whole(Index direction) const { return {sequences_.data(), Index(sequences_.size()), direction}; }

  // Packs the weights, and calls run(group, those of its direction) for each group.
  template <class Run>
  void pack_and_run(In weight_hh, In weight_ch, Pass pass, bool exact, Run run) const {
    const Index directions = weight_hh.size[0], row_work = directions * weight_hh.size[1] * weight_hh.size[2];
    std::vector<CellWeights> weights(directions);
    parallel_for(directions, 16 * row_work, [&](Index d) {
      weights[d] = CellWeights(view_of(weight_hh, d), view_of(weight_ch, d), pass, format_for(exact));
    });
    each_group(directions, row_work, [&](const Group& group) { run(group, weights[group.direction]); });
  }

 private:
  Index rows_;
  std::vector<Sequence> sequences_;
};

void lstm_forward(In gates, In weight_hh, In weight_ch, In h0, In c0, Ids starts, Ids lengths, bool dense, bool exact,
                  bool keep_tape, Out output, Out h, Out c, Out tape) {
  const Recurrence recurrence(starts, lengths, gates.size[0], bool(h0));
  if (!dense) recurrence.zero_gaps({output, tape});
  const auto walk = [&](const Group& group, const CellWeights& weights) {
    const Cells cells(group.size, weight_hh.size[2]);
    const Index direction = group.direction;
    group.read(h0, cells.h);
    group.read(c0, cells.c);
    for (Index step = 0; step < group.steps(); ++step) {
      const Index running = group.running_at(step);
      for (Index i = 0; i < running; ++i) cells.gates.set(i, gates.at(group.row(i, step), direction));
      group.look_ahead(tape, step);
      group.look_ahead(output, step);
      group.look_ahead(gates, step + 1);
      const auto tape_of = [&](Index i) { return keep_tape ? tape.at(group.row(i, step), direction) : nullptr; };
      cells.step(weights, running, tape_of, step % 2);
      for (Index i = 0; i < running; ++i) cells.h.get(i, output.at(group.row(i, step), direction));
    }
    group.write(cells.h, h);
    group.write(cells.c, c);
  };
  recurrence.pack_and_run(weight_hh, weight_ch, Pass::kForward, exact, walk);
}

void lstm_backward(In d_output, In d_h, In d_c, In tape, In weight_hh, In weight_ch, Ids starts, Ids lengths,
                   bool dense, bool exact, Out d_gates, Out d_h0, Out d_c0) {
  const Index hidden = weight_hh.size[2];
  const Recurrence recurrence(starts, lengths, tape.size[0], bool(d_h));
  if (!dense) recurrence.zero_gaps({d_gates});
  const auto walk = [&](const Group& group, const CellWeights& weights) {
    const CellsBackward cells(group.size, hidden);
    const Index direction = group.direction;
    group.read(d_h, cells.d_h);
    group.read(d_c, cells.d_c);
    for (Index step = group.steps() - 1; step >= 0; --step) {
      const Index running = group.running_at(step);
      for (Index i = 0; i < running; ++i) add(cells.d_h[i], d_output.at(group.row(i, step), direction), hidden);
      group.look_ahead(d_gates, step);
      group.look_ahead(d_output, step - 1);
      group.look_ahead(tape, step - 1);
      cells.step(weights, running, [&](Index i) { return tape.at(group.row(i, step), direction); });
      for (Index i = 0; i < running; ++i) cells.d_gates.get(i, d_gates.at(group.row(i, step), direction));
    }
    group.write(cells.d_h, d_h0);
    group.write(cells.d_c, d_c0);
  };
  recurrence.pack_and_run(weight_hh, weight_ch, Pass::kBackward, exact, walk);
}

}  // namespace
}  // namespace opinsum
