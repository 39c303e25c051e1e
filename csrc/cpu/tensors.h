// Reads torch tensors through their Python attributes, so that the module needs neither torch's headers nor its ABI.
#pragma once

#include <dlfcn.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <type_traits>

#include "api.h"
#include "runtime.h"

namespace opinsum {

namespace py = pybind11;

// Set when the module is imported, and never released: the interpreter is gone before static objects are.
struct Torch {
  py::handle float32, int64, boolean, get_num_threads;
  py::handle dtype, is_cpu, is_contiguous, shape, stride, data_ptr;

  void import() {
    const py::object torch = py::module_::import("torch");
    const auto member = [&](const char* name) { return py::object(torch.attr(name)).release(); };
    float32 = member("float32");
    int64 = member("int64");
    boolean = member("bool");
    get_num_threads = member("get_num_threads");
    dtype = PyUnicode_InternFromString("dtype");
    is_cpu = PyUnicode_InternFromString("is_cpu");
    is_contiguous = PyUnicode_InternFromString("is_contiguous");
    shape = PyUnicode_InternFromString("shape");
    stride = PyUnicode_InternFromString("stride");
    data_ptr = PyUnicode_InternFromString("data_ptr");
  }

  // Looked up among the libraries that torch has loaded, so that nothing links to them.
  static Pool parallel_for() {
    const std::string path = py::str(py::module_::import("torch._C").attr("__file__"));
    void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    void* function = library ? dlsym(library, "torch_parallel_for") : nullptr;
    if (!function) throw py::import_error("opinsum needs torch 2.11 or later: this one has no torch_parallel_for");
    return reinterpret_cast<Pool>(function);
  }

  template <class T>
  T* elements(py::handle tensor) const {
    using Element = std::remove_const_t<T>;
    const py::handle wanted = std::is_same_v<Element, float>  ? float32
                              : std::is_same_v<Element, bool> ? boolean
                                                              : int64;
    if (!wanted.is(py::getattr(tensor, dtype)) || !tensor.attr(is_cpu).cast<bool>())
      throw py::type_error("this kernel takes " + std::string(py::str(wanted)) + " on the CPU");
    return reinterpret_cast<T*>(tensor.attr(data_ptr)().cast<uintptr_t>());
  }
};

inline Torch torch;

}  // namespace opinsum

namespace pybind11::detail {

template <class T>
struct type_caster<opinsum::Array<T>> {
  PYBIND11_TYPE_CASTER(opinsum::Array<T>, const_name("Tensor"));

  bool load(handle tensor, bool) {
    using opinsum::torch;
    if (tensor.is_none()) return true;
    const tuple shape = tensor.attr(torch.shape);
    if (shape.size() > 3 || !tensor.attr(torch.is_contiguous)().cast<bool>())
      throw value_error("this kernel takes contiguous tensors of at most three axes");
    value = {torch.elements<T>(tensor), {1, 1, 1}, true};
    for (size_t axis = 0; axis < shape.size(); ++axis) value.size[axis] = shape[axis].cast<opinsum::Index>();
    if constexpr (!std::is_const_v<T>) opinsum::prefer_huge_pages(value.data, value.count() * sizeof(T));
    return true;
  }
};

template <>
struct type_caster<opinsum::Strided> {
  PYBIND11_TYPE_CASTER(opinsum::Strided, const_name("Tensor"));

  bool load(handle tensor, bool) {
    using opinsum::torch;
    const tuple shape = tensor.attr(torch.shape), strides = tensor.attr(torch.stride)();
    if (shape.size() != 2 && shape.size() != 3) throw value_error("this kernel takes a matrix or a batch of matrices");
    value = {torch.elements<const float>(tensor), {1, 1, 1}, {}};
    for (size_t axis = 0, first = 3 - shape.size(); axis < shape.size(); ++axis) {
      value.size[first + axis] = shape[axis].cast<opinsum::Index>();
      value.stride[first + axis] = strides[axis].cast<opinsum::Index>();
    }
    return true;
  }
};

template <>
struct type_caster<opinsum::CellParameters> {
  PYBIND11_TYPE_CASTER(opinsum::CellParameters, const_name("CellParameters"));

  bool load(handle parameters, bool) {
    const auto [weight_ih, weight_hh, weight_ch, bias_ih, bias_hh] = parameters.cast<std::array<opinsum::In, 5>>();
    value = {weight_ih, weight_hh, weight_ch, bias_ih, bias_hh};
    return true;
  }
};

}  // namespace pybind11::detail
