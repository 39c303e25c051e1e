// The teacher-forced decoder. A task takes a group of sources through all their words: attention, then the cell.
#pragma once

#include <vector>

#include "kernels/attention_backward.h"
#include "kernels/cell.h"
#include "kernels/source.h"

namespace opinsum {
namespace {

// Every step reads each source of its group again, so groups are small enough for them to stay in the shared cache.
constexpr Index kDecoderGroup = 18;

struct DecoderWeights {
  Packed query, context;
  CellWeights cell;

  DecoderWeights(In weight_query, View weight_context, In weight_hh, In weight_ch, Pass pass, Format format) {
    parallel_for(2, 16 * weight_context.rows * weight_context.depth, [&](Index half) {
      if (half) {
        cell = CellWeights(view_of(weight_hh), view_of(weight_ch), pass, format);
      } else {
        query = pack_for(pass, view_of(weight_query), format);
        context = pack_for(pass, weight_context, format);
      }
    });
  }
};

// One step of every row of a [B,T,width] array, from row `first` on.
inline Destination step_of(Out array, Index first, Index step) {
  return {array.at(first, step), array.size[1] * array.size[2]};
}

void decoder_forward(In word_gates, In keys, In values, Ids lengths, In weight_query, In score_weight,
                     In weight_context, In weight_hh, In weight_ch, bool exact, Out states, Out weights, Out queries,
                     Out contexts, Out tape) {
  const Index batch = word_gates.size[0], steps = word_gates.size[1], hidden = weight_hh.size[1];
  const Index size = keys.size[1], width = values.size[2];
  const Format format = format_for(exact);
  const DecoderWeights packed(weight_query, view_of(weight_context), weight_hh, weight_ch, Pass::kForward, format);
  const Split groups = Split::for_threads(batch, kDecoderGroup);

  parallel_for(groups.parts(), batch * steps * (16 * hidden + size) * width, [&](Index group) {
    const Index first = groups.first(group), rows = groups.size(group);
    std::vector<Source> sources;
    for (Index i = 0; i < rows; ++i)
      sources.push_back(whole_source(keys, values, lengths, first + i, score_weight, format));
    const Cells cells(rows, hidden);
    cells.h.clear();
    cells.c.clear();
    for (Index t = 0; t < steps; ++t) {
      multiply(cells.h.view(rows), packed.query, step_of(queries, first, t));
      for (Index i = 0, b = first; i < rows; ++i, ++b) {
        sources[i].attend(dense_view(queries.at(b, t), 1, keys.size[2]), nullptr, step_of(weights, b, t), size,
                          step_of(contexts, b, t));
        cells.gates.set(i, word_gates.at(b, t));
      }
      for (Index b = first; b < first + rows; ++b) lookahead().add(tape.at(b, t), tape.size[2]);
      multiply({contexts.at(first, t), rows, width, steps * width}, packed.context,
               cells.gates.destination().accumulating());
      cells.step(packed.cell, rows, [&](Index i) { return tape.at(first + i, t); });
      for (Index i = 0; i < rows; ++i) cells.h.get(i, states.at(first + i, t));
    }
  });
}

void decoder_backward(In d_states, In d_weights, In keys, In values, Ids lengths, In weight_query, In score_weight,
                      In weight_context, In weight_hh, In weight_ch, In weights, In queries, In /* contexts */, In tape,
                      bool exact, Out d_gates, Out d_scores) {
  const Index batch = d_states.size[0], steps = d_states.size[1], hidden = weight_hh.size[1];
  const Index size = keys.size[1], width = values.size[2];
  const Format format = format_for(exact);
  const DecoderWeights packed(weight_query, view_of(weight_context), weight_hh, weight_ch, Pass::kBackward, format);
  const Split groups = Split::for_threads(batch, kDecoderGroup);

  parallel_for(groups.parts(), batch * steps * (16 * hidden + size) * width, [&](Index group) {
    const Index first = groups.first(group), rows = groups.size(group);
    std::vector<Packed> own_values;
    for (Index b = first; b < first + rows; ++b)
      own_values.emplace_back(view_of(values, b).slice(0, length_of(lengths, b, size)), format);
    const CellsBackward cells(rows, hidden);
    const Matrix d_contexts(rows, width), d_queries(rows, keys.size[2]);
    cells.d_h.clear();
    cells.d_c.clear();

    const auto through_attention = [&](Index i, Index b, Index t) {
      const Index length = own_values[i].rows();
      const float* direct = d_weights ? d_weights.at(b, t) : nullptr;
      float* d = d_scores.at(b, t);
      multiply(dense_view(d_contexts[i], 1, width), own_values[i], {d, size});
      through_softmax(d, direct, weights.at(b, t),
                      mean_gradient(d, weights.at(b, t), length, direct, weights.at(b, t), length), length, size);
      each_vector(keys.size[2], [&](Index a, Index n) {
        store(d_queries[i] + a, through_tanh(d, queries.at(b, t), keys.at(b), view_of(keys, b).slice(0, length),
                                             score_weight.data, a, n, [](Index, Vec) {}));
      });
    };

    for (Index t = steps - 1; t >= 0; --t) {
      for (Index i = 0; i < rows; ++i) {
        add(cells.d_h[i], d_states.at(first + i, t), hidden);
        if (t) lookahead().add(tape.at(first + i, t - 1), tape.size[2]);
      }
      cells.step(packed.cell, rows, [&](Index i) { return tape.at(first + i, t); });
      multiply(cells.d_gates.view(rows), packed.context, d_contexts.destination());
      for (Index i = 0; i < rows; ++i) {
        cells.d_gates.get(i, d_gates.at(first + i, t));
        through_attention(i, first + i, t);
      }
      multiply(d_queries.view(rows), packed.query, cells.d_h.destination().accumulating());
    }
  });
}

}  // namespace
}  // namespace opinsum
