// What the Python module knows of the kernels. Arguments are those of the same name in opinsum/ops: the inputs, and
// then the outputs, already allocated.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <vector>

namespace opinsum {

using Index = int64_t;

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

// A contiguous tensor of up to three axes. Python's None gives one that is false and has no elements.
template <class T>
struct Array {
  T* data = nullptr;
  Index size[3] = {};
  bool present = false;

  explicit operator bool() const { return present; }
  Index count() const { return size[0] * size[1] * size[2]; }
  T& operator[](Index i) const { return data[i]; }
  T* at(Index i, Index j = 0) const { return data + (i * size[1] + j) * size[2]; }
  Array slice(Index first, Index count) const { return {at(first), {count, size[1], size[2]}, present}; }
  template <class Constant>
  operator Array<Constant>() const {
    return {data, {size[0], size[1], size[2]}, present};
  }
  bool has_shape(Index a, Index b = 1, Index c = 1) const { return size[0] == a && size[1] == b && size[2] == c; }
};

using In = Array<const float>;
using Out = Array<float>;
using Ids = Array<const int64_t>;
using OutIds = Array<int64_t>;
using Flags = Array<const bool>;

// Absent lengths mean that every row has the full `size`.
inline Index length_of(Ids lengths, Index row, Index size) {
  return lengths ? std::clamp<Index>(lengths[row], 0, size) : size;
}

// A batch of matrices with any strides.
struct Strided {
  const float* data;
  Index size[3], stride[3];
};

// One direction of a layer. The last three may be absent, and diagonal peepholes are a vector.
struct CellParameters {
  In weight_ih, weight_hh, weight_ch, bias_ih, bias_hh;
};

// Holds its own packed copy of the weights.
struct Layer {
  virtual ~Layer() = default;
  virtual void run(In inputs, In h0, In c0, Ids starts, Ids lengths, bool dense, Out output, Out h, Out c) const = 0;
  virtual void run_padded(In inputs, bool batch_first, Ids lengths, In h0, In c0, Out output, Out h, Out c) const = 0;
};

// The weight and bias of one linear layer, and those of the next.
using HeadParameters = std::array<In, 4>;

// Holds its own packed copy of the weights.
struct Reader {
  virtual ~Reader() = default;
  virtual void run(In vectors, Ids tokens, Ids clause_starts, Ids first_clauses, Out of_tokens, Out of_clauses,
                   Out meanings) const = 0;
};

// A search's objects borrow the arrays that they are made from.
struct BeamDecoder {
  virtual ~BeamDecoder() = default;
  virtual void advance(In h, In c, In context, Ids tokens, Ids parents, Out next_h, Out next_c, Out next_context,
                       Out attention) const = 0;
};

struct WordChooser {
  virtual ~WordChooser() = default;
  virtual void extend(Ids tokens, In scores, In features, In copy_gate, In attention, OutIds next_tokens,
                      Out next_scores, OutIds parents) const = 0;
};

// The weights of a decoder and its output layer. The readout and the copy gate may be absent.
struct SearchParameters {
  In embedding;
  Strided word_weight;
  In weight_query, score_weight;
  Strided weight_context;
  In weight_hh, weight_ch, readout_weight, readout_bias, gate_weight, gate_bias, output_weight, output_bias;
};

struct Search {
  virtual ~Search() = default;
  virtual void run(In gate_bias, In keys, In values, Ids lengths, Ids source, In bonus, Index min_length,
                   Index max_length, Index no_repeat_ngram, Flags use_once, Index pad, Index start, Index end,
                   OutIds tokens, Out scores) const = 0;
};

// The kernels as compiled for one instruction set.
struct Kernels {
  void (*product)(Strided a, Strided b, In bias, bool exact, Out result);
  void (*lstm_forward)(In gates, In weight_hh, In weight_ch, In h0, In c0, Ids starts, Ids lengths, bool dense,
                       bool exact, bool keep_tape, Out output, Out h, Out c, Out tape);
  void (*lstm_backward)(In d_output, In d_h, In d_c, In tape, In weight_hh, In weight_ch, Ids starts, Ids lengths,
                        bool dense, bool exact, Out d_gates, Out d_h0, Out d_c0);
  std::unique_ptr<Layer> (*layer)(const std::vector<CellParameters>& directions, bool exact, bool quantized);
  void (*attention_forward)(In query, In keys, In values, In score_weight, Ids lengths, In bias, Out context,
                            Out weights);
  void (*attention_backward)(In d_context, In d_weights, In context, In weights, In values, Ids lengths, Out d_scores,
                             Out d_values);
  void (*scores_backward)(In d_scores, In query, In keys, In score_weight, Ids lengths, Out d_query, Out d_keys,
                          Out d_score_weight);
  void (*decoder_forward)(In word_gates, In keys, In values, Ids lengths, In weight_query, In score_weight,
                          In weight_context, In weight_hh, In weight_ch, bool exact, Out states, Out weights,
                          Out queries, Out contexts, Out tape);
  void (*decoder_backward)(In d_states, In d_weights, In keys, In values, Ids lengths, In weight_query, In score_weight,
                           In weight_context, In weight_hh, In weight_ch, In weights, In queries, In contexts, In tape,
                           bool exact, Out d_gates, Out d_scores);
  void (*loss_forward)(In features, In weight, In bias, Ids targets, bool exact, Out log_probs, Out normalisers,
                       Out logits);
  void (*loss_backward)(In d_log_probs, In features, In weight, Ids targets, In normalisers, In logits, bool exact,
                        Out d_features, Out d_weight, Out d_bias);
  void (*topk)(In logits, In beam_scores, Index k, Out scores, OutIds beams, OutIds tokens);
  void (*adagrad_rows)(Out parameter, Out squares, Ids ids, In grads, float rate, float epsilon, Index pad);
  std::unique_ptr<BeamDecoder> (*beam_decoder)(In embedding, Strided word_weight, In gate_bias, In keys, In values,
                                               Ids lengths, In weight_query, In score_weight, Strided weight_context,
                                               In weight_hh, In weight_ch, bool exact, Index pad, Index end);
  std::unique_ptr<WordChooser> (*word_chooser)(In weight, In bias, Ids source, In bonus, Index min_length,
                                               Index max_length, Index no_repeat_ngram, Flags use_once, Index pad,
                                               Index end);
  std::unique_ptr<Search> (*search)(const SearchParameters& parameters, bool exact, bool quantized);
  std::unique_ptr<Reader> (*reader)(const std::vector<CellParameters>& directions, const HeadParameters& on_token,
                                    const HeadParameters& on_clause, In meaning, bool quantized);
  std::vector<uint64_t> (*checksums)(const std::vector<In>& arrays);
};

}  // namespace opinsum
