"""Models in and out: to CTranslate2 and Hugging Face's transformers, and back from Marian."""

from transformer.interop.exporting import export

__all__ = ["export"]
