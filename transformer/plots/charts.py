"""Charts that the reader can move, drawn by Altair."""

import csv
import io
import json
import sys
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import Any

import altair as alt

from transformer.plots.figures import png_output
from transformer.plots.palette import DIVERGING, GREY, GRID, INK, PALETTE, SEQUENTIAL

SPEC = "application/vnd.vegalite.v5+json"
LABELS = {"labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": "normal"}
THEME: Any = {
    "config": {
        "background": "white",
        "font": "Arial, Helvetica, sans-serif",
        "view": {"continuousWidth": 460, "continuousHeight": 240, "stroke": None},
        "mark": {"color": PALETTE[0]},
        "text": {"color": INK, "fontSize": 12},
        "title": {"color": INK, "fontSize": 13, "fontWeight": "normal"},
        "axis": {**LABELS, "gridColor": GRID, "domainColor": GREY, "tickColor": GREY},
        "legend": LABELS,
        "header": LABELS,
        "range": {
            "category": PALETTE,
            # Vega blends by hue, and pure white has none: it would come out cyan.
            "heatmap": ["#F8FBFE", *SEQUENTIAL[1:]],
            "ramp": ["#F8FBFE", *SEQUENTIAL[1:]],
            "diverging": [DIVERGING[0], "#FAFAFB", DIVERGING[2]],
        },
    }
}


def table(rows: Iterable[Mapping[str, Any]], digits: int = 3) -> alt.InlineData:
    """Rows of numbers and text as a chart's data, rounded and stored compactly as CSV."""

    def cell(value: Any) -> Any:
        value = value.item() if hasattr(value, "item") else value
        value = int(value) if isinstance(value, bool) else value
        return round(value, digits) + 0.0 if isinstance(value, float) else value  # never -0.0

    records, text = [{key: cell(v) for key, v in row.items()} for row in rows], io.StringIO()
    if "<" in (as_json := json.dumps(records)):  # a page holds the data inside a <script>
        escaped = as_json.replace("<", "\\u003c")
        return alt.InlineData(values=escaped, format=alt.DataFormat(type="json"))
    writer = csv.DictWriter(text, list(records[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    kinds = {key: "string" if isinstance(v, str) else "number" for key, v in records[0].items()}
    return alt.InlineData(values=text.getvalue(), format=alt.DataFormat(type="csv", parse=kinds))


def slider(
    name: str, label: str, low: float, high: float, *, step: float = 1, value: float | None = None
) -> alt.Parameter:
    """A slider for `add_params`. A chart's expressions know its value as `name`."""
    control = alt.binding_range(min=low, max=high, step=step, name=f"{label} ")
    return alt.param(name=name, value=low if value is None else value, bind=control)


def render(spec: dict[str, Any], **options: Any) -> Any:
    """The chart itself and, for viewers without JavaScript, a still picture. No CDN is needed."""
    description = spec.get("description", "A chart")
    if find_spec("vl_convert") is None:
        return {SPEC: spec, "text/plain": description}
    import vl_convert

    data, metadata = png_output(vl_convert.vegalite_to_png(spec, "5.20", scale=2), description)
    return {SPEC: spec, **data}, metadata


def use_chart_style() -> None:
    alt.theme.register("book", enable=True)(lambda: THEME)
    if "google.colab" not in sys.modules:  # Colab draws only the output of Altair's own renderer
        alt.renderers.register("book", render)
        alt.renderers.enable("book")
