"""Fitting a model. `opinsum.training.step` stands alone, so `train` and its text libraries load on first use."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opinsum.training.fit import train

__all__ = ["train"]


def __getattr__(name: str) -> Any:
    if name != "train":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from opinsum.training.fit import train

    return train
