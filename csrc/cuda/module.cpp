// Python's entry to the CUDA kernels. Each struct of launchers.h arrives as a tuple of addresses and sizes.
#include <pybind11/pybind11.h>

#include "launchers.h"

namespace py = pybind11;
using namespace opinsum;

namespace {

// Converts to whichever type the struct's field has.
struct Field {
  int64_t value;

  template <class T>
  operator T() const {
    if constexpr (std::is_pointer_v<T>)
      return reinterpret_cast<T>(value);
    else
      return static_cast<T>(value);
  }
};

template <class Struct, size_t... kIndices>
Struct unpack(const py::tuple& fields, std::index_sequence<kIndices...>) {
  return Struct{Field{fields[kIndices].template cast<int64_t>()}...};
}

template <class Struct, size_t kFields>
Struct unpack(const py::tuple& fields) {
  if (fields.size() != kFields) throw py::value_error("wrong number of kernel arguments");
  return unpack<Struct>(fields, std::make_index_sequence<kFields>{});
}

template <class Pass>
void lstm(const py::tuple& net, const py::tuple& io, int64_t stream) {
  run_lstm(unpack<Recurrence, 9>(net), unpack<Pass, 7>(io), Field{stream});
}

template <class Pass>
void decoder(const py::tuple& net, const py::tuple& io, const py::tuple& source, int64_t stream) {
  run_decoder(unpack<Recurrence, 9>(net), unpack<Pass, 7>(io), unpack<Source, 13>(source), Field{stream});
}

}  // namespace

PYBIND11_MODULE(_cuda, module) {
  module.attr("LARGEST_HIDDEN") = kLargestHidden;
  module.def("lstm_forward", lstm<Forward>);
  module.def("lstm_backward", lstm<Backward>);
  module.def("decoder_forward", decoder<Forward>);
  module.def("decoder_backward", decoder<Backward>);
}
