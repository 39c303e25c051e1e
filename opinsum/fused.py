"""The layers and the model on the fused kernels. `opinsum.eager` has the same classes and state_dicts."""

import copy
from typing import TypeVar

import torch
from torch import nn

from opinsum.model import op_sets
from opinsum.model.inference import InferringCell, InferringCells, InferringLSTM, InferringSeq2Seq, Kept

__all__ = ["PeepholeLSTM", "PeepholeLSTMCell", "Seq2Seq", "quantize"]

Module = TypeVar("Module", bound=nn.Module)


class PeepholeLSTM(InferringLSTM):
    ops = op_sets.FUSED


class PeepholeLSTMCell(InferringCell):
    ops = op_sets.FUSED


class Seq2Seq(InferringSeq2Seq):
    ops = op_sets.FUSED
    encoder_class = PeepholeLSTM
    decoder_class = PeepholeLSTMCell


def quantize(module: Module) -> Module:
    """A frozen copy for inference on the CPU, whose fused layers multiply in int8. They may lie anywhere within it.

    The copy keeps its float weights and their state_dict, and runs on them where a gradient or a trace is wanted.
    """
    if not isinstance(module, nn.Module) or not any(isinstance(part, InferringCells) for part in module.modules()):
        raise TypeError(f"{type(module).__name__} holds no opinsum.fused.PeepholeLSTM or PeepholeLSTMCell to quantize")
    for weight in module.parameters():
        if not weight.is_cpu:
            raise ValueError(f"int8 runs on the CPU, but the weights are on {weight.device}: call .cpu() first")
        if weight.dtype == torch.float64:
            raise TypeError("float64 weights never run on the kernels: call .float() first")
    with torch.inference_mode(False):  # which would stop torch from counting changes to the weights
        frozen = copy.deepcopy(module).eval().requires_grad_(False)
    for part in frozen.modules():
        if isinstance(part, InferringCells | InferringSeq2Seq):
            part.int8 = Kept()
    return frozen
