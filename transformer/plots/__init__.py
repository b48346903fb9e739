"""The book's pictures. Needs the `plots` extra."""

from transformer.plots.charts import slider, table
from transformer.plots.explorer import attention_explorer
from transformer.plots.figures import heat_map, show
from transformer.plots.palette import BLUE, GREEN, GREY, INK, ORANGE, PALETTE, PURPLE, RED, SKY

__all__ = ["attention_explorer", "heat_map", "show", "slider", "table"]
__all__ += ["BLUE", "GREEN", "GREY", "INK", "ORANGE", "PALETTE", "PURPLE", "RED", "SKY"]
