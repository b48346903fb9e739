"""Chapters 18, 21 and 23: other layers, what heads learn, and the descendants."""

import torch
from torch import Tensor

from transformer.exercises.kit import Slips, checks


@checks(
    "reach",
    lambda draw: [(3, [1, 3]), (3, [1]), (5, [1, 1, 1]), (3, [1, 3, 9]), (7, [4, 2]), (1, [5])],
    field="This is the width of the whole receptive field. The reach is to one side.",
    both_sides="You count both sides. A centred filter reaches k // 2 steps each way.",
    whole_filter="Each layer adds k steps. A centred filter reaches k // 2 steps each way.",
    undilated="The dilations are ignored. Each step of a filter covers that many positions.",
    widest="Only the widest layer counts. The reaches of all the layers add up.",
)
def reach(slips: Slips, k: int, dilations: list[int]) -> int:
    steps = k if "whole_filter" in slips else k - 1 if "both_sides" in slips else k // 2
    total = steps * (len if "undilated" in slips else max if "widest" in slips else sum)(dilations)
    return 2 * total + 1 if "field" in slips else total


@checks(
    "lucky-head",
    lambda draw: [(2, 2, 1), (3, 2, 2), (1, 5, 1), (48, 12, 1), (40, 4, 3)],
    added="The heads' chances are added, which can pass 1. Find the chance that all fail.",
    one_head="This is the chance for one given head. Any of the heads may be the lucky one.",
    any_head="This lets a different head be right in each sentence. One head must find them all.",
    none="This is the chance that no head is lucky. Subtract it from 1.",
)
def lucky_head(slips: Slips, heads: int, words: int, sentences: int) -> float:
    if "any_head" in slips:
        return (1 - (1 - 1 / words) ** heads) ** sentences
    one = 1 / words**sentences
    chance = one if "one_head" in slips else 1 - (1 - one) ** heads
    return heads * one if "added" in slips else 1 - chance if "none" in slips else chance


@checks(
    "word-guess",
    lambda draw: [
        (torch.tensor([0.4, 0.25, 0.35]), [1, 2]),
        (torch.tensor([0.3, 0.3, 0.4]), [2, 1]),
        (torch.tensor([0.3, 0.05, 0.25, 0.2, 0.2]), [2, 1, 2]),
        (torch.tensor([0.05, 0.5, 0.3, 0.15]), [2, 1, 1]),
        (torch.tensor([0.1, 0.2, 0.7]), [1, 1, 1]),
    ],
    planted="Words of several tokens lose when they should win.",
    largest="A word counts only its largest weight. Add up the weights of its tokens.",
    first="A word counts only its first token. Add up the weights of all of them.",
    token="This is the number of the best token. Return that of the best word.",
)
def word_guess(slips: Slips, weights: Tensor, sizes: list[int]) -> int:
    if "token" in slips:
        return int(weights.argmax())
    join = torch.mean if "planted" in slips else torch.max if "largest" in slips else torch.sum
    words = [join(part[:1] if "first" in slips else part) for part in weights.split(sizes)]
    return int(torch.stack(words).argmax())


@checks(
    "temperature",
    lambda draw: [(draw(1, 3), 2.0), (draw(2, 2), 0.5), (draw(2, 4), 1.0), (draw(3, 9), 0.1)],
    planted="The tokens keep the same proportions at every temperature.",
    multiplied="The logits are multiplied by the temperature, so heat makes the choice surer.",
    ignored="The temperature has no effect. It must divide the logits, before the softmax.",
    twice="The softmax is taken twice. Divide the logits themselves.",
    axis="The softmax runs over the wrong axis, the rows. It must run over the vocabulary.",
)
def with_temperature(slips: Slips, logits: Tensor, temperature: float) -> Tensor:
    if "planted" in slips:
        return logits.softmax(-1) / temperature
    logits = logits.softmax(-1) if "twice" in slips else logits
    power = 0 if "ignored" in slips else 1 if "multiplied" in slips else -1
    return (logits * temperature**power).softmax(0 if "axis" in slips else -1)


@checks(
    "patches",
    lambda draw: [(torch.arange(16.0).view(4, 4), 2), (draw(2, 6), 2), (draw(6, 9), 3)],
    strips="Each row is a run of pixels in reading order. A patch is a square: move an axis.",
    columns="The patches run down the columns. They must run along the rows.",
    flipped="The pixels of each patch run down its columns. They must run along its rows.",
    scattered="Each row takes one pixel from every patch. Cut an axis into (patches, size).",
)
def patches(slips: Slips, image: Tensor, size: int) -> Tensor:
    if "strips" in slips:
        return image.reshape(-1, size * size)
    if "scattered" in slips:
        grid = image.reshape(size, len(image) // size, size, -1).permute(1, 3, 0, 2)
    else:
        grid = image.unfold(0, size, size).unfold(1, size, size)  # (down, across, size, size)
    grid = grid.transpose(0, 1) if "columns" in slips else grid
    return (grid.mT if "flipped" in slips else grid).reshape(-1, size * size)
