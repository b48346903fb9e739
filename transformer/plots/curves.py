"""A run's curves, for a notebook and for `transformer plot`."""

import io
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator

from transformer.errors import InputError
from transformer.files import user_path, write_atomically
from transformer.plots.figures import STYLE
from transformer.plots.palette import RED
from transformer.runs.metrics import METRICS, read_metrics

PANELS = {
    "loss": "training loss",
    "rate": "learning rate",
    "valid_perplexity": "validation perplexity",
    "valid_bleu": "validation BLEU (greedy)",
}
FORMATS = (".png", ".svg", ".pdf")


class Picture(Figure):
    """A figure that a notebook shows even if pyplot has never been used."""

    def _repr_png_(self) -> bytes:
        self.savefig(png := io.BytesIO(), format="png", dpi=110)
        return png.getvalue()


def curves(folder: str | Path) -> Figure:
    """Four panels against the step. A dashed line marks where the rate was lowered."""
    if not (records := read_metrics(user_path(folder))):
        raise InputError(f"{folder} has no records in {METRICS}. Name the folder of a run.")
    with matplotlib.rc_context(STYLE):
        figure = Picture(figsize=(7.4, 4.8))
        for axes, key in zip(figure.subplots(2, 2, sharex=True).flat, PANELS, strict=True):
            points = [record for record in records if key in record]
            marker = "o" if len(points) < 30 else ""
            axes.plot([p["step"] for p in points], [p[key] for p in points], marker=marker, ms=4)
            for record in records:
                if "rate_scale" in record:
                    axes.axvline(record["step"], color=RED, linestyle="--", linewidth=1)
            axes.set(ylabel=PANELS[key], xlabel="step" if key.startswith("valid") else "")
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            if key == "valid_perplexity" and points:
                axes.set_yscale("log")
                axes.yaxis.set_major_formatter(LogFormatter())
                axes.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
    return figure


def save_curves(folder: Path, path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"The picture's name must end in {', '.join(FORMATS)}, unlike {path}.")
    picture = io.BytesIO()
    curves(folder).savefig(picture, format=path.suffix[1:].lower(), dpi=150)
    write_atomically(path, picture.getbuffer())
