// The choosing half of a beam-search step: output layer, softmax, copying, bonus, bans and top-k in one call. Logits
// exist only for a cache's worth of hypotheses at a time, and ended hypotheses cost nothing.
#pragma once

#include <optional>

#include "kernels/endings.h"
#include "kernels/output_layer.h"

namespace opinsum {
namespace {

// What may not follow one hypothesis: the words listed, and at the greatest length all but one.
struct Bans {
  std::vector<Index> words;
  std::optional<Index> all_but;

  bool cover(Index word) const {
    return (all_but && word != *all_but) || std::find(words.begin(), words.end(), word) != words.end();
  }
};

struct Rules {
  In bonus;
  Index min_length, max_length, no_repeat_ngram;
  Flags use_once;
  Endings endings;

  Bans bans(const int64_t* said, Index length) const {
    std::vector<Index> banned;
    if (length < min_length) banned.push_back(endings.end);
    for (Index i = 0; i < length; ++i)
      if (said[i] >= 0 && said[i] < use_once.size[0] && use_once[said[i]]) banned.push_back(said[i]);
    // Wherever the last words were said before, the word that followed them would complete a repeated n-gram.
    const Index prefix = no_repeat_ngram - 1;
    for (Index i = 0; prefix >= 0 && i < length - prefix; ++i)
      if (std::equal(said + i, said + i + prefix, said + length - prefix)) banned.push_back(said[i + prefix]);
    return {std::move(banned), length >= max_length ? std::optional(endings.end) : std::nullopt};
  }
};

// A source's distinct words, and which of them stands at each position.
struct SourceWords {
  std::vector<Index> words, slots;

  SourceWords(const int64_t* ids, Index size, Index vocabulary) : slots(size) {
    for (Index s = 0; s < size; ++s) slots[s] = std::clamp<Index>(ids[s], 0, vocabulary - 1);
    words = slots;
    std::sort(words.begin(), words.end());
    words.erase(std::unique(words.begin(), words.end()), words.end());
    for (Index& slot : slots) slot = std::lower_bound(words.begin(), words.end(), slot) - words.begin();
  }
};

inline float log_sigmoid(float x) { return std::min(x, 0.f) - std::log1p(std::exp(-std::abs(x))); }

// Offers one hypothesis's continuations. Bounds are tested a vector at a time, and what passes is scored exactly.
struct Continuations {
  const OutputLayer& layer;
  OutputLayer::Row row;
  const float* bonus;
  float highest_bonus;
  Bans bans;
  float beam_score, log_generating;
  Index first_index;
  Best& best;

  // `copied` is the probability of copying the word.
  void offer(Index word, float copied = 0) const {
    if (bonus[word] == -kInfinity || bans.cover(word)) return;
    float log_prob = layer.log_prob(row, word) + log_generating;
    if (copied != 0) log_prob = std::log(std::exp(log_prob) + copied);
    best.offer({log_prob + bonus[word] + beam_score, first_index + word});
  }

  // Takes the source's words out of the row, so that `offer_generated` passes over them.
  void offer_copied(const SourceWords& source, const float* attention, float gate) const {
    const Index count = source.words.size();
    const Matrix gathered(3, count);
    float *copied = gathered[0], *estimates = gathered[1], *bonuses = gathered[2];
    zero(copied, count);
    for (size_t s = 0; s < source.slots.size(); ++s) copied[source.slots[s]] += attention[s];
    scale(copied, std::exp(log_sigmoid(-gate)), count);
    for (Index i = 0; i < count; ++i) {
      estimates[i] = row.estimates[source.words[i]];
      bonuses[i] = bonus[source.words[i]];
    }

    // Probabilities are compared, to spare a logarithm. The margin covers what that rounds differently.
    const float margin = 1e-3f * (1 + std::abs(beam_score));
    const auto passing = [&](Index i, Index n) {
      const Vec prob = exp(row.bound(load(estimates + i, n)) + log_generating) + load(copied + i, n);
      return not_below(prob, exp(best.floor() - beam_score - margin - load(bonuses + i, n)));
    };
    scan(count, passing, [&](Index i) { offer(source.words[i], copied[i]); });
    for (Index word : source.words) row.estimates[word] = -kInfinity;
  }

