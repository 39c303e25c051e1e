"""The layers and the model in plain PyTorch. `opinsum.fused` has the same classes and state_dicts."""

from opinsum.model import layers, op_sets, seq2seq

__all__ = ["PeepholeLSTM", "PeepholeLSTMCell", "Seq2Seq"]


class PeepholeLSTM(layers.PeepholeLSTM):
    ops = op_sets.REFERENCE


class PeepholeLSTMCell(layers.PeepholeLSTMCell):
    ops = op_sets.REFERENCE


class Seq2Seq(seq2seq.Seq2Seq):
    ops = op_sets.REFERENCE
    encoder_class = PeepholeLSTM
    decoder_class = PeepholeLSTMCell
