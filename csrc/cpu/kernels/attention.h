// Additive attention: score, softmax and context for each stretch of a source, and then a merge of the stretches.
#pragma once

#include <vector>

#include "kernels/source.h"

namespace opinsum {
namespace {

void attention_forward(In query, In keys, In values, In score_weight, Ids lengths, In bias, Out context, Out weights) {
  const Index batch = query.size[0], queries = query.size[1], size = keys.size[1], width = values.size[2];
  const Stretches stretches(batch, size, lengths);
  const Index parts = stretches.per_source();
  const Matrix partial(parts > 1 ? stretches.count() * queries : 0, width);
  std::vector<Softmax> softmaxes(stretches.count() * queries);

  parallel_for(stretches.count(), batch * size * (queries + 8) * (4 * keys.size[2] + width), [&](Index i) {
    const auto [b, first, positions, length] = stretches[i];
    const Source source(view_of(keys, b).slice(first, length), view_of(values, b).slice(first, length),
                        score_weight.data, Format::kFloat32);
    source.attend(view_of(query, b), bias ? bias.at(b, first) : nullptr, {weights.at(b) + first, size}, positions,
                  parts > 1 ? partial.destination().at(i * queries, 0) : Destination{context.at(b), width},
                  softmaxes.data() + i * queries);
  });
  if (parts == 1) return;

  const Split rows(batch * queries, thread_count());
  parallel_for(rows.parts(), 8 * batch * queries * size, [&](Index part) {
    for (Index row = rows.first(part); row < rows.first(part + 1); ++row) {
      const Index b = row / queries, q = row % queries;
      Softmax whole;
      for (Index i = b * parts; i < (b + 1) * parts; ++i) whole.merge(softmaxes[i * queries + q]);
      zero(context.at(b, q), width);
      for (Index i = b * parts; i < (b + 1) * parts; ++i) {
        const float share = whole.share(softmaxes[i * queries + q]);
        scale(weights.at(b, q) + stretches[i].first, share, stretches[i].length);
        add(context.at(b, q), partial[i * queries + q], width, share);
      }
    }
  });
}

}  // namespace
}  // namespace opinsum
