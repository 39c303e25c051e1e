"""The networks that the experiments train."""

from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Generator:
    """What the experiments vary. The defaults are the paper's plainest system, `words`."""

    pretrained: bool = False
    features: bool = False
    sampling: str = "importance"
    units: int = 5
    cell: str = "lstm"
    context_output: bool = False
    output_layer: str = "softmax"
    percent: int = 100  # of the training clusters

    @property
    def changes(self) -> list[str]:
        """How it differs from `words`, as in "pretrained=True"."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return [f"{field.name}={value}" for field, value in values if value != field.default]

    def file(self, seed: int) -> str:
        return ",".join([*self.changes, f"seed={seed}.jsonl"])

    @property
    def settings(self) -> dict[str, Any]:
        """Its changes to the `paper` preset."""
        names = "sampling", "units", "cell", "context_output", "output_layer"
        return {name: getattr(self, name) for name in names} | {"linguistic_input": self.features}


BEST = Generator(pretrained=True, features=True)