  void offer_generated() const {
    const auto passing = [&](Index i, Index n) {
      const Vec bound = row.bound(load(row.estimates + i, n)) + log_generating + load(bonus + i, n) + beam_score;
      return not_below(bound, splat(best.floor()));
    };
    const auto offer_unless_taken = [&](Index word) {
      if (row.estimates[word] != -kInfinity) offer(word);
    };
    const auto too_low = [&](float estimate) {
      return row.bound(estimate) + log_generating + highest_bonus + beam_score < best.floor();
    };
    if (bans.all_but) return offer_unless_taken(*bans.all_but);
    layer.scan_words(row, too_low, passing, offer_unless_taken);
  }
};

class PackedWordChooser : public WordChooser {
 public:
  PackedWordChooser(std::shared_ptr<const OutputLayer> layer, Ids source, Rules rules)
      : layer_(std::move(layer)), rules_(rules) {
    for (Index b = 0; b < source.size[0]; ++b) sources_.emplace_back(source.at(b), source.size[1], layer_->words());
    const auto lower = [](float a, float b) { return a < b || std::isnan(b); };
    for (Index b = 0; b < rules.bonus.size[0]; ++b)
      highest_bonuses_.push_back(*std::max_element(rules.bonus.at(b), rules.bonus.at(b + 1), lower));
  }

  void extend(Ids tokens, In scores, In features, In copy_gate, In attention, OutIds next_tokens, Out next_scores,
              OutIds parents) const override {
    const Index batch = tokens.size[0], beams = tokens.size[1], length = tokens.size[2] - 1;
    const Index words = layer_->words(), k = parents.size[1];
    std::vector<Best> bests(batch, Best(k));
    std::vector<Index> live;
    for (Index row = 0; row < batch * beams; ++row) {
      if (rules_.endings.has_ended(tokens, row)) {
        bests[row / beams].offer({scores[row], row % beams * words + rules_.endings.pad});
      } else if (scores[row] != -kInfinity) {
        live.push_back(row);
      }
    }

    const Split blocks = Split::at_most(live.size(), std::max(kRowBlock, thread_count()));
    const Matrix inputs(blocks.largest(), layer_->width());
    const OutputLayer::Estimates estimates(*layer_, blocks.largest());
    for (Index block = 0; block < blocks.parts(); ++block) {
      const Index *rows = live.data() + blocks.first(block), count = blocks.size(block);
      for (Index i = 0; i < count; ++i) inputs.set(i, features.at(0, rows[i]));
      layer_->estimate(inputs.view(count), estimates);
      const auto offer_row = [&](Index i, Best& best) {
        const Index row = rows[i], b = row / beams, own = rules_.bonus.size[0] > 1 ? b : 0;
        const Continuations next{*layer_,
                                 layer_->normalise(inputs[i], estimates, i),
                                 rules_.bonus.at(own),
                                 highest_bonuses_[own],
                                 rules_.bans(tokens.at(0, row) + 1, length),
                                 scores[row],
                                 copy_gate ? log_sigmoid(copy_gate[row]) : 0,
                                 row % beams * words,
                                 best};
        if (copy_gate) next.offer_copied(sources_[b], attention.at(0, row), copy_gate[row]);
        next.offer_generated();
      };
      const auto source_of = [=](Index i) { return rows[i] / beams; };
      offer_rows(count, words, k, bests, source_of, offer_row);
    }
    write(bests, tokens, next_tokens, next_scores, parents);
  }

 private:
  // A candidate's index is its parent's beam times the vocabulary, plus its word.
  void write(const std::vector<Best>& bests, Ids tokens, OutIds next_tokens, Out next_scores, OutIds parents) const {
    const Index words = layer_->words();
    for (Index b = 0, row = 0; b < tokens.size[0]; ++b) {
      for (const Candidate& candidate : bests[b].ranked()) {
        next_scores[row] = candidate.score;
        parents[row] = candidate.index / words;
        int64_t* last = std::copy_n(tokens.at(b, parents[row]), tokens.size[2], next_tokens.at(0, row));
        *last = candidate.score == -kInfinity ? rules_.endings.pad : candidate.index % words;
        ++row;
      }
    }
  }

  std::shared_ptr<const OutputLayer> layer_;
  Rules rules_;
  std::vector<SourceWords> sources_;
  std::vector<float> highest_bonuses_;
};

std::unique_ptr<WordChooser> word_chooser(In weight, In bias, Ids source, In bonus, Index min_length, Index max_length,
                                          Index no_repeat_ngram, Flags use_once, Index pad, Index end) {
  const Rules rules{bonus, min_length, max_length, no_repeat_ngram, use_once, {pad, end}};
  return std::make_unique<PackedWordChooser>(std::make_shared<OutputLayer>(weight, bias, false), source, rules);
}

}  // namespace
}  // namespace opinsum
