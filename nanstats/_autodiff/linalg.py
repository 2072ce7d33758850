"""The gradients of det and slogdet.

Both come from the inverse where that can be trusted, and elsewhere from minors or singular values.
"""

import math

import numpy as np

from nanstats._dispatch.library import Library
from nanstats._rules.scaling import equilibrated, scaled
from nanstats._rules.space import AnyArray

# det(a) * inv(a) loses about this factor of precision, since the two are rounded apart.
_WORST_CONDITION = 1e4
_MAX_BY_MINORS = 16


def _widened(library: Library, x: AnyArray, like: AnyArray) -> AnyArray:
    return library.cast(x, np.promote_types(library.dtype_of(like), np.float64))


def _determinants(library: Library, a: AnyArray, as_logarithms: bool) -> AnyArray:
    """The determinants or their signs, with axes to go with the matrices."""
    dtype = library.dtype_of(a)
    found = library.ask(lambda backend: backend.determinants(library, a, dtype, as_logarithms))
    return found[0][..., None, None]


def _inverse_adjoint(library: Library, a: AnyArray, is_regular: AnyArray) -> AnyArray:
    """NaN unless `is_regular`. All are NaN if the library finds another to be singular."""
    xp = library.xp
    identity = xp.eye(a.shape[-1], dtype=a.dtype, device=library.device)
    try:
        inverse = xp.linalg.inv(xp.where(is_regular, a, identity))
    except getattr(xp.linalg, "LinAlgError", np.linalg.LinAlgError):
        inverse = a * math.nan
    return xp.where(is_regular, xp.conj(xp.matrix_transpose(inverse)), math.nan)


def _by_singular_values(library: Library, a: AnyArray, times_determinant: bool) -> AnyArray:
    """The inverse adjoint of finite matrices, or the conjugate of their cofactors."""
    xp = library.xp
    a, rows, columns = equilibrated(xp, a, always=True)
    u, s, vh = xp.linalg.svd(a)
    s = s[..., None, :]
    if not times_determinant:
        return scaled(xp, (u / s) @ vh, -rows - columns)
    # Each vector is weighted by the product of the other singular values.
    ratios = xp.where(s > 0, s[..., -1:] / s, 1)
    exponent = sum(xp.sum(x, axis=(-2, -1), keepdims=True) for x in (rows, columns))
    exponent = exponent + xp.sum(xp.log2(s[..., :-1]), axis=-1, keepdims=True)
    phase = xp.conj(_determinants(library, u @ vh, True))
    return scaled(xp, phase * ((u * ratios) @ vh), exponent - rows - columns)


def _by_minors(library: Library, a: AnyArray) -> AnyArray:
    """The conjugate of the cofactors, each as accurate as a determinant however `a` is scaled."""
    xp, n = library.xp, a.shape[-1]
    others = np.array([np.delete(np.arange(n), i) for i in range(n)])
    signs = library.cast(library.from_numpy((-1) ** np.arange(n)), library.dtype_of(a))
    columns = xp.take(a, library.from_numpy(others.ravel()), axis=-1)
    columns = xp.permute_dims(xp.reshape(columns, (a.shape[0], n, n, n - 1)), (0, 2, 1, 3))
    minors = (xp.take(columns, library.from_numpy(rows), axis=-2) for rows in others)
    cofactors = xp.stack([_determinants(library, one, False)[..., 0, 0] for one in minors], axis=-2)
    return xp.conj(cofactors * signs * signs[:, None])


def _mended(
    library: Library, a: AnyArray, guess: AnyArray, is_doubtful: AnyArray, times_determinant: bool
) -> AnyArray:
    xp = library.xp
    is_doubtful = is_doubtful[..., 0, 0] & xp.all(xp.isfinite(a), axis=(-2, -1))
    if not xp.any(is_doubtful):
        return guess
    if times_determinant and a.shape[-1] <= _MAX_BY_MINORS:
        guess[is_doubtful] = _by_minors(library, a[is_doubtful])
    else:
        guess[is_doubtful] = _by_singular_values(library, a[is_doubtful], times_determinant)
    return guess


def _norm(library: Library, a: AnyArray) -> AnyArray:
    return library.xp.max(library.xp.abs(a), axis=(-2, -1), keepdims=True)


@np.errstate(all="ignore")
def pull_back_det(library: Library, a: AnyArray, cotangent: AnyArray) -> AnyArray:
    """The cofactors."""
    if 0 in a.shape:
        return library.xp.zeros_like(a)
    xp, a = library.xp, _widened(library, a, a)
    det = _determinants(library, a, False)
    is_regular = xp.isfinite(det) & (xp.abs(det) >= xp.finfo(a.dtype).smallest_normal)
    inverse = _inverse_adjoint(library, a, is_regular)
    is_sound = _norm(library, a) * _norm(library, inverse) < _WORST_CONDITION
    cofactors = _mended(library, a, xp.conj(det) * inverse, ~is_sound, times_determinant=True)
    return _widened(library, cotangent, a)[..., None, None] * cofactors


@np.errstate(all="ignore")
def pull_back_slogdet(
    library: Library, a: AnyArray, of_sign: AnyArray, of_log: AnyArray
) -> AnyArray:
    """The inverse transpose."""
    if 0 in a.shape:
        return library.xp.zeros_like(a)
    xp, a = library.xp, _widened(library, a, a)
    sign = _determinants(library, a, True)
    is_regular = xp.abs(sign) > 0
    inverse = _inverse_adjoint(library, a, is_regular)
    is_doubtful = is_regular & ~xp.isfinite(_norm(library, inverse))
    factor = _widened(library, of_log, a)[..., None, None]
    if library.dtype_of(a).kind == "c":  # Then the sign turns.
        turn = xp.imag(_widened(library, of_sign, a)[..., None, None] * xp.conj(sign))
        factor = factor + 1j * turn
    return factor * _mended(library, a, inverse, is_doubtful, times_determinant=False)
