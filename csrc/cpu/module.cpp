// opinsum._cpu: hands tensors to the kernels of the chosen instruction set, without the GIL.
#include <atomic>
#include <string>

#include "instruction_sets.h"
#include "tensors.h"

namespace opinsum {
namespace {

std::vector<InstructionSet> supported;
std::atomic<const InstructionSet*> chosen;

struct FollowTorchThreads {
  FollowTorchThreads() { set_thread_count(torch.get_num_threads().cast<int>()); }
};

using NativeCall = py::call_guard<FollowTorchThreads, py::gil_scoped_release>;

template <class Result, class... Arguments>
void bind(py::module_& module, const char* name, Result (*Kernels::*kernel)(Arguments...)) {
  const auto call = [kernel](Arguments... arguments) { return (chosen.load()->kernels->*kernel)(arguments...); };
  module.def(name, call, NativeCall());
}

py::list instruction_sets() {
  py::list names;
  for (const InstructionSet& set : supported) names.append(set.name);
  return names;
}

void use_instruction_set(const std::string& name) {
  const auto found = std::find_if(supported.begin(), supported.end(), [&](auto set) { return set.name == name; });
  if (found == supported.end())
    throw py::value_error("this processor runs " + std::string(py::str(instruction_sets())) + ", not " + name);
  chosen = &*found;
}

}  // namespace
}  // namespace opinsum

PYBIND11_MODULE(_cpu, module) {
  using namespace opinsum;
  torch.import();
  use_pool(torch.parallel_for());
  supported = supported_instruction_sets();
  chosen = &supported.front();

  module.def("instruction_sets", instruction_sets, "Those that this processor runs, fastest first.");
  module.def("instruction_set", [] { return chosen.load()->name; });
  module.def("use_instruction_set", use_instruction_set);
  module.def("thread_count", thread_count, NativeCall());

  py::class_<BeamDecoder>(module, "BeamDecoder").def("advance", &BeamDecoder::advance, NativeCall());
  py::class_<WordChooser>(module, "WordChooser").def("extend", &WordChooser::extend, NativeCall());
  py::class_<Layer>(module, "Layer")
      .def("run", &Layer::run, NativeCall())
      .def("run_padded", &Layer::run_padded, NativeCall());
  py::class_<Reader>(module, "Reader").def("run", &Reader::run, NativeCall());
  py::class_<Search>(module, "Search").def("run", &Search::run, NativeCall());
  py::class_<SearchParameters>(module, "SearchParameters")
      .def(py::init<In, Strided, In, In, Strided, In, In, In, In, In, In, In, In>());
  bind(module, "product", &Kernels::product);
  bind(module, "lstm_forward", &Kernels::lstm_forward);
  bind(module, "lstm_backward", &Kernels::lstm_backward);
  bind(module, "layer", &Kernels::layer);
  bind(module, "attention_forward", &Kernels::attention_forward);
  bind(module, "attention_backward", &Kernels::attention_backward);
  bind(module, "scores_backward", &Kernels::scores_backward);
  bind(module, "decoder_forward", &Kernels::decoder_forward);
  bind(module, "decoder_backward", &Kernels::decoder_backward);
  bind(module, "loss_forward", &Kernels::loss_forward);
  bind(module, "loss_backward", &Kernels::loss_backward);
  bind(module, "topk", &Kernels::topk);
  bind(module, "adagrad_rows", &Kernels::adagrad_rows);
  bind(module, "beam_decoder", &Kernels::beam_decoder);
  bind(module, "word_chooser", &Kernels::word_chooser);
  bind(module, "search", &Kernels::search);
  bind(module, "reader", &Kernels::reader);
  bind(module, "checksums", &Kernels::checksums);
}
