// The decoder's half of a beam-search step: reorder by parent, advance by a word and attend, in one call.
#pragma once

#include "kernels/decoder.h"
#include "kernels/endings.h"

namespace opinsum {
namespace {

class PackedBeamDecoder : public BeamDecoder {
 public:
  PackedBeamDecoder(In embedding, Packed word_weight, In gate_bias, DecoderWeights weights, std::vector<Source> sources,
                    Endings endings)
      : embedding_(embedding),
        gate_bias_(gate_bias),
        word_weight_(std::move(word_weight)),
        weights_(std::move(weights)),
        sources_(std::move(sources)),
        endings_(endings) {}

  // The state of a beam that has ended is zero.
  void advance(In h, In c, In context, Ids tokens, Ids parents, Out next_h, Out next_c, Out next_context,
               Out attention) const override {
    std::vector<Index> live;
    for (Index row = 0; row < tokens.size[0] * tokens.size[1]; ++row) {
      if (!endings_.has_ended(tokens, row)) {
        live.push_back(row);
        continue;
      }
      for (const Out& part : {next_h, next_c, next_context, attention}) zero(part.at(0, row), part.size[2]);
    }
    const Split groups = Split::for_threads(live.size(), kGroup);
    parallel_for(groups.parts(), 16 * live.size() * h.size[2] * context.size[2], [&](Index group) {
      const Index *rows = live.data() + groups.first(group), count = groups.size(group);
      const Cells cells = feed(rows, count, h, c, context, tokens, parents);
      for (Index i = 0; i < count; ++i) cells.h.get(i, next_h.at(0, rows[i])), cells.c.get(i, next_c.at(0, rows[i]));
      attend(rows, cells.h.view(count), next_context, attention);
    });
  }

 private:
  Cells feed(const Index* rows, Index count, In h, In c, In context, Ids tokens, Ids parents) const {
    Cells cells(count, h.size[2]);
    const Matrix words(count, embedding_.size[1]), contexts(count, context.size[2]);
    for (Index i = 0; i < count; ++i) {
      const Index b = rows[i] / tokens.size[1], parent = std::clamp<Index>(parents[rows[i]], 0, h.size[1] - 1);
      words.set(i, embedding_.at(std::clamp<Index>(last_token(tokens, rows[i]), 0, embedding_.size[0] - 1)));
      contexts.set(i, context.at(b, parent));
      cells.h.set(i, h.at(b, parent));
      cells.c.set(i, c.at(b, parent));
      cells.gates.set(i, gate_bias_.at(b));
    }
    multiply(words.view(count), word_weight_, cells.gates.destination().accumulating());
    multiply(contexts.view(count), weights_.context, cells.gates.destination().accumulating());
    cells.step(weights_.cell, count, kNoTape);
    return cells;
  }

  void attend(const Index* rows, View h, Out context, Out attention) const {
    const Index count = h.rows, beams = context.size[1];
    const Matrix queries(count, weights_.query.rows());
    const Matrix contexts(count, context.size[2]), weights(count, attention.size[2]);
    multiply(h, weights_.query, queries.destination());
    for (Index first = 0, end; first < count; first = end) {
      const Index b = rows[first] / beams;
      end = std::lower_bound(rows + first, rows + count, (b + 1) * beams) - rows;
      sources_[b].attend(queries.view(end).slice(first, end - first), nullptr, weights.destination().at(first, 0),
                         weights.width(), contexts.destination().at(first, 0));
    }
    for (Index i = 0; i < count; ++i) contexts.get(i, context.at(0, rows[i])), weights.get(i, attention.at(0, rows[i]));
  }

  In embedding_, gate_bias_;
  Packed word_weight_;
  DecoderWeights weights_;
  std::vector<Source> sources_;
  Endings endings_;
};

std::unique_ptr<BeamDecoder> beam_decoder(In embedding, Strided word_weight, In gate_bias, In keys, In values,
                                          Ids lengths, In weight_query, In score_weight, Strided weight_context,
                                          In weight_hh, In weight_ch, bool exact, Index pad, Index end) {
  const Format format = format_for(exact);
  std::vector<Source> sources(keys.size[0]);
  parallel_for(keys.size[0], 16 * values.size[0] * values.size[1] * values.size[2],
               [&](Index b) { sources[b] = whole_source(keys, values, lengths, b, score_weight, format); });
  DecoderWeights weights(weight_query, view_of(weight_context), weight_hh, weight_ch, Pass::kForward, format);
  return std::make_unique<PackedBeamDecoder>(embedding, Packed(view_of(word_weight), format), gate_bias,
                                             std::move(weights), std::move(sources), Endings{pad, end});
}

}  // namespace
}  // namespace opinsum
