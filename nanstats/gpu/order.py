"""The jobs that give quantiles."""

from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.plan import Plan
from nanstats.gpu.launcher import format_of
from nanstats.gpu.layout import Shape
from nanstats.gpu.schedule import schedule
from nanstats.gpu.steps import Jobs, Limits, Task, Tuning
from nanstats.gpu.structs import MAX_QUANTILES, Job


def jobs(
    plan: Plan, job: Job, shape: Shape, values: DType, limits: Limits, tuning: Tuning
) -> Jobs | None:
    """`job` has its source."""
    quantiles, q, dtype, each = plan.quantiles, plan.quantiles.fractions, plan.dtype, []
    if not q or quantiles.dtype != float:
        return None
    # The kernels round to `out`'s floats themselves, because CuPy's cast flushes subnormals.
    stored_as = plan.stored_as if plan.rounded_to is None else plan.rounded_to
    if stored_as is not None and dtypes.kind(dtype) == dtypes.kind(stored_as) == "f":
        dtype = stored_as if dtypes.has_keys(stored_as) else dtype
    job.method, job.median = quantiles.method, quantiles.is_median
    job.precision, job.stored = format_of(plan.dtype), format_of(dtype)
    job.source.skips_nan = quantiles.skips_nan
    job.upper_offset = quantiles.as_neighbours * len(q) * shape.slices
    ascending = sorted(range(len(q)), key=q.__getitem__)
    for first in range(0, len(q), MAX_QUANTILES):
        rows = ascending[first : first + MAX_QUANTILES]
        job.quantiles = n = len(rows)
        job.rows[:n], job.q[:n] = rows, [q[row] for row in rows]
        each.append((bytes(job), schedule(Task(shape, values.itemsize, n, limits, tuning))))
    return Jobs(each, plan.leading_shape, dtype)
