"""What GPT and BERT share: one stack over one text, and a loss on some of its places."""

from torch import Tensor, nn

from transformer.data.batch import Batch
from transformer.model.config import ModelConfig
from transformer.model.embedding import TiedEmbedding
from transformer.model.positions import LearnedPositions, SinusoidalPositions
from transformer.model.stacks import Encoder
from transformer.model.transformer import initialise, layer_options
from transformer.training.loss import output_loss


class TextStack(nn.Module):
    """The left half of Figure 1. A subclass says which positions may see which."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.embedding = TiedEmbedding(config.vocab_size, config.d_model, config.output_bias)
        self.positions = (
            LearnedPositions(config.max_positions, config.d_model)
            if config.learned_positions
            else SinusoidalPositions()
        )
        self.dropout = nn.Dropout(config.dropout)
        self.stack = Encoder(config.layers, **layer_options(config))
        initialise(self)

    def mask(self, tokens: Tensor) -> Tensor:
        raise NotImplementedError("TextStack has no mask of its own: use GPT or BERT")

    def forward(self, tokens: Tensor) -> Tensor:
        """A vector for each position. `embedding.logits` turns it into scores."""
        x = self.dropout(self.positions(self.embedding(tokens)))
        return self.stack(x, self.mask(tokens))  # (batch, length, d_model)


class TextLoss(nn.Module):
    """The summed cross-entropy of a batch's labels, given its target. The source is not read."""

    def __init__(self, model: TextStack) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Batch) -> Tensor:
        x = self.model(batch.target).flatten(0, 1).index_select(0, batch.real)  # (tokens, d_model)
        output = self.model.embedding
        return output_loss(x, output.weight, output.bias, batch.labels, smoothing=0.0)
