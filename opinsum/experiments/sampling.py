"""Wang and Ling's Figure 4: how the units that a model trains on are chosen."""

from collections.abc import Mapping

from opinsum.experiments.datasets import MOVIES
from opinsum.experiments.findings import HEADINGS, Claim, Findings, Plot
from opinsum.experiments.generators import Generator
from opinsum.experiments.lab import Lab
from opinsum.experiments.measure import Measure

METRICS = ("bleu-4", "bleu-1", "meteor-nltk")
SAMPLINGS = {"importance": "Importance", "uniform": "Uniform", "top": "Top K"}


def run(labs: Mapping[str, Lab]) -> Findings:
    lab = labs[MOVIES]
    counts = lab.setup.size.unit_counts
    systems = {
        (sampling, units): lab.generator(Generator(pretrained=True, sampling=sampling, units=units))
        for units in counts
        for sampling in SAMPLINGS
    }

    def lead(metric: str, first: str, second: str) -> tuple[str, Measure]:
        gains = (systems[first, units](metric) - systems[second, units](metric) for units in counts)
        return f"{HEADINGS[metric]}, {first} over {second}", Measure.mean(gains)

    claims = [
        Claim(
            "Importance and top-K sampling beat uniform in BLEU",
            dict(lead(metric, first, "uniform") for metric in ("bleu-4", "bleu-1") for first in ("importance", "top")),
        ),
        Claim(
            "Importance sampling has the best METEOR",
            dict(lead("meteor-nltk", "importance", second) for second in ("uniform", "top")),
        ),
    ]
    panels = {
        HEADINGS[metric]: {
            label: {str(units): systems[sampling, units](metric) for units in counts}
            for sampling, label in SAMPLINGS.items()
        }
        for metric in METRICS
    }
    plot = Plot("sampling.png", panels, "K")
    note = "The model is *words (pre-trained)*, on the movies. The claims are judged on the mean over K."
    return Findings("Sampling (Figure 4)", [] if plot.is_empty else [plot.as_table("K = {}"), note], claims, plot)
