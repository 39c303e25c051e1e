"""Wang and Ling's Table 3: four variants beside the classic systems, and re-ranking on and off."""

from collections.abc import Iterable, Mapping
from itertools import product

from opinsum.evaluation.controls import common_words, fixed_sentence
from opinsum.evaluation.table import SIGNIFICANT
from opinsum.experiments.datasets import MOVIES
from opinsum.experiments.findings import HEADINGS, Claim, Findings, cell, table
from opinsum.experiments.generators import BEST, Generator
from opinsum.experiments.lab import LIKELIEST, Lab, Results
from opinsum.experiments.measure import Measure

METRICS = ("bleu-4", "bleu-1", "meteor-nltk", "rouge-su4-recall", "content", "length")
BLEUS = ("bleu-4", "bleu-1")
FULL, UNRANKED = "words (pre-trained) + features", "without re-ranking"
VARIANTS = {
    "words": Generator(),
    "words (pre-trained)": Generator(pretrained=True),
    "words + features": Generator(features=True),
    FULL: BEST,
}
CONTROLS = {"common-words control": common_words, "fixed-sentence control": fixed_sentence}


def run(labs: Mapping[str, Lab]) -> Findings:
    blocks, claims = [], []
    for corpus, lab in labs.items():
        rivals = ["Longest", "LexRank", "Submodular"] + (["Opinosis"] if corpus == MOVIES else [])
        systems = {rival: lab.baseline(rival.lower()) for rival in rivals}
        systems |= {name: lab.generator(generator) for name, generator in VARIANTS.items()}
        systems[UNRANKED] = lab.generator(BEST, LIKELIEST)
        systems |= {name: lab.score(list(map(write, lab.dataset.test))) for name, write in CONTROLS.items()}
        rows = (
            [name, *(_starred(results(metric), systems[FULL](metric)) for metric in METRICS)]
            for name, results in systems.items()
            if not results(METRICS[0]).is_withheld
        )
        blocks.append(table([corpus.capitalize(), *(HEADINGS[metric] for metric in METRICS)], rows))
        claims += _claims(lab, systems, rivals)
    note = (
        f"If the full system, *{FULL}*, has a row, \\* marks what differs from it by Wilcoxon's two-sided signed-rank "
        f"test, p < {SIGNIFICANT}."
    )
    return Findings("Summaries (Table 3) and re-ranking", [*blocks, note], claims)


def _starred(measure: Measure, full: Measure) -> str:
    differs = not full.is_withheld and (measure - full).p_value < SIGNIFICANT
    return cell(measure) + (" \\*" if differs else "")


def _claims(lab: Lab, systems: Mapping[str, Results], rivals: list[str]) -> list[Claim]:
    def leads(others: Iterable[str], metrics: Iterable[str]) -> dict[str, Measure]:
        """By how much the full system beats each of the others, on each metric."""
        return {
            f"{HEADINGS[metric]} over {other}": systems[FULL](metric) - systems[other](metric)
            for other, metric in product(others, metrics)
        }

    def mean_score(metric: str, pretrained: bool) -> Measure:
        return Measure.mean(systems[name](metric) for name, each in VARIANTS.items() if each.pretrained == pretrained)

    def mean_epochs(features: bool) -> Measure:
        return Measure.mean(lab.best_epoch(each) for each in VARIANTS.values() if each.features == features)

    gains = {"The full system has a higher BLEU than the classic systems": leads(rivals, BLEUS)}
    if lab.dataset.name == MOVIES:
        gains["The full system leads them in METEOR and ROUGE"] = leads(rivals, ["meteor-nltk", "rouge-su4-recall"])
        gains["Our own check: the full system beats both controls"] = leads(CONTROLS, [*BLEUS, "content"])
    other_variants = [name for name in VARIANTS if name != FULL]
    gains |= {
        "The full system has the best BLEU of the four variants": leads(other_variants, BLEUS),
        "Pre-trained vectors help": {
            HEADINGS[metric]: mean_score(metric, pretrained=True) - mean_score(metric, pretrained=False)
            for metric in BLEUS
        },
        "Re-ranking helps": leads([UNRANKED], [*BLEUS, "meteor-nltk"]),
    }
    if lab.setup.size.seeds > 1:  # an epoch has no interval but that over the seeds
        gains["Features speed convergence"] = {"Epochs saved": mean_epochs(features=False) - mean_epochs(features=True)}
    return [Claim(f"{text} ({lab.dataset.name})", gain) for text, gain in gains.items()]
