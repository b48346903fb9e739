"""Checks for the chapters that rerun the paper's tables."""

from collections import Counter

import torch.nn.functional as F
from torch import Tensor

from transformer.exercises.kit import PLANTED, Slips, checks


@checks(
    "gated-unit",
    lambda draw: [(draw(2, 4),), (draw(1, 2),), (draw(2, 3, 8),)],
    gradients=True,
    swapped="The halves are the wrong way round. The content comes first, and the gate second.",
    raw="The gate has no sigmoid, so it is not between 0 and 1.",
    softmax="A softmax makes the gates compete. Each should open by itself, through a sigmoid.",
    tanh="The content passes through a tanh, as in an LSTM. Here it stays linear.",
)
def gated_unit(slips: Slips, x: Tensor) -> Tensor:
    content, gate = x.chunk(2, dim=-1)[:: -1 if "swapped" in slips else 1]
    gate = gate if "raw" in slips else gate.softmax(-1) if "softmax" in slips else gate.sigmoid()
    return (content.tanh() if "tanh" in slips else content) * gate


@checks(
    "causal-windows",
    lambda draw: [(draw(3), 3), (draw(4), 1), (draw(9), 5)],
    planted="A decoder with these windows would train to a suspiciously low loss.",
    ahead="The zeros are at the end, so each window looks forwards.",
    late="Each window stops one position early. A position may see itself.",
)
def causal_windows(slips: Slips, x: Tensor, k: int) -> Tensor:
    before = k // 2 if PLANTED in slips else 0 if "ahead" in slips else k - ("late" not in slips)
    return F.pad(x, (before, k)).unfold(0, k, 1)[: len(x)]


@checks(
    "gap-error",
    lambda draw: [(draw(2), draw(2)), (draw(3), draw(3)), (draw(3), draw(6))],
    biased="The variances divide by n. For a few samples of something larger, divide by n - 1.",
    single="This is the noise of two single runs. A mean of n runs has 1/n of the variance.",
    deviations="Standard deviations do not add. Add the variances, and then take the root.",
)
def gap_error(slips: Slips, a: Tensor, b: Tensor) -> Tensor:
    first, second = (
        x.var(correction=int("biased" not in slips)) / (1 if "single" in slips else len(x))
        for x in (a, b)
    )
    return first.sqrt() + second.sqrt() if "deviations" in slips else (first + second).sqrt()


@checks(
    "levelled-off",
    lambda draw: [
        ([6.0, 6.5],),
        ([9.0, 8.0],),
        ([8.0, 7.96],),
        ([12.0, 7.0, 6.995],),
    ],
    planted="With this rule, a run that overfits may never be stopped.",
    absolute="The gain is compared with 0.01. It should be compared with 1% of the perplexity.",
    first="The newest perplexity is compared with the first. Use the one just before it.",
)
def levelled_off(slips: Slips, perplexities: list[float]) -> bool:
    before = perplexities[0 if "first" in slips else -2]
    gain = (before - perplexities[-1]) / (1 if "absolute" in slips else before)
    return (abs(gain) if PLANTED in slips else gain) < 0.01


Bracket = tuple[str, int, int]
S, NP, VP = ("S", 0, 3), ("NP", 0, 1), ("VP", 1, 3)


@checks(
    "matching-brackets",
    lambda draw: [
        ([S, S], [S]),
        ([NP, NP], [NP, NP]),
        ([S, NP, ("NP", 1, 3)], [S, NP, VP]),
        ([VP], [VP, VP, S]),
        ([], [S]),
    ],
    planted="With this count, some parses have a recall above 100%.",
    sets="A set forgets repeats. A bracket that is twice in both trees matches twice.",
    unlabelled="The labels are ignored. A match needs the same label and the same words.",
    reversed="Repeats in the reference now match one bracket of ours again and again.",
)
def matching_brackets(slips: Slips, ours: list[Bracket], theirs: list[Bracket]) -> int:
    if PLANTED in slips or "reversed" in slips:
        each, among = (ours, theirs) if PLANTED in slips else (theirs, ours)
        return sum(bracket in among for bracket in each)
    start = "unlabelled" in slips
    shared = Counter(b[start:] for b in ours) & Counter(b[start:] for b in theirs)
    return len(shared) if "sets" in slips else shared.total()
