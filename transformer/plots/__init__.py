"""The book's pictures. Needs the `plots` extra."""

import lazy_loader

# Each name loads on first use, so that still figures do not need Altair.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
