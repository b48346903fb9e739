"""Real processes under torchrun, talking over loopback."""

import os
import signal
import socket
from contextlib import ExitStack, suppress

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import TINY, assert_same_weights, python, start, wait_for
from transformer.cli import main
from transformer.data.batching import Batcher
from transformer.data.prepared import open_prepared
from transformer.runs.metrics import read_metrics
from transformer.training.parallel import share
from transformer.training.sharding import ShardedBatcher

# Adam turns a gradient that is rounding error into a full step, unless eps is well above it.
TRAIN = ["train", *TINY, "machine.precision=float64", "optimizer.eps=1e-6"]
TRAIN += ["training.buckets=1", "machine.micro_batch_tokens=200", "training.batch_tokens=380"]
ROUNDING = 1e-11


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def torchrun():
    """Starts one torchrun for each node, and leaves no process behind."""
    if os.name != "posix":
        pytest.skip("torchrun is tested only on Linux and macOS")

    def end(process):
        with suppress(psutil.NoSuchProcess):
            for each in [*psutil.Process(process.pid).children(), process]:
                each.kill()
        process.communicate()

    def launch(nodes, each, *arguments):
        place = ["--master-addr", "127.0.0.1", "--master-port", free_port(), "--nnodes", nodes]
        loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
        environment = os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": loopback}
        started = []
        for node in range(nodes):
            flags = [*place, "--nproc-per-node", each, "--node-rank", node, "-m", "transformer"]
            started.append(
                start("-m", "torch.distributed.run", *flags, *arguments, env=environment)
            )
            cleanup.callback(end, started[-1])
        return started

    with ExitStack() as cleanup:
        yield launch


def finish(processes):
    output = "".join(process.communicate(timeout=300)[0] for process in processes)
    assert [process.returncode for process in processes] == [0] * len(processes), output
    return output


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    assert main([*TRAIN, "--out", str(folder), "--steps", "12"]) == 0
    return folder


@given(st.integers(1, 20), st.integers(1, 20))
def test_every_micro_batch_counts_once_and_no_rank_is_without_work(count, size):
    shares = [share(count, rank, size) for rank in range(size)]
    assert all(shares)
    assert sorted(i for mine in shares for i, weight in mine if weight) == list(range(count))


@pytest.mark.slow
@pytest.mark.parametrize(("nodes", "each"), [(1, 2), (2, 1)])
def test_two_ranks_give_the_weights_of_one_process(torchrun, alone, tmp_path, nodes, each):
    data = open_prepared(alone / "data")
    counts = {len(Batcher(data.sources, data.targets, 380, 1, 200).update(s)) for s in range(1, 13)}
    assert {1, 3} <= counts  # updates that leave a rank idle, and that share out unevenly
    output = finish(torchrun(nodes, each, *TRAIN, "--out", tmp_path, "--steps", 12))
    assert (output.count("2 ranks"), output.count("Kept"), output.count("reference:")) == (1, 1, 3)
    assert_same_weights(alone, tmp_path, ROUNDING)
    losses = ([r["loss"] for r in read_metrics(f) if "loss" in r] for f in (alone, tmp_path))
    assert next(losses) == pytest.approx(next(losses))


@pytest.mark.slow
def test_two_ranks_that_pack_give_the_weights_of_one_that_pads(command, torchrun, tmp_path):
    train = [*TRAIN, "model.dropout=0", "training.buckets=6", "training.batch_tokens=1200"]
    train += ["machine.micro_batch_tokens=2000", "optimizer.clip_norm=0.5"]
    command.succeeds(*train, "--out", tmp_path / "padded", "--steps", 6)
    data = open_prepared(tmp_path / "padded/data")
    assert len(ShardedBatcher(data.sources, data.targets, 1200, 6, 2000, ranks=2).update(1)) == 2
    packed = [*train, "machine.packing=always", "--out", tmp_path / "packed", "--steps", 6]
    finish(torchrun(1, 2, *packed))
    assert_same_weights(tmp_path / "padded", tmp_path / "packed", ROUNDING)


@pytest.mark.slow
def test_a_run_goes_from_one_rank_to_two_and_back(command, torchrun, alone, tmp_path):
    command.succeeds(*TRAIN, "--out", tmp_path, "--steps", 3)
    assert "from step 3" in finish(torchrun(1, 2, *TRAIN, "--out", tmp_path, "--steps", 7))
    assert "from step 7" in command.succeeds(*TRAIN, "--out", tmp_path, "--steps", 12).err
    assert_same_weights(alone, tmp_path, ROUNDING)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
def test_ending_one_rank_ends_the_other(torchrun, tmp_path, name):
    nodes = torchrun(2, 1, *TRAIN, "--out", tmp_path, "--steps", 10**6)
    wait_for(lambda: list(tmp_path.glob("checkpoints/step-*.pt")), nodes[0])
    psutil.Process(nodes[1].pid).children()[0].send_signal(signal.Signals[name])
    output = nodes[0].communicate(timeout=120)[0]
    assert nodes[0].returncode != 0
    assert ("Another rank has stopped" if name == "SIGKILL" else "Saved step") in output


@pytest.mark.slow
def test_two_ranks_give_the_gradient_of_one_batch(tmp_path):
    script = """
import sys, torch, torch.distributed as dist
from transformer import ModelConfig, Transformer
from transformer.data.batch import make_batch
from transformer.training.objective import TranslationLoss
from transformer.training.parallel import ParallelTrainer
from transformer.training.ranks import Ranks

def gradients(ranks, batches):
    torch.manual_seed(0)
    objective = TranslationLoss(Transformer(ModelConfig(20, 1, 8, 8, 2, dropout=0.0)).double())
    ParallelTrainer(objective, [], lambda step: 0.0, 0, ranks).accumulate(1, batches)
    return [parameter.grad for parameter in objective.parameters()]

def work(rank, store):
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    sources, targets, cpu = [[5, 6], [7] * 9], [[8], [9] * 19], torch.device("cpu")
    halves = [make_batch([source], [target]) for source, target in zip(sources, targets)]
    whole = gradients(Ranks(cpu), [make_batch(sources, targets)])
    torch.testing.assert_close(gradients(Ranks(cpu, rank, 2), halves), whole)
    dist.barrier()
    dist.destroy_process_group()

if __name__ == "__main__":
    torch.multiprocessing.spawn(work, (sys.argv[1],), 2)
"""
    (tmp_path / "two.py").write_text(script)
    done = python(tmp_path / "two.py", tmp_path / "store")
    assert done.returncode == 0, done.stderr
