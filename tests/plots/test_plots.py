import csv
import html
import io

import altair as alt
import matplotlib
import pytest
import torch
import vl_convert
from matplotlib.figure import Figure

from tests.support import python
from transformer.plots import heat_map, table
from transformer.plots.charts import SPEC, render

matplotlib.use("agg")


def test_a_table_rounds_numbers_and_keeps_text_as_text():
    data = table([{"token": '1,"0"', "x": torch.tensor(0.12345)}, {"token": "007", "x": -1e-9}])
    rows = list(csv.reader(io.StringIO(data.values)))
    assert rows == [["token", "x"], ['1,"0"', "0.123"], ["007", "0.0"]]
    assert data.to_dict()["format"]["parse"] == {"token": "string", "x": "number"}


def test_a_chart_comes_with_a_still_picture_and_its_description():
    chart = alt.Chart(table([{"x": 1}]), description="One point").mark_point().encode(x="x:Q")
    data, metadata = render(chart.to_dict())
    assert set(data) == {SPEC, "image/png", "text/plain"}
    assert metadata["image/png"]["alt"] == "One point"


def test_a_heat_maps_labels_are_not_read_as_formulas():
    axes = (figure := Figure()).subplots()
    heat_map(axes, torch.eye(2), [r"$\nonsense{$", "b"], ["$5 or $6", "d"], digits=1)
    figure.savefig(io.BytesIO())
    assert axes.get_yticklabels()[0].get_text() == r"$\nonsense{$"


def test_text_in_a_table_cannot_end_a_pages_script():
    text = "</script><!-- <b>"
    chart = alt.Chart(table([{"token": text, "x": 1}])).mark_text().encode(text="token:N", x="x:Q")
    assert "<b>" not in chart.to_html()
    assert f">{html.escape(text)}</text>" in vl_convert.vegalite_to_svg(chart.to_dict())


@pytest.mark.slow
def test_curves_are_a_picture_in_a_fresh_kernel_and_need_no_altair(tiny_run):
    program = (
        "import sys; sys.modules['altair'] = None\n"
        "from IPython.core.formatters import DisplayFormatter\n"
        "from transformer.cli import main\n"
        "from transformer.plots.curves import curves\n"
        "assert 'image/png' in DisplayFormatter().format(curves(sys.argv[1]))[0]\n"
        "sys.exit(main(['plot', sys.argv[1], '--out', sys.argv[1] + '.png']))"
    )
    done = python("-c", program, tiny_run)
    assert done.returncode == 0, done.stderr
