// The decoder's half of a beam-search step: reorder by parent, advance by a word and attend, in one call.
#pragma once

#include "kernels/decoder.h"

namespace opinsum {
namespace {

class PackedBeamDecoder : public BeamDecoder {
 public:
  PackedBeamDecoder(In embedding, View word_weight, In gate_bias, DecoderWeights weights, std::vector<Source> sources,
                    Index attention_size, Format format)
      : embedding_(embedding),
        gate_bias_(gate_bias),
        attention_size_(attention_size),
        word_weight_(word_weight, format),
        weights_(std::move(weights)),
        sources_(std::move(sources)) {}

  void advance(In h, In c, In context, Ids tokens, Ids parents, Out next_h, Out next_c, Out next_context,
               Out attention) const override {
    const Index beams = tokens.size[1], total = tokens.size[0] * beams, hidden = h.size[2], width = context.size[2];
    const Split groups = Split::for_threads(total, kGroup);
    parallel_for(groups.parts(), 16 * total * hidden * width, [&](Index group) {
      const Index first = groups.first(group), rows = groups.size(group);
      const Cells cells(rows, hidden);
      const Matrix words(rows, embedding_.size[1]), contexts(rows, width), queries(rows, attention_size_);
      for (Index i = 0; i < rows; ++i) {
        const Index b = (first + i) / beams, parent = std::clamp<Index>(parents[first + i], 0, h.size[1] - 1);
        const Index token = tokens[(first + i + 1) * tokens.size[2] - 1];
        words.set(i, embedding_.at(std::clamp<Index>(token, 0, embedding_.size[0] - 1)));
        contexts.set(i, context.at(b, parent)), cells.h.set(i, h.at(b, parent)), cells.c.set(i, c.at(b, parent));
        cells.gates.set(i, gate_bias_.at(b));
      }
      multiply(words.view(rows), word_weight_, cells.gates.destination().accumulating());
      multiply(contexts.view(rows), weights_.context, cells.gates.destination().accumulating());
      cells.step(weights_.cell, rows, [](Index) -> float* { return nullptr; });
      for (Index i = 0; i < rows; ++i) cells.h.get(i, next_h.at(0, first + i)), cells.c.get(i, next_c.at(0, first + i));

      multiply(cells.h.view(rows), weights_.query, queries.destination());
      for (Index i = 0, count; i < rows; i += count) {
        const Index b = (first + i) / beams, beam = (first + i) % beams, size = attention.size[2];
        count = std::min(rows - i, beams - beam);
        sources_[b].attend(queries.view(rows).slice(i, count), nullptr, {attention.at(b, beam), size}, size,
                           {next_context.at(b, beam), width});
      }
    });
  }

 private:
  In embedding_, gate_bias_;
  Index attention_size_;
  Packed word_weight_;
  DecoderWeights weights_;
  std::vector<Source> sources_;
};

std::unique_ptr<BeamDecoder> beam_decoder(In embedding, Strided word_weight, In gate_bias, In keys, In values,
                                          Ids lengths, In weight_query, In score_weight, Strided weight_context,
                                          In weight_hh, In weight_ch, bool exact) {
  const Format format = format_for(exact);
  std::vector<Source> sources(keys.size[0]);
  parallel_for(keys.size[0], 16 * values.size[0] * values.size[1] * values.size[2],
               [&](Index b) { sources[b] = whole_source(keys, values, lengths, b, score_weight, format); });
  DecoderWeights weights(weight_query, view_of(weight_context), weight_hh, weight_ch, Pass::kForward, format);
  return std::make_unique<PackedBeamDecoder>(embedding, view_of(word_weight), gate_bias, std::move(weights),
                                             std::move(sources), keys.size[2], format);
}

}  // namespace
}  // namespace opinsum
