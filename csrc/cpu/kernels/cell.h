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

// Without peepholes, weight_ch has no rows and its products add nothing.
struct CellWeights {
  Packed hh, peephole_if, peephole_o;

  CellWeights() = default;

  CellWeights(View weight_hh, View weight_ch, Pass pass, Format format) {
    const Index gate = weight_ch.rows / 3;
    hh = pack_for(pass, weight_hh, format);
    peephole_if = pack_for(pass, weight_ch.slice(0, 2 * gate), format);
    peephole_o = pack_for(pass, weight_ch.slice(2 * gate, gate), format);
  }
};

struct Cells {
  Matrix gates, h, c;

  Cells(Index rows, Index hidden) : gates(rows, 4 * hidden), h(rows, hidden), c(rows, hidden) {}

  // Advances the first `rows`, whose `gates` hold their inputs' share. tape_of(row) is where to record one, or null.
  template <class TapeOf>
  void step(const CellWeights& weights, Index rows, TapeOf tape_of) const {
    const Destination sums = gates.destination().accumulating();
    multiply(h.view(rows), weights.hh, sums);
    multiply(c.view(rows), weights.peephole_if, sums);
    for (Index row = 0; row < rows; ++row) update_cell(gates[row], h[row], c[row], tape_of(row), h.width());
    multiply(c.view(rows), weights.peephole_o, sums.at(0, kOutput * h.width()));
    for (Index row = 0; row < rows; ++row) update_state(gates[row], h[row], c[row], tape_of(row), h.width());
  }

 private:
  static void update_cell(const float* gates, const float* h, float* c, float* tape, Index hidden) {
    each_vector(hidden, [=](Index i, Index n) {
      const auto gate = [=](TapeField field) { return load(gates + field * hidden + i, n); };
      const Vec input = sigmoid(gate(kInput)), forget = sigmoid(gate(kForget)), candidate = tanh(gate(kCandidate));
      const Vec previous = load(c + i, n), cell = next_cell(input, forget, candidate, previous);
      store(c + i, cell);
      if (!tape) return;
      const auto keep = [=](TapeField field, Vec value) { store(tape + field * hidden + i, value, n); };
      keep(kInput, input), keep(kForget, forget), keep(kCandidate, candidate);
      keep(kPreviousH, load(h + i, n)), keep(kPreviousC, previous), keep(kCell, cell);
    });
  }

  static void update_state(const float* gates, float* h, const float* c, float* tape, Index hidden) {
    each_vector(hidden, [=](Index i, Index n) {
      const Vec output = sigmoid(load(gates + kOutput * hidden + i, n));
      store(h + i, output * tanh(load(c + i, n)));
      if (tape) store(tape + kOutput * hidden + i, output, n);
    });
  }
};

struct CellsBackward {
  Matrix d_gates, d_h, d_c;

  CellsBackward(Index rows, Index hidden) : d_gates(rows, 4 * hidden), d_h(rows, hidden), d_c(rows, hidden) {}

  // Fills d_gates for the first `rows`, and takes their d_h and d_c back to the state before the step.
  template <class TapeOf>
  void step(const CellWeights& weights, Index rows, TapeOf tape_of) const {
    const Index hidden = d_h.width();
    const bool peepholes = weights.peephole_o.rows() > 0;
    const Destination cell = d_c.destination().accumulating();
    const View gates = d_gates.view(rows);
    for (Index row = 0; row < rows; ++row) through_state(d_gates[row], d_h[row], d_c[row], tape_of(row), hidden);
    if (peepholes) multiply(gates.columns(kOutput * hidden, hidden), weights.peephole_o, cell);
    for (Index row = 0; row < rows; ++row) through_cell(d_gates[row], d_c[row], tape_of(row), hidden);
    if (peepholes) multiply(gates.columns(0, 2 * hidden), weights.peephole_if, cell);
    multiply(gates, weights.hh, d_h.destination());
  }

 private:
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
