"""The loss of a model that has parts of the user's own."""

from torch import Tensor

from transformer.data.batch import Batch
from transformer.errors import InputError
from transformer.parts import runs_in_stages
from transformer.training.loss import label_smoothed_loss
from transformer.training.objective import TranslationLoss


class OwnLoss(TranslationLoss):
    """A `TranslationLoss` that asks nothing of a model but `forward`."""

    def forward(self, batch: Batch) -> Tensor:
        loss = super().forward(batch) if runs_in_stages(self.model) else self.from_logits(batch)
        # Muon and the ranks need a gradient for every weight, even one that this batch left idle.
        return loss + 0 * sum(weight.sum() for weight in self.parameters())

    def from_logits(self, batch: Batch) -> Tensor:
        logits = self.model(batch.source, batch.target)
        shape = (*batch.target.shape, self.model.config.vocab_size)
        if not isinstance(logits, Tensor) or logits.shape != shape:
            found = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise InputError(f"forward must return logits of shape {shape}, not {found}.")
        rows = logits.flatten(0, 1).index_select(0, batch.real)  # (tokens, vocab_size)
        return label_smoothed_loss(rows, batch.labels, self.smoothing if self.training else 0.0)
