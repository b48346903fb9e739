"""Attention maps whose tokens would upset a careless chart."""

import torch

from transformer.translator import AttentionMaps

SOURCE = ["<b>x</b>", "</script>", "a,b", '"it\'s"', "\\n\\", "the", "the", "007", "1e3", "1.0"]
SOURCE += ["狗在跑", "&lt;", "$&", "null", "</s>"]
TARGET = ["<s>", "▁die", "▁die", "<img src=x>", "2017-06-12", "datum.x", "猫"]


def random_maps(source=SOURCE, target=TARGET, depths=(3, 2), heads=2):
    def weights(layers, queries, keys):
        return (3 * torch.randn(layers, heads, len(queries), len(keys))).double().softmax(dim=-1)

    return AttentionMaps(
        source,
        target,
        encoder=weights(depths[0], source, source),
        decoder=weights(depths[1], target, target),
        cross=weights(depths[1], target, source),
    )
