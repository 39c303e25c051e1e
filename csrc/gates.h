// The pointwise arithmetic of an LSTM step (Wang and Ling, Eq. 5) and its gradient, shared by the CPU and CUDA
// kernels. T is a float or a SIMD vector. Gates arrive already squashed, since each kind of hardware has its own
// fastest sigmoid and tanh.
#pragma once

#ifdef __CUDACC__
#define OPINSUM_INLINE __device__ __forceinline__
#else
#define OPINSUM_INLINE static inline __attribute__((always_inline))
#endif

namespace opinsum {

// The tape keeps these for each row and direction, H floats apiece. The first four are also the order of the gates.
enum TapeField { kInput, kForget, kCandidate, kOutput, kPreviousH, kPreviousC, kCell, kTapeFields };

template <class T>
OPINSUM_INLINE T next_cell(T input, T forget, T candidate, T previous_c) {
  return forget * previous_c + input * candidate;
}

// Gradients are with respect to a gate's value before squashing.
template <class T>
OPINSUM_INLINE T output_gate_gradient(T d_h, T output, T tanh_c) {
  return d_h * tanh_c * output * (1.f - output);
}

// What d_h adds to the cell's gradient, apart from the path through the output gate's peephole.
template <class T>
OPINSUM_INLINE T cell_gradient(T d_h, T output, T tanh_c) {
  return d_h * output * (1.f - tanh_c * tanh_c);
}

template <class T>
struct CellGradients {
  T input, forget, candidate, previous_c;
};

template <class T>
OPINSUM_INLINE CellGradients<T> next_cell_gradients(T d_c, T input, T forget, T candidate, T previous_c) {
  return {d_c * candidate * input * (1.f - input), d_c * previous_c * forget * (1.f - forget),
          d_c * input * (1.f - candidate * candidate), d_c * forget};
}

}  // namespace opinsum
