from .errors import InputError as InputError
from .model.attention import attention as attention
from .model.attention import attention_weights as attention_weights
from .model.config import ModelConfig as ModelConfig
from .model.feed_forward import FeedForward as FeedForward
from .model.layers import DecoderLayer as DecoderLayer
from .model.layers import EncoderLayer as EncoderLayer
from .model.masks import causal_mask as causal_mask
from .model.masks import padding_mask as padding_mask
from .model.masks import padding_mask_from_lengths as padding_mask_from_lengths
from .model.multi_head import MultiHeadAttention as MultiHeadAttention
from .model.norm import LayerNorm as LayerNorm
from .model.positions import LearnedPositions as LearnedPositions
from .model.positions import SinusoidalPositions as SinusoidalPositions
from .model.positions import sinusoids as sinusoids
from .model.recording import record_attention as record_attention
from .model.stacks import Decoder as Decoder
from .model.stacks import Encoder as Encoder
from .model.transformer import Transformer as Transformer
from .recipes.reading import load_recipe as load_recipe
from .runs.early_stopping import StopTraining as StopTraining
from .runs.opening import load_checkpoint as load_checkpoint
from .runs.run import train as train
from .training.loss import label_smoothed_loss as label_smoothed_loss
from .training.schedule import paper_schedule as paper_schedule
from .translator import Translator as Translator

__version__: str
