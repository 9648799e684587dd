import multiprocessing
import os
from concurrent.futures import Executor, Future, ThreadPoolExecutor

import pytest
from support.mutations import mutant
from support.servers import cli
from support.streams import sse

from agui_check import Failure, check_many
from agui_check.cli.files import check_files
from agui_check.config.options import Options
from agui_check.recordings import many_files


@pytest.fixture
def paths(tmp_path):
    for seed in range(12):
        (tmp_path / f"{seed}.sse").write_bytes(sse(*mutant(seed)))
    return [tmp_path / f"{seed}.sse" for seed in (*range(6), "missing", *range(6, 12))]


@pytest.mark.parametrize("options", [[], ["--json"], ["--junit"]])
def test_jobs_change_nothing(paths, options):
    one, two = (cli(*paths, "--jobs", jobs, *options) for jobs in (1, 2))
    assert (one.returncode, one.out, one.err) == (two.returncode, two.out, two.err)
    assert (one.returncode, "11.sse" in one.out) == (2, True)


def test_results_come_in_order_and_a_failure_stays_in_its_place(paths):
    results = check_many(paths, spec="1.0")
    assert [result.target for result in results] == [*map(str, paths)]
    assert [n for n, result in enumerate(results) if isinstance(result, Failure)] == [6]
    with ThreadPoolExecutor(2) as executor:
        assert check_many(paths, executor=executor, spec="1.0") == results


def test_on_a_dask_cluster(paths):
    from distributed import Client, LocalCluster

    where = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **where) as cluster,
        Client(cluster) as client,
    ):
        assert check_many(paths, executor=client.get_executor(pure=False)) == check_many(paths)


def test_a_lost_worker_is_a_failure_and_not_a_pass(paths):
    class Losing(Executor):
        def submit(self, *_):
            future = Future()
            future.set_exception(RuntimeError("killed"))
            return future

    assert all("killed" in result.message for result in check_many(paths, executor=Losing()))


def failing_on(name, fail, monkeypatch):
    check_file = many_files.check_file
    monkeypatch.setattr(
        many_files,
        "check_file",
        lambda path, *rest: fail() if name in path else check_file(path, *rest),
    )


def test_running_out_of_memory_costs_one_result(paths, monkeypatch):
    expected = check_many(paths)
    failing_on("/3.sse", lambda: bytes(2**62), monkeypatch)
    expected[3] = Failure(str(paths[3]), "out of memory")
    assert check_many(paths) == expected


@pytest.mark.skipif(multiprocessing.get_start_method() != "fork", reason="workers need the patch")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_killed_worker_costs_one_result(paths, monkeypatch):
    expected = check_many(paths)
    failing_on("/3.sse", lambda: os._exit(9), monkeypatch)
    results = [*check_files([*map(str, paths)], None, Options(), 2)]
    assert "its worker failed" in results.pop(3).message
    assert results == expected[:3] + expected[4:]


def test_one_path_is_not_a_list_of_paths():
    with pytest.raises(TypeError):
        check_many("run.sse")
