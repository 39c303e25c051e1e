"""A layer's weights in ONNX Runtime, whose LSTM has diagonal peepholes, in float32 or dynamically quantized to int8."""

from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic


def _graph(layer):
    def both(name, order):
        """Its gates are i, o, f, g, and its peepholes i, o, f."""
        own = (getattr(layer, f"{name}_l0{suffix}").detach().chunk(len(order)) for suffix in ("", "_reverse"))
        return torch.stack([torch.cat([gates[i] for i in order]) for gates in own])

    w, r, *biases = (both(name, [0, 3, 1, 2]) for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"))
    weights, inputs = {"W": w, "R": r, "B": torch.cat(biases, 1)}, ["X", "W", "R", "B"]
    if layer.peephole == "diagonal":
        weights["P"] = both("weight_ch", [0, 2, 1])
        inputs += ["", "", "", "P"]
    return helper.make_graph(
        [helper.make_node("LSTM", inputs, ["Y"], hidden_size=layer.hidden_size, direction="bidirectional")],
        "layer",
        [helper.make_tensor_value_info("X", TensorProto.FLOAT, ["S", "B", layer.input_size])],
        [helper.make_tensor_value_info("Y", TensorProto.FLOAT, ["S", 2, "B", layer.hidden_size])],
        [numpy_helper.from_array(weight.numpy(), name) for name, weight in weights.items()],
    )


def session(layer, int8):
    """-> a function from an array [S,B,E] to one [S,2,B,H], which are its own layouts, on as many threads as torch."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    with TemporaryDirectory() as folder:
        path = Path(folder, "layer.onnx")
        onnx.save(helper.make_model(_graph(layer), opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
        if int8:
            # Without VNNI, full-range weights overflow its 16-bit sums. Seven bits are its cure, and cost no time.
            quantize_dynamic(path, path, reduce_range=not torch.cpu._is_vnni_supported())
        runner = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda x: runner.run(None, {"X": x})[0]
