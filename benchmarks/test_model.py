import pytest
import rivals
import torch
from cases import matches
from numerics import DEFAULT_OPTIONS, assert_close, sharpen, twins
from torch.nn.utils.rnn import pad_sequence

from opinsum import fused
from opinsum.special_ids import END, FIRST_WORD, SEG, TITLE
from opinsum.training.step import TrainStep

WORDS, BEAMS = 25, {"paper": 20, "default": 24}
MODELS = {
    "paper": ((20_000, 300, 150, 100), {}),
    "default": ((9_000, 192, 192, 96), DEFAULT_OPTIONS | {"feature_size": 13}),
}
CONTENDERS = ["fused", "eager", "compile", "nn.LSTM", "nn.LSTM+compile"]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")


def left_out(contender, name, batch, size, *precision):
    """Ours records its own graphs, and a graph of 2,048 eager steps takes minutes to record."""
    return contender == "fused+graph" or (
        size > 128 and contender not in ("fused", "eager") and "nn.LSTM" not in contender
    )


def prepare(name, batch, size, device):
    """The paper's model reads `size` words. The default one reads `size` units of 8 to 40 words, so rows are ragged."""
    sizes, options = MODELS[name]
    pair = [sharpen(model, 2.0) for model in twins("Seq2Seq", device, *sizes, **options)]
    for model in pair:
        model.output_bias.data[:TITLE] = -30  # the rivals' search bans nothing

    def words(count):
        return torch.randint(FIRST_WORD, sizes[0], (count,))

    def units():
        return torch.cat([part for n in torch.randint(8, 41, (size,)) for part in (torch.tensor([SEG]), words(n))])[1:]

    rows = [words(size) if name == "paper" else units() for _ in range(batch)]
    source, lengths = pad_sequence(rows, batch_first=True).to(device), torch.tensor(list(map(len, rows))).to(device)
    features = torch.randn(*source.shape, pair[0].feature_size, device=device) if pair[0].feature_size else None
    return *pair, (source, lengths, features), words(batch * WORDS).view(batch, WORDS).to(device)


def describe(work, name, batch, size):
    return f"{work}, {name} model, B {batch}, " + (f"S {size:,}" if name == "paper" else f"{size} units")


def multiplications(model, lengths, steps):
    """Of a forward pass, with `steps` decoder steps for each source: those of the output layer, and the rest."""
    attention, hidden = model.query.weight.shape
    encoder = sum(p.numel() for p in model.encoder.parameters()) + model.key.weight.numel()
    output = model.output.weight.numel() if model.output else model.vocab_size * model.embed_size
    readout = model.readout.weight.numel() if model.readout else 0
    decoder = sum(p.numel() for p in model.decoder.parameters()) + attention * hidden + readout
    reading = int(lengths.sum()) * (encoder + steps * (attention + 2 * hidden))
    return len(lengths) * steps * output, reading + len(lengths) * steps * decoder


def checker(contender, want, tolerance):
    """`nn.LSTM` is another function, so only the size of its result can agree."""
    return lambda got: assert_close(got, want, 0.2 if "nn.LSTM" in contender else tolerance)


@matches(
    cpu=[("paper", 32, 128), ("default", 32, 16), ("paper", 32, 128, "bfloat16")],
    cuda=[("paper", 32, 128), ("paper", 32, 2048), ("default", 32, 16)],
    contenders=CONTENDERS,
    too_slow=left_out,
)
def test_training_step(measure, device, sizes, contender):
    name, batch, size, *precision = sizes
    model, reference, (source, lengths, features), target = prepare(name, batch, size, device)
    data = source, lengths, target, torch.full_like(lengths, WORDS), features
    with torch.no_grad():
        want = reference(*data)
    step, rival, prepared = (
        TrainStep(model, learning_rate=1e-4),
        rivals.Model(model, contender),
        rivals.Batch(source, lengths, features),
    )
    optimizer = None if contender == "fused" else rival.optimizer(1e-4)

    def run():
        with torch.autocast(device, torch.bfloat16, bool(precision)):
            if contender == "fused":
                return step(*data)
            loss = rival.loss(prepared, target)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    work = describe(" in ".join(["Training step", *precision]), name, batch, size)
    operations = 0 if precision else 6 * sum(multiplications(model, lengths, WORDS + 1))
    measure(work, device, contender, run, checker(contender, want, 1e-2 if precision else 2e-5), operations)


@matches(
    cpu=[("paper", 1, 128), ("paper", 8, 128), ("default", 1, 48), ("default", 8, 48)],
    cuda=[("paper", 1, 128), ("paper", 64, 128), ("default", 1, 48), ("default", 64, 48)],
    contenders=CONTENDERS,
    too_slow=left_out,
)
def test_decode(measure, device, sizes, contender):
    model, reference, (source, lengths, features), _ = prepare(*sizes, device)
    beam, length = BEAMS[sizes[0]], WORDS - 1  # and the end
    first = None if features is None else features[:1]
    want = reference.generate(source[:1], lengths[:1], beam, length, length, source_features=first).scores[0, 0]
    rival, prepared = rivals.Model(model, contender), rivals.Batch(source, lengths, features)

    def run():
        if contender == "fused":
            return model.generate(source, lengths, beam, length, length, source_features=features).scores
        return rival.search(prepared, beam, length)

    check = checker(contender, want, 2e-5)
    output, rest = multiplications(model, lengths, 1 + beam * length)  # the first step has one hypothesis
    operations = {"estimate": 2 * output, "float32": 2 * rest} if device == "cpu" else 2 * (output + rest)
    measure(describe("Decode", *sizes), device, contender, run, lambda scores: check(scores[0].max()), operations)


@pytest.mark.parametrize("batch", [1, 16])
@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_decode_a_films_reviews(measure, precision, batch):
    """As `opinsum summarize` searches: about 650 words a source, which allows a fifth of the vocabulary."""
    model, _, (source, lengths, features), _ = prepare("default", batch, 26, "cpu")
    bonus = torch.zeros(batch, model.vocab_size).masked_fill(torch.rand(batch, model.vocab_size) > 0.2, -torch.inf)
    bonus[:, END] = 0
    searcher, beam, length = fused.quantize(model) if precision == "int8" else model, BEAMS["default"], 20

    def run():
        return searcher.generate(source, lengths, beam, length, length, source_features=features, word_bonus=bonus)

    def check(best):
        want = model.score(source, lengths, best.tokens[:, 0], best.lengths[:, 0], features)
        assert_close(best.scores[:, 0], want, 0.02 if precision == "int8" else 2e-5)

    measure(describe(f"Decode in {precision}", "default", batch, 26), "cpu", "fused", run, check)
