// The decoder's half of a beam-search step: reorder by parent, advance by a word and attend, in one call.
#pragma once

#include "kernels/decoder.h"
#include "kernels/endings.h"

namespace opinsum {
namespace {

struct BeamWeights {
  In embedding, score_weight;
  Packed word;
  DecoderWeights decoder;

  BeamWeights(In embedding, Strided word_weight, In weight_query, In score_weight, Strided weight_context, In weight_hh,
              In weight_ch, Format format)
      : embedding(embedding),
        score_weight(score_weight),
        word(view_of(word_weight), format),
        decoder(weight_query, view_of(weight_context), weight_hh, weight_ch, Pass::kForward, format) {}

  // Eight bits would round the long tail of an attention to nothing.
  Format values_format() const { return word.format() == Format::kInt8 ? kEstimating : word.format(); }
};

// Distinct values in the order that they first came, and which of them each was.
struct Distinct {
  std::vector<Index> values, slots;

  void add(Index value) {
    slots.push_back(std::find(values.begin(), values.end(), value) - values.begin());
    if (slots.back() == size()) values.push_back(value);
  }

  Index size() const { return values.size(); }
};

class PackedBeamDecoder : public BeamDecoder {
 public:
  PackedBeamDecoder(std::shared_ptr<const BeamWeights> weights, In gate_bias, In keys, In values, Ids lengths,
                    Endings endings)
      : weights_(std::move(weights)), gate_bias_(gate_bias), sources_(keys.size[0]), endings_(endings) {
    parallel_for(keys.size[0], 16 * values.count(), [&](Index b) {
      sources_[b] = whole_source(keys, values, lengths, b, weights_->score_weight, weights_->values_format());
    });
  }

  // What each source's state of zeros reads.
  void start(Out context, Out attention) const {
    const Matrix h(1, gate_bias_.size[1] / 4);
    h.clear();
    parallel_for(sources_.size(), 0, [&](Index b) { attend(&b, h.view(1), context, attention); });
  }

  // The state of a beam that has ended is zero.
  void advance(In h, In c, In context, Ids tokens, Ids parents, Out next_h, Out next_c, Out next_context,
               Out attention) const override {
    const std::vector<Index> live = endings_.live_rows(tokens);
    for (Index row = 0; row < tokens.size[0] * tokens.size[1]; ++row)
      if (endings_.has_ended(tokens, row))
        for (const Out& part : {next_h, next_c, next_context, attention}) zero(part.at(0, row), part.size[2]);
    const Split groups = Split::for_threads(live.size(), kGroup);
    parallel_for(groups.parts(), 16 * live.size() * h.size[2] * context.size[2], [&](Index group) {
      const Index *rows = live.data() + groups.first(group), count = groups.size(group);
      const Cells cells = feed(rows, count, h, c, context, tokens, parents);
      for (Index i = 0; i < count; ++i) {
        cells.h.get(i, next_h.at(0, rows[i]));
        cells.c.get(i, next_c.at(0, rows[i]));
      }
      attend(rows, cells.h.view(count), next_context, attention);
    });
  }

 private:
  // Hypotheses often share a parent or a last word, and each such share of the gates is computed once.
  Cells feed(const Index* rows, Index count, In h, In c, In context, Ids tokens, Ids parents) const {
    const In embedding = weights_->embedding;
    const Packed& word_weight = weights_->word;
    const DecoderWeights& weights = weights_->decoder;
    Distinct states, words;
    for (Index i = 0; i < count; ++i) {
      states.add(rows[i] / tokens.size[1] * h.size[1] + std::clamp<Index>(parents[rows[i]], 0, h.size[1] - 1));
      words.add(std::clamp<Index>(last_token(tokens, rows[i]), 0, embedding.size[0] - 1));
    }

    const Cells before(states.size(), h.size[2]);
    const Matrix contexts(states.size(), context.size[2]);
    for (Index i = 0; i < states.size(); ++i) {
      const Index row = states.values[i];
      contexts.set(i, context.at(0, row));
      before.h.set(i, h.at(0, row));
      before.c.set(i, c.at(0, row));
      before.gates.set(i, gate_bias_.at(row / h.size[1]));
    }
    multiply(contexts.view(states.size()), weights.context, before.gates.destination().accumulating());
    before.add_state(weights.cell, states.size());

    const Matrix vectors(words.size(), embedding.size[1]), word_gates(words.size(), word_weight.rows());
    for (Index i = 0; i < words.size(); ++i) vectors.set(i, embedding.at(words.values[i]));
    multiply(vectors.view(words.size()), word_weight, word_gates.destination());

    Cells cells(count, h.size[2]);
    for (Index i = 0; i < count; ++i) {
      cells.c.set(i, before.c[states.slots[i]]);
      cells.gates.set(i, before.gates[states.slots[i]]);
      add(cells.gates[i], word_gates[words.slots[i]], word_gates.width());
    }
    cells.update(weights.cell, count, kNoTape);
    return cells;
  }

  void attend(const Index* rows, View h, Out context, Out attention) const {
    const Index count = h.rows, beams = context.size[1];
    const Matrix queries(count, weights_->decoder.query.rows());
    const Matrix contexts(count, context.size[2]), weights(count, attention.size[2]);
    multiply(h, weights_->decoder.query, queries.destination());
    for (Index first = 0, end; first < count; first = end) {
      const Index b = rows[first] / beams;
      end = std::lower_bound(rows + first, rows + count, (b + 1) * beams) - rows;
      sources_[b].attend(queries.view(end).slice(first, end - first), nullptr, weights.destination().at(first, 0),
                         weights.width(), contexts.destination().at(first, 0));
    }
    for (Index i = 0; i < count; ++i) {
      contexts.get(i, context.at(0, rows[i]));
      weights.get(i, attention.at(0, rows[i]));
    }
  }

  std::shared_ptr<const BeamWeights> weights_;
  In gate_bias_;
  std::vector<Source> sources_;
  Endings endings_;
};

std::unique_ptr<BeamDecoder> beam_decoder(In embedding, Strided word_weight, In gate_bias, In keys, In values,
                                          Ids lengths, In weight_query, In score_weight, Strided weight_context,
                                          In weight_hh, In weight_ch, bool exact, Index pad, Index end) {
  const auto weights = std::make_shared<BeamWeights>(embedding, word_weight, weight_query, score_weight, weight_context,
                                                     weight_hh, weight_ch, format_for(exact));
  return std::make_unique<PackedBeamDecoder>(weights, gate_bias, keys, values, lengths, Endings{pad, end});
}

}  // namespace
}  // namespace opinsum
