import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from tests.support import python
from transformer import Translator
from transformer.data.toy import toy_corpus
from transformer.workers import parallel_map

CPU = torch.device("cpu")
pytestmark = pytest.mark.usefixtures("two_threads")


def test_two_items_run_at_once_on_one_thread_each_and_come_back_in_order():
    meeting = threading.Barrier(2, timeout=60)

    def work(item):
        meeting.wait()  # would time out if the items ran one after the other
        return item, torch.get_num_threads()

    assert parallel_map(work, "abcd", CPU) == [(item, 1) for item in "abcd"]
    assert torch.get_num_threads() == 2
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == 2


def test_an_error_in_a_worker_reaches_the_caller_and_the_workers_go_on():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda n: 1 / n, [1, 0, 2], CPU)
    assert parallel_map(abs, [-1, -2], CPU) == [1, 2]


def test_without_workers_the_caller_does_the_work():
    def workers(items, device=CPU):
        return set(parallel_map(lambda _: threading.current_thread(), items, device))

    caller = {threading.current_thread()}
    assert workers([1]) == workers([1, 2], torch.device("meta")) == caller
    with torch.autocast("cpu"):
        assert workers([1, 2]) == caller
    torch.set_num_threads(1)
    assert workers([1, 2]) == caller


@pytest.mark.slow
def test_a_thread_that_outlives_the_main_one_still_gets_its_work_done():
    code = """
import threading, torch
from transformer.workers import parallel_map
def serve():
    threading.main_thread().join()
    torch.set_num_threads(2)
    print(parallel_map(abs, [-1, -2], torch.device("cpu")))
threading.Thread(target=serve).start()"""
    assert python("-c", code).stdout == "[1, 2]\n"


def test_workers_change_no_translation():
    translator, lines = Translator.load(device="cpu"), [p.source for p in toy_corpus(12, "test")]
    translator.model.double()
    translator.batch_tokens = 200
    in_workers = translator.translate(lines)
    torch.set_num_threads(1)
    assert in_workers == translator.translate(lines)
