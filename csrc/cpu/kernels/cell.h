// One step of the peephole LSTM for a group of sequences, forward and back. The encoder and both decoders use it.
#pragma once

#include "../gates.h"
#include "simd/multiply.h"

namespace opinsum {
namespace {

// The most sequences that advance together, reading the weights once.
constexpr Index kGroup = kRowBlock;

enum class Pass { kForward, kBackward };

inline Packed pack_for(Pass pass, View weight, Format format) {
  return {pass == Pass::kForward ? weight : weight.transposed(), format};
}

// weight_ch has no rows without peepholes, and one column if they are diagonal.
struct CellWeights {
  Packed hh, peephole_if, peephole_o;
  Matrix diagonal{0, 0};  // a row for each of i, f and o

  CellWeights() = default;

  CellWeights(View weight_hh, View weight_ch, Pass pass, Format format) : hh(pack_for(pass, weight_hh, format)) {
    const Index gate = weight_ch.rows / 3;
    if (weight_ch.depth == 1) {
      diagonal = Matrix(3, gate);
      for (Index i = 0; i < 3; ++i) diagonal.set(i, weight_ch.at(i * gate));
    } else {
      peephole_if = pack_for(pass, weight_ch.slice(0, 2 * gate), format);
      peephole_o = pack_for(pass, weight_ch.slice(2 * gate, gate), format);
    }
  }

  bool has_full_peepholes() const { return peephole_o.rows() > 0; }

  // Null unless the peepholes are diagonal.
  const float* diagonal_of(TapeField gate) const {
    return diagonal.width() ? diagonal[gate == kOutput ? 2 : gate] : nullptr;
  }
};

constexpr auto kNoTape = [](Index) -> float* { return nullptr; };

// The state of some sequences. `gate_rows` makes room for the gates of several steps.
struct Cells {
  Matrix gates, h, c;

  Cells(Index rows, Index hidden, Index gate_rows = 0)
      : gates(std::max(rows, gate_rows), 4 * hidden), h(rows, hidden), c(rows, hidden), encoded_(rows, hidden + 1) {}

  // Advances the first `rows`, whose `gates` hold their inputs' share. tape_of(row) is where to record one, or null.
  template <class TapeOf>
  void step(const CellWeights& weights, Index rows, TapeOf tape_of, bool backwards = false) const {
    add_state(weights, rows, 0, backwards);
    update(weights, rows, tape_of, 0, backwards);
  }

  // Adds the state's share to the gates. Here and in `update`, the rows' gates start at row `first`, and `backwards` is
  // as for `multiply_block`.
  void add_state(const CellWeights& weights, Index rows, Index first = 0, bool backwards = false) const {
    const Destination sums = gates.destination().accumulating().at(first, 0);
    add_product(h, rows, weights.hh, sums, backwards);
    if (weights.has_full_peepholes()) add_product(c, rows, weights.peephole_if, sums, backwards);
  }

  // Turns the summed gates into the next c and h.
  template <class TapeOf>
  void update(const CellWeights& weights, Index rows, TapeOf tape_of, Index first = 0, bool backwards = false) const {
    if (weights.hh.format() == Format::kInt8) return update_rows<true>(weights, rows, kNoTape, first, backwards);
    update_rows<false>(weights, rows, tape_of, first, backwards);
  }

 private:
  // `Rough` takes the quicker sigmoid and tanh, whose error is far below int8's. It keeps no tape.
  template <bool Rough, class TapeOf>
  void update_rows(const CellWeights& weights, Index rows, TapeOf tape_of, Index first, bool backwards) const {
    const Index hidden = h.width();
    for (Index row = 0; row < rows; ++row)
      update_cell<Rough>(weights, gates[first + row], h[row], c[row], tape_of(row), hidden);
    if (weights.has_full_peepholes())  // the output gate reads the new cell
      add_product(c, rows, weights.peephole_o, gates.destination().accumulating().at(first, kOutput * hidden),
                  backwards);
    for (Index row = 0; row < rows; ++row)
      update_state<Rough>(weights, gates[first + row], h[row], c[row], tape_of(row), hidden);
  }

  void add_product(const Matrix& state, Index rows, const Packed& weight, Destination sums, bool backwards) const {
    View left = state.view(rows);
    if (weight.format() != Format::kFloat32) {
      for (Index row = 0; row < rows; ++row) encode_row(weight.format(), encoded_[row], state[row], state.width());
      left = encoded_.view(rows).columns(0, lanes_deep(weight.format(), state.width()));
    }
    multiply_shared(left, weight, sums, backwards);
  }

  template <bool Rough>
  static OPINSUM_VECTOR Vec squash(Vec x) {
    return Rough ? rough_tanh(x) : tanh(x);
  }

  template <bool Rough>
  static OPINSUM_VECTOR Vec open_gate(Vec sum, const float* diagonal, Index i, Index n, Vec cell) {
    if (diagonal) sum += load(diagonal + i, n) * cell;
    return Rough ? rough_sigmoid(sum) : sigmoid(sum);
  }

