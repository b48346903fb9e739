"""A loss that asks two dropout masks to agree: R-Drop (Liang et al. 2021), newer than the paper."""

import torch
from torch import Tensor

from transformer.data.batch import Batch
from transformer.model.transformer import Transformer
from transformer.training.loss import label_smoothed_loss
from transformer.training.objective import TranslationLoss


def disagreement(first: Tensor, second: Tensor) -> Tensor:
    """The Kullback-Leibler divergence of two sets of logits, both ways round, halved and summed."""
    dtype = torch.promote_types(first.dtype, torch.float32)
    p, q = first.softmax(dim=-1, dtype=dtype), second.softmax(dim=-1, dtype=dtype)
    # log p - log q is first - second plus a constant for each row, over which p - q sums to 0.
    return ((p - q) * (first - second)).sum() / 2


class ConsistentLoss(TranslationLoss):
    """The mean loss of two passes over a batch, plus `weight` times their disagreement."""

    def __init__(self, model: Transformer, smoothing: float, weight: float) -> None:
        super().__init__(model, smoothing)
        self.weight = weight

    def forward(self, batch: Batch) -> Tensor:
        if not self.training:
            return super().forward(batch)
        memory, memory_mask = self.model.encode(batch.source.repeat_interleave(2, dim=0))
        x = self.model.decode(batch.target.repeat_interleave(2, dim=0), memory, memory_mask)
        x = torch.stack([x[0::2], x[1::2]]).flatten(1, 2)  # (2, batch * target, d_model)
        logits = self.model.embedding.logits(x.index_select(1, batch.real))
        loss = label_smoothed_loss(logits, batch.labels.expand(2, -1), self.smoothing) / 2
        return loss + self.weight * disagreement(*logits)
