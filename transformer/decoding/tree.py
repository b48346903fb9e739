"""A key-value cache for beam search in which nothing is moved when the beams change places.

A sentence's beams share one copy of its memory, and one list of every key and value that any of
them has made. A mask tells each beam which entries of that list are its own ancestors.
"""

import math
from functools import partial
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor

from transformer.decoding.cache import CachedStepper, LayerCache
from transformer.model.multi_head import MultiHeadAttention


class Tree(NamedTuple):
    """The state of a search. Its rows come in groups of equal size, one for each sentence."""

    caches: list[LayerCache]  # (sentences, heads, room, d_k), filled up to `entries`
    memory_mask: Tensor  # (sentences, 1, source)
    ancestors: Tensor  # (sentences, beams, entries)
    position: int


def with_room(store: Tensor, needed: int) -> Tensor:
    """The same keys or values with room for more. Doubling keeps such copies rare."""
    if store.size(2) >= needed:
        return store
    larger = store.new_empty(*store.shape[:2], max(2 * needed, 64), store.size(3))
    larger[:, :, : store.size(2)] = store
    return larger


def look_back(module: MultiHeadAttention, cache: LayerCache, mask: Tensor, x: Tensor) -> Tensor:
    """Enter each beam's newest key and value in the list, and attend to its ancestors."""
    beams, entries = mask.shape[1:]
    key, value = cache.key[:, :, :entries], cache.value[:, :, :entries]
    key[:, :, -beams:], value[:, :, -beams:] = module.keys_and_values(x)
    return module.attend(x, key, value, mask)  # a sentence's beams are its queries


class TreeStepper:
    """A `Stepper` with the results of `CachedStepper`. A step uses up the state it is given."""

    def __init__(self, plain: CachedStepper) -> None:
        self.plain, self.model = plain, plain.model

    def encode(self, source: Tensor) -> Tree:
        caches, memory_mask = self.plain.encode(source)
        caches = [LayerCache(*(part.contiguous() for part in cache)) for cache in caches]
        return Tree(caches, memory_mask, memory_mask[:, :, :0], 0)  # one beam, and no entry yet

    def step(self, tokens: Tensor, tree: Tree) -> tuple[Tensor, Tree]:
        sentences, beams, _ = tree.ancestors.shape
        itself = torch.eye(beams, dtype=torch.bool, device=tokens.device).expand(sentences, -1, -1)
        mask = torch.cat([tree.ancestors, itself], dim=2)  # (sentences, beams, entries)
        x = self.model.embed(tokens[:, None], tree.position).view(sentences, beams, -1)
        caches = []
        for layer, cache in zip(self.plain.layers, tree.caches, strict=True):
            key, value = with_room(cache.key, mask.size(2)), with_room(cache.value, mask.size(2))
            caches.append(cache := cache._replace(key=key, value=value))
            source = {"key": cache.memory_key, "value": cache.memory_value}
            look_at_source = partial(layer.cross_attention.attend, **source, mask=tree.memory_mask)
            x = layer.self_residual(x, partial(look_back, layer.self_attention, cache, mask))
            x = layer.cross_residual(x, look_at_source)
            x = layer.feed_forward_residual(x, layer.feed_forward)
        logits = self.model.embedding.logits(self.model.decoder.norm(x.flatten(0, 1)))
        return logits, Tree(caches, tree.memory_mask, mask, tree.position + 1)

    def select(self, tree: Tree, rows: Tensor) -> Tree:
        sentences, old_beams, _ = tree.ancestors.shape
        owners = [row // old_beams for row in rows.tolist()]
        # The largest group size that fits. In a beam search, that is the width of the beam.
        beams = math.gcd(*(len(list(run)) for _, run in groupby(owners))) or 1
        kept, state = owners[::beams], (tree.caches, tree.memory_mask)
        if kept != list(range(sentences)):  # only when a sentence leaves is anything copied
            state = self.plain.select(state, rows.new_tensor(kept))
        ancestors = tree.ancestors.flatten(0, 1)[rows].unflatten(0, (len(kept), beams))
        return Tree(*state, ancestors, tree.position)
