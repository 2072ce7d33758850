"""From a request for quantiles to a job, and from the job to its launches."""

from nanstats._rules import dtypes
from nanstats._rules.request import Outcome, Request
from nanstats._rules.space import AnyArray, Space
from nanstats.gpu.launcher import Launcher, format_of
from nanstats.gpu.plan import plan
from nanstats.gpu.slices import Reduction
from nanstats.gpu.steps import Task, Tuning
from nanstats.gpu.structs import MOST_QUANTILES

tuning = Tuning()


def quantiles(
    launcher: Launcher, space: Space, values: AnyArray, request: Request
) -> Outcome | None:
    if not request.q.size or request.weights is not None or request.q.dtype != float:
        return None
    reduction = Reduction.of(launcher, space, values, request, in_order=False)
    if reduction is None:
        return None
    job, shape, item_bytes = reduction.job, reduction.layout.shape, space.dtype_of(values).itemsize
    # The kernels round to `out`'s floats themselves, because CuPy's cast flushes subnormals.
    both_float = dtypes.kind(request.dtype) == dtypes.kind(request.stored_as) == "f"
    reduction.make_result(request.leading_shape, request.stored_as if both_float else request.dtype)
    job.method, job.median = request.method, request.is_median
    job.precision, job.source.skips_nan = format_of(request.dtype), request.skips_nan
    job.upper_offset = request.as_neighbours * request.q.size * shape.slices

    q = request.q.ravel().tolist()
    ascending = sorted(range(len(q)), key=q.__getitem__)
    for first in range(0, len(q), MOST_QUANTILES):
        rows = ascending[first : first + MOST_QUANTILES]
        job.quantiles = n = len(rows)
        job.rows[:n], job.q[:n] = rows, [q[row] for row in rows]
        reduction.run(plan(Task(shape, item_bytes, n, launcher.device.limits, tuning)))
    return reduction.outcome()
