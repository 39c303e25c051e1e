"""One optimiser step. On a GPU it is replayed from a CUDA graph, and never waits for the device."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.optim.adamw import adamw

from opinsum.distributed import gradient_group, world_size
from opinsum.model.seq2seq import Seq2Seq
from opinsum.model.submodules import is_plain
from opinsum.ops.adagrad import EPSILON, adagrad
from opinsum.ops.card.verdict import REPLAY
from opinsum.ops.dispatch import has_kernels
from opinsum.ops.graphs import GraphCache

RECORDED_SHAPES = 256


class _SharedGradients:
    """Averages gradients in one message after the backward pass, which leaves that pass free to be a CUDA graph."""

    def __init__(self, model: nn.Module, parameters: list[Tensor]) -> None:
        self._parameters, self._group = parameters, gradient_group(parameters[0].device)
        self._flat = parameters[0].new_empty(sum(parameter.numel() for parameter in parameters))
        for parameter in model.parameters():
            dist.broadcast(parameter.detach(), 0, self._group)

    def collect(self) -> None:
        grads = [torch.zeros_like(p) if p.grad is None else p.grad for p in self._parameters]
        torch.cat([grad.flatten() for grad in grads], out=self._flat)
        for parameter in self._parameters:
            parameter.grad = None

    def average(self) -> None:
        """Leaves the mean in the parameters."""
        dist.all_reduce(self._flat.div_(world_size()), group=self._group)
        means = self._flat.split([parameter.numel() for parameter in self._parameters])
        for parameter, mean in zip(self._parameters, means, strict=True):
            parameter.grad = mean.view_as(parameter)


class TrainStep:
    """Call it with the model's arguments to train on one batch; it returns the loss.

    Each distinct shape of batch is recorded once, so pad to a few lengths. Adagrad touches only the embedding rows that
    a batch uses. Under `torch.distributed`, gradients are averaged over the processes. A process that runs out of
    GPU memory takes its batches in parts from then on. A model with a hook or a wrapper takes plain steps.
    """

    def __init__(
        self,
        model: Seq2Seq,
        optimizer: Literal["adagrad", "adamw"] = "adagrad",
        learning_rate: float = 0.05,
        weight_decay: float = 0.0,
        clip_norm: float | None = None,
    ) -> None:
        if optimizer not in ("adagrad", "adamw"):
            raise ValueError(f'optimizer must be "adagrad" or "adamw", not {optimizer!r}')
        if weight_decay and optimizer == "adagrad":
            raise ValueError("weight_decay needs AdamW")
        self.model, self._optimizer, self._weight_decay, self._clip_norm = model, optimizer, weight_decay, clip_norm
        self._parameters: dict[str, Tensor] = {name: p for name, p in model.named_parameters() if p.requires_grad}
        device = model.output_bias.device
        self._rate = torch.full((), learning_rate, device=device)
        kinds = ["squares"] if optimizer == "adagrad" else ["means", "squares"]
        self._state = {kind: [torch.zeros_like(p) for p in self._parameters.values()] for kind in kinds}
        if optimizer == "adamw":
            self._state["steps"] = [torch.zeros((), device=device) for _ in self._parameters]

        self._shared = _SharedGradients(model, list(self._parameters.values())) if world_size() > 1 else None
        self._has_kernel = optimizer == "adagrad" and has_kernels(model.output_bias, "adagrad")
        self._sparse = self._has_kernel and model.output is not None and clip_norm is None and not self._shared
        self._sparse &= model.output_bias.dtype == torch.float32  # all that the kernels for rows take
        self._graphs: GraphCache[tuple[torch.cuda.CUDAGraph, Tensor]] | None = None
        if device.type == "cuda" and model.ops.capturable and has_kernels(model.output_bias, REPLAY):
            self._graphs = GraphCache(device, RECORDED_SHAPES)
        self._parts = 1

    def __call__(
        self,
        source: Tensor,
        source_lengths: Tensor,
        target: Tensor,
        target_lengths: Tensor,
        source_features: Tensor | None = None,
    ) -> Tensor:
        batch = source, source_lengths.to(source.device), target, target_lengths.to(source.device), source_features
        loss = self._in_parts(batch)
        if self._shared:
            self._shared.average()
            self._update()
        return loss

    def set_learning_rate(self, learning_rate: float) -> None:
        self._rate.fill_(learning_rate)

    def state_dict(self) -> dict[str, Tensor]:
        return {
            f"{kind}.{name}": tensor
            for kind, tensors in self._state.items()
            for name, tensor in zip(self._parameters, tensors, strict=True)
        }

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for name, tensor in self.state_dict().items():
            tensor.copy_(state[name])

    def _is_as_built(self) -> bool:
        """Asked at every step: a replay would skip a hook added since, and a hook may need dense gradients."""
        return is_plain(self.model, type(self.model)) and self.model.is_as_built()

    def _in_parts(self, batch: Sequence[Any]) -> Tensor:
        while True:
            try:
                return self._replay(batch)
            except torch.OutOfMemoryError:
                if self._parts >= len(batch[0]):
                    raise
                self._parts, self._graphs = 2 * self._parts, None

    def _replay(self, batch: Sequence[Tensor | None]) -> Tensor:
        def replay(recording: tuple[torch.cuda.CUDAGraph, Tensor]) -> Tensor:
            graph, loss = recording
            graph.replay()
            return loss.clone()

        if self._graphs is None or not self._is_as_built():
            return self._step(*batch)
        mode = (self.model.training, self.model.dropout.p, self.model.output_bias.data_ptr())
        return self._graphs.run(mode, batch, self._step, partial(self._graphs.capture, self._step), replay)

    def _backward(self, batch: Sequence[Any]) -> Tensor:
        """Leaves the gradient of the batch's loss in the parameters, and returns that loss."""
        if self._parts == 1:
            loss = self.model(*batch)
            loss.backward()
            return loss.detach()
        size, words, losses = -(-len(batch[0]) // self._parts), batch[3] + 1, []
        for first in range(0, len(words), size):
            rows = slice(first, first + size)
            loss = self.model(*(None if x is None else x[rows] for x in batch)) * words[rows].sum() / words.sum()
            loss.backward()
            losses.append(loss.detach())
        return torch.stack(losses).sum()

    def _step(self, *batch: Tensor | None) -> Tensor:
        """All that needs no other process, and so can be recorded."""
        self.model.zero_grad()
        with self._embedding_gradients(), torch.enable_grad():
            loss = self._backward(batch)
        if self._shared:
            self._shared.collect()
        else:
            self._update()
        return loss

    @torch.no_grad()
    def _update(self) -> None:
        parameters, squares = list(self._parameters.values()), self._state["squares"]
        if self._clip_norm is not None:
            nn.utils.clip_grad_norm_(parameters, self._clip_norm, foreach=True)
        grads = [p.grad for p in parameters if p.grad is not None]
        self.model.zero_grad()
        if self._optimizer == "adamw":
            adamw(
                parameters, grads, self._state["means"], squares, [], self._state["steps"],
                fused=True, amsgrad=False, beta1=0.9, beta2=0.999, lr=self._rate,
                weight_decay=self._weight_decay, eps=1e-8, maximize=False,
            )  # fmt: skip
        elif self._has_kernel:
            adagrad(parameters, grads, squares, self._rate)
        else:
            for parameter, grad, square in zip(parameters, grads, squares, strict=True):
                parameter.addcdiv_(grad * -self._rate, square.addcmul_(grad, grad).sqrt().add_(EPSILON))

    @contextmanager
    def _embedding_gradients(self) -> Iterator[None]:
        """Sparse for this step only, since the model's other users may have any optimiser."""
        embeddings = self.model.source_embedding, self.model.target_embedding
        before = [embedding.sparse for embedding in embeddings]
        is_sparse = self._sparse and self._is_as_built()
        for embedding in embeddings:
            embedding.sparse = is_sparse
        try:
            yield
        finally:
            for embedding, sparse in zip(embeddings, before, strict=True):
                embedding.sparse = sparse
