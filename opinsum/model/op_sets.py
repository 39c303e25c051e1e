"""The ops that the model is made of, as references and as kernels."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from opinsum.ops import attention, decoder, linear, loss, lstm, search


@dataclass(frozen=True)
class OpSet:
    name: str
    linear: Callable[..., Tensor]
    attention: Callable[..., tuple[Tensor, Tensor]]
    lstm: Callable[..., tuple[Tensor, lstm.State | None]]
    decode: Callable[..., tuple[Tensor, Tensor]]
    target_log_probs: Callable[..., Tensor]
    beam_decoder: Callable[..., search.BeamDecoder]
    word_chooser: Callable[..., search.WordChooser]
    capturable: bool
    """No op waits for the device, so a search can be replayed from CUDA graphs."""


REFERENCE = OpSet(
    name="reference",
    linear=linear.reference,
    attention=attention.reference,
    lstm=lstm.reference,
    decode=decoder.reference,
    target_log_probs=loss.reference,
    beam_decoder=search.BeamDecoder,
    word_chooser=search.WordChooser,
    capturable=False,
)
FUSED = OpSet(
    name="fused",
    linear=linear.linear,
    attention=attention.attend,
    lstm=lstm.lstm,
    decode=decoder.decode,
    target_log_probs=loss.target_log_probs,
    beam_decoder=search.fused_beam_decoder,
    word_chooser=search.fused_word_chooser,
    capturable=True,
)
