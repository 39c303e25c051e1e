"""Wang and Ling's Table 3: four variants beside the classic systems, and re-ranking on and off."""

from collections.abc import Iterable, Mapping
from itertools import product

from opinsum.evaluation.controls import fixed_sentence
from opinsum.evaluation.table import SIGNIFICANT
from opinsum.experiments.datasets import MOVIES
from opinsum.experiments.findings import HEADINGS, Claim, Findings, cell, table
from opinsum.experiments.lab import BEST, Lab, Model, System
from opinsum.experiments.measure import Measure

METRICS = ("bleu-4", "bleu-1", "meteor-nltk", "rouge-su4-recall", "content", "length")
OURS, UNRANKED, CONTROL = "words (pre-trained) + features", "without re-ranking", "fixed-sentence control"
VARIANTS = {
    "words": Model(),
    "words (pre-trained)": Model(pretrained=True),
    "words + features": Model(features=True),
    OURS: BEST,
}


def run(labs: Mapping[str, Lab]) -> Findings:
    blocks, claims = [], []
    for name, lab in labs.items():
        rivals = ["Longest", "LexRank", "Submodular"] + (["Opinosis"] if name == MOVIES else [])
        systems = {rival: lab.baseline(rival.lower()) for rival in rivals}
        systems |= {variant: lab.model(model) for variant, model in VARIANTS.items()}
        systems[UNRANKED] = lab.model(BEST, "likeliest")
        systems[CONTROL] = lab.system(list(map(fixed_sentence, lab.dataset.test)))
        rows = ([label, *(_cell(system, systems[OURS], m) for m in METRICS)] for label, system in systems.items())
        blocks.append(table([name.capitalize(), *map(HEADINGS.__getitem__, METRICS)], rows))
        claims += _claims(lab, systems, rivals)
    note = f"\\* differs from the full system, *{OURS}*, by Wilcoxon's two-sided signed-rank test, p < {SIGNIFICANT}."
    return Findings("Summaries (Table 3) and re-ranking", [*blocks, note], claims)


def _cell(system: System, ours: System, metric: str) -> str:
    return cell(system(metric)) + (" \\*" if (system(metric) - ours(metric)).p_value < SIGNIFICANT else "")


def _claims(lab: Lab, systems: Mapping[str, System], rivals: list[str]) -> list[Claim]:
    def leads(others: Iterable[str], *metrics: str) -> dict[str, Measure]:
        return {
            f"{HEADINGS[m]} over {other}": systems[OURS](m) - systems[other](m) for other, m in product(others, metrics)
        }

    def mean(metric: str, pretrained: bool) -> Measure:
        return Measure.mean(systems[name](metric) for name, model in VARIANTS.items() if model.pretrained == pretrained)

    def epochs(features: bool) -> Measure:
        return Measure.mean(lab.best_epoch(model) for model in VARIANTS.values() if model.features == features)

    bleus = "bleu-4", "bleu-1"
    gains = {"The full system has a higher BLEU than the classic systems": leads(rivals, *bleus)}
    if lab.dataset.name == MOVIES:
        gains["The full system leads them in METEOR and ROUGE"] = leads(rivals, "meteor-nltk", "rouge-su4-recall")
        gains["Our own check: the full system beats the control"] = leads([CONTROL], *bleus, "content")
    gains |= {
        "The full system has the best BLEU of the four variants": leads(
            [name for name in VARIANTS if name != OURS], *bleus
        ),
        "Pre-trained vectors help": {HEADINGS[m]: mean(m, True) - mean(m, False) for m in bleus},
        "Features speed convergence": {"Epochs saved": epochs(False) - epochs(True)},
        "Re-ranking helps": leads([UNRANKED], *bleus, "meteor-nltk"),
    }
    return [Claim(f"{text} ({lab.dataset.name})", gain) for text, gain in gains.items()]
