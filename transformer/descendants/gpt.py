"""A language model in the manner of GPT (Radford et al. 2018)."""

import torch
from torch import Tensor

from transformer.data.batch import pad
from transformer.descendants.text_stack import TextStack
from transformer.model.masks import causal_mask


class GPT(TextStack):
    """Each position sees only the past, and predicts the token that follows it."""

    def mask(self, tokens: Tensor) -> Tensor:
        return causal_mask(tokens.size(-1), tokens.device)

    def next_logits(self, texts: list[list[int]]) -> Tensor:
        """Score every token as the successor of each text. A text begins with START."""
        x = self(pad(texts).to(self.embedding.weight.device))
        last = torch.stack([row[len(text) - 1] for row, text in zip(x, texts, strict=True)])
        return self.embedding.logits(last)  # (texts, vocab_size)
