// The reader's network for inference: `ReaderNetwork.heads` in opinsum/reading/network.py. A task takes a few sentences
// through the LSTM and all the heads, so their states never leave the cache.
#pragma once

#include "kernels/layer.h"

namespace opinsum {
namespace {

// Linear, ReLU, linear. The second is small and decides the result, so it stays in float32.
class Head {
 public:
  Head(const HeadParameters& from, Format format)
      : first_(from[0], format, from[1]), second_(from[2], Format::kFloat32, from[3]) {}

  Index outputs() const { return second_.outputs(); }

  Matrix apply(const Matrix& inputs) const {
    const Matrix hidden = first_.apply(inputs);
    for (Index row = 0; row < hidden.rows(); ++row) {
      float* sums = hidden[row];
      each_vector(hidden.width(), [=](Index i, Index n) { store(sums + i, at_least(load(sums + i, n), Vec{})); });
    }
    return second_.apply(hidden);
  }

 private:
  Dense first_, second_;
};

// What one call reads. Tokens are rows of `vectors`, and the last two each end with the end of their last part.
struct Text {
  In vectors;
  Ids tokens, clause_starts, first_clauses;

  Index sentences() const { return first_clauses.size[0] - 1; }
  Index sentence_start(Index sentence) const { return clause_starts[first_clauses[sentence]]; }
};

// The sentences of one task, laid end to end as the rows of its own matrices.
struct Passage {
  struct Clause {
    Index id, first_row, end_row;
  };

  std::vector<Sequence> sentences;
  std::vector<Clause> clauses;
  std::vector<Index> token_of_row;

  Passage(const Group& group, const Text& text) {
    for (Index member = 0; member < group.size; ++member) {
      const Sequence& sentence = group.sequences[member];
      const Index shift = rows() - sentence.start;
      sentences.push_back({sentence.id, rows(), sentence.length, 1});
      for (Index id = text.first_clauses[sentence.id]; id < text.first_clauses[sentence.id + 1]; ++id)
        clauses.push_back({id, text.clause_starts[id] + shift, text.clause_starts[id + 1] + shift});
      for (Index step = 0; step < sentence.length; ++step) token_of_row.push_back(sentence.start + step);
    }
  }

  Index rows() const { return token_of_row.size(); }
  Group group(Index direction) const { return {sentences.data(), Index(sentences.size()), direction}; }
};

inline float softplus(float x) { return x > 20 ? x : std::log(1 + std::exp(x)); }

class PackedReader : public Reader {
 public:
  PackedReader(const std::vector<CellParameters>& directions, const HeadParameters& on_token,
               const HeadParameters& on_clause, In meaning, Format format)
      : size_(directions[0].weight_ih.size[1]),
        hidden_(directions[0].weight_hh.size[1]),
        lstm_(pack_directions(directions, format)),
        on_token_(on_token, format),
        on_clause_(on_clause, format),
        meaning_(meaning, format, {}) {}

  void run(In vectors, Ids tokens, Ids clause_starts, Ids first_clauses, Out of_tokens, Out of_clauses,
           Out meanings) const override {
    const Text text{vectors, tokens, clause_starts, first_clauses};
    check(text, of_tokens, of_clauses, meanings);
    const Matrix word_gates[] = {gates_of_words(lstm_[0].input, vectors), gates_of_words(lstm_[1].input, vectors)};
    const auto read = [&](const Group& group) {
      const Passage passage(group, text);
      const Matrix states(passage.rows(), 2 * hidden_);
      for (Index direction : {0, 1}) walk(passage, direction, tokens, word_gates[direction], states);
      const Matrix by_token = on_token_.apply(states);
      for (Index row = 0; row < passage.rows(); ++row) by_token.get(row, of_tokens.at(passage.token_of_row[row]));
      read_clauses(passage, text, states, by_token, of_clauses, meanings);
    };
    sentences_of(text).each_group(1, 8 * hidden_ * hidden_, read, kSentences);
  }

 private:
  static constexpr Index kSentences = 4 * kTileRows;  // of a task

  void check(const Text& text, Out of_tokens, Out of_clauses, Out meanings) const {
    const Index words = text.vectors.size[0], tokens = text.tokens.size[0], clauses = text.clause_starts.size[0] - 1;
    const auto are_offsets = [](Ids offsets, Index total) {
      const Index count = offsets.size[0];
      return count && offsets[0] == 0 && offsets[count - 1] == total && std::is_sorted(&offsets[0], &offsets[count]);
    };
    const Index* end = text.clause_starts.data + clauses + 1;
    const bool has_empty_clause = std::adjacent_find(text.clause_starts.data, end) != end;
    require(are_offsets(text.clause_starts, tokens) && are_offsets(text.first_clauses, clauses) && !has_empty_clause,
            "the clauses must cover the tokens in order, and the sentences the clauses");
    require(std::all_of(text.tokens.data, text.tokens.data + tokens, [=](Index id) { return 0 <= id && id < words; }),
            "a token has no word vector");
    require(text.vectors.has_shape(words, size_) && of_tokens.has_shape(tokens, on_token_.outputs()) &&
                of_clauses.has_shape(clauses, on_clause_.outputs()) && meanings.has_shape(clauses, meaning_.outputs()),
            "the vectors do not have this reader's sizes");
  }

