// Adagrad on the rows of an embedding that a batch used: a word's gradients are summed, and its row is touched once.
#pragma once

#include <vector>

#include "simd/matrix.h"

namespace opinsum {
namespace {

void adagrad_rows(Out parameter, Out squares, Ids ids, In grads, float rate, float epsilon, Index pad) {
  const Index width = parameter.size[1], count = ids.size[0];
  const Split shares(parameter.size[0], thread_count());
  parallel_for(shares.parts(), 64 * count * width, [&](Index share) {
    // Threads take words by turns, since the frequent ones have the low ids.
    std::vector<std::pair<Index, Index>> uses;
    for (Index i = 0; i < count; ++i)
      if (ids[i] != pad && ids[i] >= 0 && ids[i] < parameter.size[0] && ids[i] % shares.parts() == share)
        uses.emplace_back(ids[i], i);
    std::sort(uses.begin(), uses.end());

    const Matrix sum(1, width);
    for (auto use = uses.begin(); use != uses.end();) {
      const Index word = use->first;
      sum.clear();
      for (; use != uses.end() && use->first == word; ++use) add(sum[0], grads.at(use->second), width);
      const auto next = use != uses.end() ? *use : uses.back();
      each_vector(width, [&](Index i, Index n) {
        __builtin_prefetch(parameter.at(next.first, i));
        __builtin_prefetch(squares.at(next.first, i));
        __builtin_prefetch(grads.at(next.second, i));
        const Vec grad = load(sum[0] + i), square = load(squares.at(word, i), n) + grad * grad;
        store(squares.at(word, i), square, n);
        store(parameter.at(word, i), load(parameter.at(word, i), n) - rate * grad / (sqrt(square) + epsilon), n);
      });
    }
  });
}

}  // namespace
}  // namespace opinsum
