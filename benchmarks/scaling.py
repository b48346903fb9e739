"""Does `transformer translate` take ten times as long for ten times the lines, in the same memory?

    python -m benchmarks.scaling

It gives the bundled model Multi30k's training captions. The run on one line shows the fixed cost
of starting. Prints JSON. Needs Linux.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from transformer.data.corpora.multi30k import multi30k


def translate(lines: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "lines.en").write_text("\n".join(lines) + "\n", encoding="utf-8")
        command = [sys.executable, "-m", "transformer", "translate", str(file), "--device", "cpu"]
        began, process = time.perf_counter(), subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The command failed.")
    seconds = round(time.perf_counter() - began, 1)
    return {"seconds": seconds, "peak_mb": round(usage.ru_maxrss * 1024 / 1e6)}


if __name__ == "__main__":
    english = [source for source, _ in multi30k("train")]
    print(json.dumps({n: translate(english[:: len(english) // n][:n]) for n in (1, 2000, 20_000)}))
