"""Launches the recurrences at every size, with ragged and out-of-range lengths, for compute-sanitizer.

run_recurrences.py Triton|CUDA
"""

import sys

import torch

from opinsum.ops import card, decoder, lstm


def random(*shape):
    return (torch.randn(shape) * 0.1).cuda().requires_grad_()


card.assume(torch.device("cuda", 0), card.Verdict.trusting(lstm=sys.argv[1], decoder=sys.argv[1]))
for hidden, batch in [(20, 700), (100, 3), (150, 1), (150, 29), (256, 17)]:
    steps, positions, attention = 3, 11, hidden // 2 + 1
    wild = torch.tensor([2**40, 2, -1, 1, 0] * batch)[:batch].cuda()
    spans = lstm.Spans.of_padded(
        batch, steps, wild.clamp_max(steps).index_fill(0, wild.new_tensor(-1), 2**40), wild.device
    )
    recurrent = lstm.Recurrent(random(2, 4 * hidden, hidden), random(2, 3 * hidden, hidden))
    for state in (None, (random(2, batch, hidden), random(2, batch, hidden))):
        lstm.lstm(random(batch * steps, 2, 4 * hidden), recurrent, spans, state)[0].sum().backward()

    memory = decoder.Memory(random(batch, positions, attention), random(batch, positions, 8), wild)
    shapes = [(attention, hidden), (attention,), (4 * hidden, 8), (4 * hidden, hidden), (3 * hidden, hidden)]
    weights = decoder.DecoderWeights(*(random(*shape) for shape in shapes))
    states, attended = decoder.decode(random(batch, steps, 4 * hidden), memory, weights)
    (states.sum() + attended.square().sum()).backward()
torch.cuda.synchronize()
