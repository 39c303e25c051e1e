// Reads torch tensors through their Python attributes, so that the module needs neither torch's headers nor its ABI.
#pragma once

#include <pybind11/pybind11.h>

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
    float32 = member("float32"), int64 = member("int64"), boolean = member("bool");
    get_num_threads = member("get_num_threads");
    dtype = PyUnicode_InternFromString("dtype");
    is_cpu = PyUnicode_InternFromString("is_cpu");
    is_contiguous = PyUnicode_InternFromString("is_contiguous");
    shape = PyUnicode_InternFromString("shape");
    stride = PyUnicode_InternFromString("stride");
    data_ptr = PyUnicode_InternFromString("data_ptr");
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
    if constexpr (!std::is_const_v<T>)
      opinsum::prefer_huge_pages(value.data, value.size[0] * value.size[1] * value.size[2] * sizeof(T));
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

}  // namespace pybind11::detail
