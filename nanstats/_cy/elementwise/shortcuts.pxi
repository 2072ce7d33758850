# The shortcuts for small, plain calls. They return None for any other, before they do any work.

from numpy.ma import getmaskarray


cdef cnp.ndarray scalar_like(number, cnp.ndarray other):
    """A Python number as an array of the other's dtype; None to decline."""
    cdef int kind = cnp.PyArray_TYPE(other)
    if type(number) is float or -2 ** 24 <= plain_integer(number) <= 2 ** 24:
        if kind == cnp.NPY_DOUBLE or kind == cnp.NPY_FLOAT and not 3e38 < abs(number):
            return cnp.PyArray_FROM_OT(number, kind)
    return None


cdef cnp.ndarray plain_positions(index, index_t length):
    """A new array of the positions in a list or an int64 vector; None to decline."""
    cdef bint is_list = type(index) is list
    cdef index_t n, at, i
    cdef cnp.ndarray positions
    if not is_list and not (
        cnp.PyArray_CheckExact(index) and cnp.PyArray_NDIM(<cnp.ndarray>index) == 1
        and cnp.PyArray_TYPE(<cnp.ndarray>index) == cnp.NPY_INTP
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>index)
    ):
        return None
    index = tuple(index) if is_list else index
    n = len(index)
    positions = cnp.PyArray_EMPTY(1, <cnp.npy_intp*>&n, cnp.NPY_INTP, 0)
    for i in range(n):
        at = (plain_integer((<tuple>index)[i]) if is_list
              else (<index_t*>cnp.PyArray_DATA(<cnp.ndarray>index))[i])
        if not -length <= at < length:
            return None
        (<index_t*>cnp.PyArray_DATA(positions))[i] = at + length if at < 0 else at
    return positions if n else None


cdef plain_pairwise(x1, x2, bint greater):
    """Two arrays of one dtype, or one and a number."""
    if not cnp.PyArray_Check(x1):  # The order does not matter.
        x1, x2 = x2, x1
    cdef cnp.ndarray a = plain_or_masked(x1) if cnp.PyArray_Check(x1) else None, b
    if a is None:
        return None
    b = plain_or_masked(x2) if cnp.PyArray_Check(x2) else scalar_like(x2, a)
    if (b is None or a.descr is not b.descr or a.descr.kind in b"mM" or dtypes_for(a) is None
            or cnp.PyArray_ISBYTESWAPPED(a) or cnp.PyArray_NDIM(a) == 0):
        return None
    cdef bint is_flat = cnp.PyArray_IS_C_CONTIGUOUS(a) and cnp.PyArray_IS_C_CONTIGUOUS(b)
    cdef bint is_alike = cnp.PyArray_SAMESHAPE(a, b)
    if type(a) is not masked_type and type(b) is not masked_type:
        if is_flat and (is_alike or cnp.PyArray_NDIM(b) == 0):
            return compare_flat(a, b, greater, None)
        return pairwise(a, b, None, None, a.descr, greater)
    if not (is_flat and is_alike and cnp.PyArray_ISALIGNED(a) and cnp.PyArray_ISALIGNED(b)):
        return None
    first, second = getmaskarray(a), getmaskarray(b)
    for mask in first, second:
        if not (is_full_mask(mask, a) and cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>mask)):
            return None
    both = new_like(a, first.dtype)
    return as_masked(compare_flat(a, b, greater, (first, second, both)), both,
                     a if type(a) is masked_type else b)


def pairwise_shortcut(bint greater):
    def shortcut(tuple arguments, /):
        x1, x2, out, where, dtype = arguments
        if out is None and where is True and dtype is None:
            return plain_pairwise(x1, x2, greater)
        return None

    return shortcut


cdef plain_fill(x, index, axis, value, bint in_place):
    cdef cnp.ndarray source, target, positions, scalar
    if not cnp.PyArray_CheckExact(x):
        return None
    source = <cnp.ndarray>x
    cdef uint64_t axes = axis_bit(axis, cnp.PyArray_NDIM(source))
    if (not (axes and cnp.PyArray_SIZE(source) and cnp.PyArray_ISONESEGMENT(source))
            or cnp.PyArray_ISBYTESWAPPED(source)
            or in_place and not cnp.PyArray_ISWRITEABLE(source)):
        return None
    positions = plain_positions(index, cnp.PyArray_DIM(source, trailing_zeros(axes)))
    scalar = scalar_like(value, source)
    if positions is None or scalar is None:
        return None
    target = source if in_place else new_like(source, source.descr)
    fill(target, None if in_place else source, positions, trailing_zeros(axes), scalar)
    return target


def fill_shortcut(bint in_place):
    def shortcut(tuple arguments, /):
        x, index, axis, value = arguments
        return plain_fill(x, index, axis, value, in_place)

    return shortcut
