// The output layer with its loss. Rows without a target are left out of every product, and `logits` holds only the
// others, in order. The softmax's statistics and its gradient are made a block at a time, while that is in cache.
#pragma once

#include <vector>

#include "simd/multiply.h"

namespace opinsum {
namespace {

constexpr Index kForwardWords = 512, kBackwardWords = 192, kBackwardRows = 96;

// The rows that have a target, and their features side by side.
struct CountedRows {
  std::vector<Index> rows;
  Matrix features;

  CountedRows(In all_features, Ids targets, Index words) : features(targets.size[0], all_features.size[1]) {
    for (Index row = 0; row < targets.size[0]; ++row) {
      if (targets[row] < 0 || targets[row] >= words) continue;
      features.set(size(), all_features.at(row));
      rows.push_back(row);
    }
  }

  Index size() const { return rows.size(); }
  View view() const { return features.view(size()); }
};

void loss_forward(In features, In weight, In bias, Ids targets, bool exact, Out log_probs, Out normalisers,
                  Out logits) {
  const Index words = weight.size[0];
  const CountedRows counted(features, targets, words);
  const Split blocks = Split::at_most(words, kForwardWords, kPanel);
  const Index count = counted.size();
  std::vector<Softmax> parts(blocks.parts() * count);

  parallel_for(blocks.parts(), count * words * weight.size[1], [&](Index block) {
    const Index first = blocks.first(block), size = blocks.size(block);
    const Packed packed(view_of(weight).slice(first, size), format_for(exact));
    for (Index row = 0; row < count; row += kRowBlock) {
      const Index end = std::min(count, row + kRowBlock);
      multiply(counted.view().slice(row, end - row), packed,
               Destination{logits.data, words}.plus(bias.data).at(row, first));
      for (Index i = row; i < end; ++i) parts[block * count + i] = Softmax::of(logits.at(i, first), size);
    }
  });

  zero(log_probs.data, targets.size[0]);
  zero(normalisers.data, targets.size[0]);
  const Split shares(count, thread_count());
  parallel_for(shares.parts(), 256 * parts.size(), [&](Index share) {
    for (Index i = shares.first(share); i < shares.first(share + 1); ++i) {
      Softmax whole;
      for (Index block = 0; block < blocks.parts(); ++block) whole.merge(parts[block * count + i]);
      const Index row = counted.rows[i];
      log_probs[row] = (*logits.at(i, targets[row]) - whole.peak) - std::log(whole.total);
      normalisers[row] = whole.peak + std::log(whole.total);
    }
  });
}

void loss_backward(In d_log_probs, In features, In weight, Ids targets, In normalisers, In logits, bool exact,
                   Out d_features, Out d_weight, Out d_bias) {
  const Index words = weight.size[0], width = weight.size[1];
  const Format format = format_for(exact);
  const CountedRows counted(features, targets, words);
  const Index count = counted.size();
  zero(d_features.data, targets.size[0] * width);
  zero(d_bias.data, words);
  if (count == 0) return zero(d_weight.data, words * width);

  const Split row_blocks = Split::at_most(count, kBackwardRows, kTileRows);
  std::vector<Packed> packed_features(row_blocks.parts());
  parallel_for(row_blocks.parts(), 16 * count * width, [&](Index block) {
    packed_features[block] = {counted.view().slice(row_blocks.first(block), row_blocks.size(block)).transposed(),
                              format};
  });

  // Row i's gradient for `size` words from `first` on, which is also added to the bias's.
  const auto logit_gradients = [&](float* to, Index i, Index first, Index size) {
    const Index row = counted.rows[i], target = targets[row] - first;
    const float *from = logits.at(i, first), d = d_log_probs[row], normaliser = normalisers[row];
    each_vector(size, [=](Index v, Index n) { store(to + v, -d * exp(load(from + v, n) - normaliser)); });
    if (target >= 0 && target < size) to[target] += d;
    add(d_bias.data + first, to, size);
  };

  // Each thread owns a share of the vocabulary, and sums its own part of d_features.
  const Split shares(words, thread_count(), kRowBlock);
  const Matrix feature_parts(shares.parts() * count, width);
  parallel_for(shares.parts(), count * words * width, [&](Index share) {
    const Index start = shares.first(share), end = shares.first(share + 1);
    const Matrix d_logits(row_blocks.largest(), kBackwardWords);
    for (Index first = start; first < end; first += kBackwardWords) {
      const Index size = std::min(kBackwardWords, end - first);
      const Packed packed_weight(view_of(weight).slice(first, size).transposed(), format);
      for (Index block = 0; block < row_blocks.parts(); ++block) {
        const Index row = row_blocks.first(block), rows = row_blocks.size(block);
        for (Index i = 0; i < rows; ++i) logit_gradients(d_logits[i], row + i, first, size);

        const Index next = (block + 1) % row_blocks.parts(), next_first = next ? first : first + size;
        lookahead().add(view_of(logits)
                            .slice(row_blocks.first(next), row_blocks.size(next))
                            .columns(next_first, std::min(kBackwardWords, end - next_first)));
        const View gradients = d_logits.view(rows).columns(0, size);
        const Destination by_row = feature_parts.destination().at(share * count + row, 0);
        const Destination by_word{d_weight.at(first), width};
        multiply(gradients, packed_weight, first > start ? by_row.accumulating() : by_row);
        multiply(gradients.transposed(), packed_features[block], block ? by_word.accumulating() : by_word);
      }
    }
  });

  for (Index i = 0; i < count; ++i)
    for (Index share = 0; share < shares.parts(); ++share)
      add(d_features.at(counted.rows[i]), feature_parts[share * count + i], width);
}

}  // namespace
}  // namespace opinsum
