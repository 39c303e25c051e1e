"""Rossiello et al.: does linguistic knowledge in the output layer mend grammar, and stand in for data?"""

from collections.abc import Mapping
from dataclasses import replace

from opinsum.experiments.datasets import MOVIES
from opinsum.experiments.findings import HEADINGS, Claim, Findings, Plot, cell, table
from opinsum.experiments.generators import Generator
from opinsum.experiments.grammar import shuffled
from opinsum.experiments.lab import WELL_FORMED, Lab
from opinsum.experiments.measure import Measure

PERCENTS = (10, 30, 100)
QUALITY = ("rouge-su4", "bleu-4")
METRICS = (*QUALITY, WELL_FORMED, "length")
PLAIN = Generator(context_output=True)
LAYERS = {"softmax": "No knowledge", "log-linear": "Log-linear", "factor-graph": "Factor graph"}
INFORMED = ("log-linear", "factor-graph")
ARCHITECTURES = {
    "Elman": replace(PLAIN, cell="elman"),
    "GRU": replace(PLAIN, cell="gru"),
    "LSTM": PLAIN,
    "LSTM, no context in the output": Generator(),
}


def run(labs: Mapping[str, Lab]) -> Findings:
    lab = labs[MOVIES]
    systems = {
        (layer, percent): lab.generator(replace(PLAIN, output_layer=layer, percent=percent))
        for percent in PERCENTS
        for layer in LAYERS
    }

    def gain(layer: str, metric: str, percents: tuple[int, ...]) -> Measure:
        """Over the plain output layer, as a mean over the amounts of data."""
        return Measure.mean(
            systems[layer, percent](metric) - systems["softmax", percent](metric) for percent in percents
        )

    claims = []
    for layer in INFORMED:
        grammar = {HEADINGS[WELL_FORMED]: gain(layer, WELL_FORMED, PERCENTS)}
        quality = {HEADINGS[metric]: gain(layer, metric, PERCENTS[:-1]) for metric in QUALITY}
        claims += [
            Claim(f"The {layer} output makes fewer grammar errors", grammar),
            Claim(f"The {layer} output writes better summaries from little data", quality),
        ]
    panels = {
        HEADINGS[metric]: {
            label: {str(percent): systems[layer, percent](metric) for percent in PERCENTS}
            for layer, label in LAYERS.items()
        }
        for metric in METRICS
    }
    plot = Plot("prior-knowledge.png", panels, "% of the training data")
    cells = {name: lab.generator(generator) for name, generator in ARCHITECTURES.items()}
    rows = [
        [name, *(cell(results(metric)) for metric in METRICS)]
        for name, results in cells.items()
        if not results(METRICS[0]).is_withheld
    ]
    blocks = [] if plot.is_empty else [plot.as_table("{}% of the data"), _note(lab)]
    if rows:
        blocks.append(table(["Cell", *panels], rows))
    return Findings("Prior knowledge (Rossiello et al.)", blocks, claims, plot)


def _note(lab: Lab) -> str:
    human = [cluster.references[0] for cluster in lab.dataset.test]
    ceiling, floor = (cell(lab.score(texts)(WELL_FORMED)) for texts in (human, shuffled(human)))
    return (
        "The models are LSTMs with the context in the output layer and no pre-trained vectors, on the movies. Grammar "
        "is judged on the mean over the three amounts of data, and quality on the mean over the two smaller. For "
        f"scale, *well formed* is {ceiling} for the editors' summaries, and {floor} with their words shuffled."
    )
