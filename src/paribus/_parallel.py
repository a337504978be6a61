"""Running tasks through joblib."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import joblib
import sklearn
from threadpoolctl import ThreadpoolController

from paribus._errors import InputError
from paribus._progress import step

T = TypeVar("T")
U = TypeVar("U")

_MOST_LOSSES = 3
_SECONDS_TO_CONNECT = 10


@dataclass(frozen=True)
class Workers:
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or self.n_jobs == 0):
            raise InputError(f"n_jobs must be a whole number other than 0, or None, not {self.n_jobs!r}.")

    @property
    def count(self) -> int:
        return int(joblib.effective_n_jobs(self.n_jobs))

    def map(self, label: str, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]) -> list[T]:
        return list(self.each(label, function, tasks))

    def each(self, label: str, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]) -> Iterator[T]:
        """`function(*task)` for each task, in order and as they end.

        Threads are preferred, as the heavy work releases the interpreter lock and the table is then not copied.
        Pass a large argument as the same object in every task: it is then sent to a cluster only once.
        """
        return self._run(label, function, len(tasks), lambda done: _sharing(tasks[done:]), {})

    def fetching(self, label: str, function: Callable[[U], T], fetch: Callable[[int], U], count: int) -> Iterator[T]:
        """Like `each`, for large arguments, which are fetched here only as workers become free."""

        def tasks(done: int) -> Iterator[tuple[Any, ...]]:
            return ((function, _Shared(fetch(k))) for k in range(done, count))

        return self._run(label, _alone, count, tasks, {"batch_size": 1, "pre_dispatch": "n_jobs"})

    def _run(
        self,
        label: str,
        function: Callable[..., T],
        count: int,
        tasks_from: Callable[[int], Iterable[tuple[Any, ...]]],
        pace: dict[str, Any],
    ) -> Iterator[T]:
        with ExitStack() as stack:
            shown = stack.enter_context(step(label, count))
            if self.count > 1 and count > 1:
                stack.enter_context(one_thread())
                # Threads that each change the warning filters would otherwise leave them changed for the user.
                stack.enter_context(warnings.catch_warnings(action="ignore"))
            # Some backends, "multiprocessing" among them, can only return all results at once.
            streams = joblib.parallel.get_active_backend(prefer="threads")[0].supports_return_generator
            config = sklearn.get_config()  # which is each thread's own
            return_as = "generator" if streams else "list"
            for losses_allowed in reversed(range(_MOST_LOSSES + 1)):
                run = joblib.Parallel(n_jobs=self.n_jobs, prefer="threads", return_as=return_as, **pace)
                try:
                    for result in run(
                        joblib.delayed(_call)(config, function, *task) for task in tasks_from(shown.done)
                    ):
                        shown.done += 1
                        yield result
                    break
                except CancelledError:  # a Dask worker died with the only copy of an argument, so send it again
                    if not losses_allowed:
                        raise

    def map_here(self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]) -> list[T]:
        """Like `map`, but always in this process, for tasks that fill in one array or share much that is here."""
        if self.count == 1 or len(tasks) < 2:
            return [function(*task) for task in tasks]
        with one_thread():
            return list(joblib.Parallel(self.n_jobs, require="sharedmem")(joblib.delayed(function)(*t) for t in tasks))

    def beside(self, local: Callable[[], T], spread: Callable[[], U]) -> tuple[T, U]:
        """Two steps that share no result. The first, which has no tasks to give out, runs while the second's do."""
        if self.count == 1:
            return local(), spread()
        with one_thread(), ThreadPoolExecutor(1) as pool:
            first, second = pool.submit(local), spread()
            return first.result(), second


@dataclass(frozen=True, eq=False)
class _Shared:
    """An argument of every task. joblib has Dask send ahead, once, whatever claims more than a kilobyte."""

    value: Any

    def __sizeof__(self) -> int:
        return 2**20


def _sharing(tasks: Sequence[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    shared = {
        place: _Shared(values[0])
        for place, values in enumerate(zip(*tasks, strict=True))
        if len(values) > 1 and all(value is values[0] for value in values)
    }
    return [tuple(shared.get(place, value) for place, value in enumerate(task)) for task in tasks]


def _call(config: dict[str, Any], function: Callable[..., T], *arguments: Any) -> T:
    with sklearn.config_context(**config):
        return function(*(each.value if isinstance(each, _Shared) else each for each in arguments))


def _alone(function: Callable[[U], T], argument: U) -> T:
    """On a cluster, a task that starts tasks gives up its thread, and the worker would take on another as large."""
    with joblib.parallel_config(backend="sequential"):
        return function(argument)


def one_thread(library: str | None = None) -> AbstractContextManager[Any]:
    """Keep "blas", "openmp" or both from starting threads of their own."""
    return _thread_pools().limit(limits=1, user_api=library)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def dask_scheduler(address: str) -> Iterator[None]:
    """Within this, tasks run on the workers of a Dask cluster."""
    try:
        from distributed import Client
        from distributed.comm import get_address_host_port
    except ImportError:
        raise InputError("--scheduler needs Dask; install it with: pip install 'paribus[dask]'.") from None
    try:
        get_address_host_port(address)  # a client that is given a malformed address hangs as Python exits
    except ValueError:
        raise InputError(f"--scheduler needs an address such as tcp://host:8786, not {address!r}.") from None
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address!r}: {str(error).rstrip('.')}.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_SECONDS_TO_CONNECT)
        except TimeoutError:
            raise InputError(f"The Dask scheduler at {address!r} has no workers.") from None
        with joblib.parallel_config(backend="dask"):
            yield
