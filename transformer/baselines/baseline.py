"""What the baselines share, so that the Transformer's training loop and search serve them too."""

from torch import Tensor, nn

from transformer.model.config import ModelConfig
from transformer.model.embedding import TiedEmbedding
from transformer.model.norm import LayerNorm

State = list[Tensor]  # all that a decoder remembers. The first axis of each tensor is the batch


class Baseline(nn.Module):
    """An encoder-decoder whose decoder can stop after any token, and go on from its state."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.embedding = TiedEmbedding(config.vocab_size, config.d_model, config.output_bias)
        self.dropout = nn.Dropout(config.dropout)
        # The tied matrix expects vectors of the size that the Transformer's last norm gives it.
        self.norm = LayerNorm(config.d_model)

    def encode(self, source: Tensor) -> tuple[Tensor, Tensor]:
        """Read the source. Returns the memory, and the mask that hides its padding."""
        raise NotImplementedError

    def begin(self, memory: Tensor, memory_mask: Tensor) -> State:
        """The decoder's state before its first token."""
        raise NotImplementedError

    def advance(self, target: Tensor, state: State) -> tuple[Tensor, State]:
        """Read more tokens. Returns (batch, length, d_model) vectors, and the state after them."""
        raise NotImplementedError

    def decode(self, target: Tensor, memory: Tensor, memory_mask: Tensor) -> Tensor:
        return self.advance(target, self.begin(memory, memory_mask))[0]

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        return self.embedding.logits(self.decode(target, *self.encode(source)))

    def stepper(self) -> "BaselineStepper":
        return BaselineStepper(self)


class BaselineStepper:
    """A baseline as a `Stepper`. Put the model in eval mode first."""

    def __init__(self, model: Baseline) -> None:
        self.model = model

    def encode(self, source: Tensor) -> State:
        return self.model.begin(*self.model.encode(source))

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        x, state = self.model.advance(tokens[:, None], state)
        return self.model.embedding.logits(x[:, 0]), state

    def select(self, state: State, rows: Tensor) -> State:
        return [part.index_select(0, rows) for part in state]