  template <bool Rough>
  static void update_cell(const CellWeights& weights, const float* gates, const float* h, float* c, float* tape,
                          Index hidden) {
    const float *peephole_i = weights.diagonal_of(kInput), *peephole_f = weights.diagonal_of(kForget);
    each_vector(hidden, [=](Index i, Index n) {
      const auto gate = [=](TapeField field) { return load(gates + field * hidden + i, n); };
      const Vec previous = load(c + i, n), candidate = squash<Rough>(gate(kCandidate));
      const Vec input = open_gate<Rough>(gate(kInput), peephole_i, i, n, previous);
      const Vec forget = open_gate<Rough>(gate(kForget), peephole_f, i, n, previous);
      const Vec cell = next_cell(input, forget, candidate, previous);
      store(c + i, cell);
      if (Rough || !tape) return;
      const auto keep = [=](TapeField field, Vec value) { store(tape + field * hidden + i, value, n); };
      keep(kInput, input);
      keep(kForget, forget);
      keep(kCandidate, candidate);
      keep(kPreviousH, load(h + i, n));
      keep(kPreviousC, previous);
      keep(kCell, cell);
    });
  }

  template <bool Rough>
  static void update_state(const CellWeights& weights, const float* gates, float* h, const float* c, float* tape,
                           Index hidden) {
    const float* peephole = weights.diagonal_of(kOutput);
    each_vector(hidden, [=](Index i, Index n) {
      const Vec cell = load(c + i, n);
      const Vec output = open_gate<Rough>(load(gates + kOutput * hidden + i, n), peephole, i, n, cell);
      store(h + i, output * squash<Rough>(cell));
      if (!Rough && tape) store(tape + kOutput * hidden + i, output, n);
    });
  }

  Matrix encoded_;
};

struct CellsBackward {
  Matrix d_gates, d_h, d_c;

  CellsBackward(Index rows, Index hidden) : d_gates(rows, 4 * hidden), d_h(rows, hidden), d_c(rows, hidden) {}

  // Fills d_gates for the first `rows`, and takes their d_h and d_c back to the state before the step.
  template <class TapeOf>
  void step(const CellWeights& weights, Index rows, TapeOf tape_of) const {
    const Index hidden = d_h.width();
    const bool peepholes = weights.has_full_peepholes();
    const Destination cell = d_c.destination().accumulating();
    const View gates = d_gates.view(rows);
    for (Index row = 0; row < rows; ++row) through_state(d_gates[row], d_h[row], d_c[row], tape_of(row), hidden);
    through_diagonal(weights, kOutput, rows);
    if (peepholes) multiply(gates.columns(kOutput * hidden, hidden), weights.peephole_o, cell);
    for (Index row = 0; row < rows; ++row) through_cell(d_gates[row], d_c[row], tape_of(row), hidden);
    through_diagonal(weights, kInput, rows);
    through_diagonal(weights, kForget, rows);
    if (peepholes) multiply(gates.columns(0, 2 * hidden), weights.peephole_if, cell);
    multiply(gates, weights.hh, d_h.destination());
  }

 private:
  void through_diagonal(const CellWeights& weights, TapeField gate, Index rows) const {
    const float* peephole = weights.diagonal_of(gate);
    for (Index row = 0; peephole && row < rows; ++row) {
      each_vector(d_c.width(), [=, to = d_c[row], from = d_gates[row] + gate * d_c.width()](Index i, Index n) {
        store(to + i, load(to + i, n) + load(from + i, n) * load(peephole + i, n));
      });
    }
  }

  static void through_state(float* d_gates, const float* d_h, float* d_c, const float* tape, Index hidden) {
    each_vector(hidden, [=](Index i, Index n) {
      const Vec d = load(d_h + i, n), output = load(tape + kOutput * hidden + i, n);
      const Vec tanh_c = tanh(load(tape + kCell * hidden + i, n));
      store(d_gates + kOutput * hidden + i, output_gate_gradient(d, output, tanh_c), n);
      store(d_c + i, load(d_c + i, n) + cell_gradient(d, output, tanh_c));
    });
  }

  static void through_cell(float* d_gates, float* d_c, const float* tape, Index hidden) {
    each_vector(hidden, [=](Index i, Index n) {
      const auto kept = [=](TapeField field) { return load(tape + field * hidden + i, n); };
      const auto d =
          next_cell_gradients(load(d_c + i, n), kept(kInput), kept(kForget), kept(kCandidate), kept(kPreviousC));
      store(d_gates + kInput * hidden + i, d.input, n);
      store(d_gates + kForget * hidden + i, d.forget, n);
      store(d_gates + kCandidate * hidden + i, d.candidate, n);
      store(d_c + i, d.previous_c);
    });
  }
};

}  // namespace
}  // namespace opinsum
