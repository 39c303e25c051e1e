// Beam top-k. A row of logits is read from memory once, and then normalised and scanned in cache.
#pragma once

#include "kernels/best.h"

namespace opinsum {
namespace {

void topk(In logits, In beam_scores, Index k, Out scores, OutIds beams, OutIds tokens) {
  const Index batch = logits.size[0], width = logits.size[1], words = logits.size[2];
  std::vector<Best> bests(batch, Best(k));
  const auto offer_row = [&](Index row, Best& best) {
    const float *x = logits.at(0, row), beam_score = beam_scores[row];
    const Softmax softmax = Softmax::of(x, words);
    if (softmax.total == 0) return;
    const float peak = softmax.peak, log_total = std::log(softmax.total);
    const auto score = [=](auto logit) { return logit - peak - log_total + beam_score; };
    if (score(peak) < best.floor()) return;
    const auto passing = [&](Index i, Index n) { return not_below(score(load(x + i, n)), splat(best.floor())); };
    const auto offer = [&](Index word) { best.offer({score(x[word]), row % width * words + word}); };
    scan(words, passing, offer);
  };
  const auto source_of = [=](Index row) { return row / width; };
  offer_rows(batch * width, words, k, bests, source_of, offer_row);

  for (Index b = 0, i = 0; b < batch; ++b) {
    for (const Candidate& candidate : bests[b].ranked()) {
      scores[i] = candidate.score;
      beams[i] = candidate.index / words;
      tokens[i++] = candidate.index % words;
    }
  }
}

}  // namespace
}  // namespace opinsum
