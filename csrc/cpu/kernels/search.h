// A whole beam search in one call. A thread takes one source from its first word to its last, so threads never wait
// for each other, and that source's keys and values stay in cache.
#pragma once

#include "kernels/beam_decoder.h"
#include "kernels/word_chooser.h"

namespace opinsum {
namespace {

// From the decoder's state and context to the output layer's features and the copy gate.
class Readout {
 public:
  Readout(const SearchParameters& from, Format format)
      : bias_(from.readout_bias),
        gate_weight_(from.gate_weight),
        gate_bias_(from.gate_bias),
        weight_(view_of(from.readout_weight), format) {}

  bool copies() const { return bool(gate_weight_); }

  // Without a weight, the features are the state, and the context too if they are wider.
  void apply(const std::vector<Index>& rows, In h, In context, Out features, Out gate) const {
    const Index count = rows.size(), hidden = h.size[2], width = features.size[2];
    const Matrix both(count, hidden + context.size[2]), projected(count, weight_.rows());
    for (Index i = 0; i < count; ++i) {
      copy(both[i], h.at(0, rows[i]), hidden);
      copy(both[i] + hidden, context.at(0, rows[i]), context.size[2]);
      if (copies()) gate[rows[i]] = dot(both[i], gate_weight_.data, both.width()) + (gate_bias_ ? gate_bias_[0] : 0);
      if (!weight_.rows()) copy(features.at(0, rows[i]), both[i], width);
    }
    if (!weight_.rows()) return;
    multiply(both.view(count), weight_, projected.destination().plus(bias_.data));
    for (Index i = 0; i < count; ++i) {
      each_vector(width, [to = features.at(0, rows[i]), from = projected[i]](Index k, Index n) {
        store(to + k, tanh(load(from + k, n)), n);
      });
    }
  }

 private:
  In bias_, gate_weight_, gate_bias_;
  Packed weight_;
};

// The hypotheses of some sources after a number of words. They start as zeros, one for each source.
struct Frontier {
  template <class T>
  struct Owned : Array<T> {
    std::vector<T> elements;

    void reshape(Index a, Index b, Index c = 1) {
      elements.resize(a * b * c);
      static_cast<Array<T>&>(*this) = {elements.data(), {a, b, c}, true};
    }
  };

  Owned<int64_t> tokens, parents;
  Owned<float> scores, h, c, context;

  void reshape_words(Index batch, Index width, Index length) {
    tokens.reshape(batch, width, length);
    parents.reshape(batch, width);
    scores.reshape(batch, width);
  }

  void reshape_state(Index batch, Index width, Index hidden, Index context_size) {
    h.reshape(batch, width, hidden);
    c.reshape(batch, width, hidden);
    context.reshape(batch, width, context_size);
  }
};

class PackedSearch : public Search {
 public:
  PackedSearch(const SearchParameters& from, Format format)
      : hidden_(from.weight_hh.size[1]),
        decoder_(std::make_shared<BeamWeights>(from.embedding, from.word_weight, from.weight_query, from.score_weight,
                                               from.weight_context, from.weight_hh, from.weight_ch, format)),
        readout_(from, format),
        output_(std::make_shared<OutputLayer>(from.output_weight, from.output_bias, format == Format::kInt8)) {}

  void run(In gate_bias, In keys, In values, Ids lengths, Ids source, In bonus, Index min_length, Index max_length,
           Index no_repeat_ngram, Flags use_once, Index pad, Index start, Index end, OutIds tokens,
           Out scores) const override {
    const auto search = [&](Index first, Index count) {
      const Rules rules{bonus.size[0] > 1 ? bonus.slice(first, count) : bonus,
                        min_length,
                        max_length,
                        no_repeat_ngram,
                        use_once,
                        {pad, end}};
      const PackedBeamDecoder decoder(decoder_, gate_bias.slice(first, count), keys.slice(first, count),
                                      values.slice(first, count), lengths.slice(first, count), rules.endings);
      const PackedWordChooser chooser(output_, source.slice(first, count), rules);
      const Frontier last = walk(decoder, chooser, rules, values.slice(first, count), start, scores.size[1]);
      write(last, pad, tokens.slice(first, count), scores.slice(first, count));
    };
    // Sources that are left over, too few to give each thread one, share the threads at every step.
    const Index batch = keys.size[0], rest = batch < 4 * thread_count() ? batch % thread_count() : 0;
    parallel_for(batch - rest, batch * output_->words() * output_->width() * 16, [&](Index b) { search(b, 1); });
    if (rest) on_this_thread([&] { search(batch - rest, rest); });
  }

 private:
  Frontier walk(const PackedBeamDecoder& decoder, const PackedWordChooser& chooser, const Rules& rules, In values,
                Index start, Index beam_size) const {
    const auto [batch, positions, context_size] = values.size;
    Frontier now, next;
    Frontier::Owned<float> attention, features, gate;
    now.reshape_words(batch, 1, 1);
    now.reshape_state(batch, 1, hidden_, context_size);
    std::fill_n(now.tokens.data, batch, start);
    attention.reshape(batch, 1, positions);
    decoder.start(now.context, attention);
    for (Index said = 0; said <= rules.max_length; ++said) {
      const Index width = now.scores.size[1];
      const std::vector<Index> live = rules.endings.live_rows(now.tokens);
      if (live.empty()) break;
      next.reshape_state(batch, width, hidden_, context_size);
      attention.reshape(batch, width, positions);
      features.reshape(batch, width, output_->width());
      if (readout_.copies()) gate.reshape(batch, width);
      decoder.advance(now.h, now.c, now.context, now.tokens, now.parents, next.h, next.c, next.context, attention);
      readout_.apply(live, next.h, next.context, features, gate);
      next.reshape_words(batch, std::min(beam_size, width * output_->words()), said + 2);
      chooser.extend(now.tokens, now.scores, features, gate, attention, next.tokens, next.scores, next.parents);
      std::swap(now, next);
    }
    return now;
  }

  static void write(const Frontier& last, Index pad, OutIds tokens, Out scores) {
    std::fill_n(tokens.data, tokens.count(), pad);
    std::fill_n(scores.data, scores.count(), -kInfinity);
    for (Index b = 0; b < scores.size[0]; ++b) {
      std::copy_n(last.scores.at(b), last.scores.size[1], scores.at(b));
      for (Index beam = 0; beam < last.scores.size[1]; ++beam)
        std::copy_n(last.tokens.at(b, beam), last.tokens.size[2], tokens.at(b, beam));
    }
  }

  Index hidden_;
  std::shared_ptr<const BeamWeights> decoder_;
  Readout readout_;
  std::shared_ptr<const OutputLayer> output_;
};

std::unique_ptr<Search> search(const SearchParameters& parameters, bool exact, bool quantized) {
  return std::make_unique<PackedSearch>(parameters, format_for(exact, quantized));
}

}  // namespace
}  // namespace opinsum