  static Recurrence sentences_of(const Text& text) {
    const Index count = text.sentences();
    std::vector<int64_t> starts(count), lengths(count);
    for (Index i = 0; i < count; ++i) {
      starts[i] = text.sentence_start(i);
      lengths[i] = text.sentence_start(i + 1) - starts[i];
    }
    return {ids_of(starts), ids_of(lengths), text.tokens.size[0], false};
  }

  // The inputs' share of the gates is half of an LSTM's products, and is the same wherever a word stands.
  static Matrix gates_of_words(const Dense& input, In vectors) {
    Matrix gates(vectors.size[0], input.outputs());
    const Split parts = Split::for_threads(gates.rows(), 8 * kRowBlock, kTileRows);
    parallel_for(parts.parts(), gates.rows() * input.inputs() * input.outputs(), [&](Index part) {
      const Index first = parts.first(part);
      const auto vector_of = [&](Index word) { return vectors.at(first + word); };
      input.apply(parts.size(part), vector_of, gates.destination().at(first, 0));
    });
    return gates;
  }

  void walk(const Passage& passage, Index direction, Ids tokens, const Matrix& word_gates, const Matrix& states) const {
    const Group group = passage.group(direction);
    const CellWeights& weights = lstm_[direction].cell;
    const auto gates_at = [&](Index i, Index step) {
      return word_gates[tokens[passage.token_of_row[group.row(i, step)]]];
    };
    const Cells cells(group.size, hidden_);
    cells.c.clear();
    for (Index step = 0; step < group.steps(); ++step) {
      const Index running = group.running_at(step);
      for (Index i = 0; i < running; ++i) cells.gates.set(i, gates_at(i, step));
      if (step) cells.add_state(weights, running);
      cells.update(weights, running, kNoTape);
      for (Index i = 0; i < running; ++i) cells.h.get(i, states[group.row(i, step)] + direction * hidden_);
    }
  }

  // A token's last two outputs weigh it in two sums over its clause, of each token's states and then its word vector.
  void read_clauses(const Passage& passage, const Text& text, const Matrix& states, const Matrix& by_token,
                    Out of_clauses, Out meanings) const {
    const Index count = passage.clauses.size(), width = states.width() + size_;
    const Matrix focus(count, width), content(count, width);
    focus.clear();
    content.clear();
    for (Index i = 0; i < count; ++i) {
      float total = 0;
      for (Index row = passage.clauses[i].first_row; row < passage.clauses[i].end_row; ++row) {
        const float* logits = by_token[row] + by_token.width() - 2;
        const float attention = std::exp(std::clamp(logits[0], -15.f, 15.f)), weight = softplus(logits[1]);
        const auto pool = [&](Index column, const float* from, Index size) {
          add(focus[i] + column, from, size, attention);
          add(content[i] + column, from, size, weight);
        };
        pool(0, states[row], states.width());
        pool(states.width(), text.vectors.at(text.tokens[passage.token_of_row[row]]), size_);
        total += attention;
      }
      scale(focus[i], 1 / total, width);
    }
    const Matrix by_clause = on_clause_.apply(focus), meaning = meaning_.apply(content);
    for (Index i = 0; i < count; ++i) {
      by_clause.get(i, of_clauses.at(passage.clauses[i].id));
      meaning.get(i, meanings.at(passage.clauses[i].id));
    }
  }

  Index size_, hidden_;
  std::vector<DirectionWeights> lstm_;
  Head on_token_, on_clause_;
  Dense meaning_;
};

std::unique_ptr<Reader> reader(const std::vector<CellParameters>& directions, const HeadParameters& on_token,
                               const HeadParameters& on_clause, In meaning, bool quantized) {
  check_directions(directions);
  const Index states = 2 * directions[0].weight_hh.size[1], pooled = states + directions[0].weight_ih.size[1];
  const auto takes = [](const HeadParameters& head, Index inputs) {
    const auto& [first, first_bias, second, second_bias] = head;
    const Index hidden = first.size[0], outputs = second.size[0];
    return first.has_shape(hidden, inputs) && first_bias.has_shape(hidden) && second.has_shape(outputs, hidden) &&
           second_bias.has_shape(outputs) && outputs >= 2;
  };
  require(directions.size() == 2 && takes(on_token, states) && takes(on_clause, pooled) &&
              meaning.has_shape(meaning.size[0], pooled),
          "the shapes of this reader's weights do not agree");
  return std::make_unique<PackedReader>(directions, on_token, on_clause, meaning, format_for(true, quantized));
}

}  // namespace
}  // namespace opinsum
