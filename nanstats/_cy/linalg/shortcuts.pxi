# The shortcut for native arrays of floats.


cdef bint are_plain_matrices(cnp.ndarray a) noexcept:
    cdef int ndim = cnp.PyArray_NDIM(a)
    return (ndim >= 2 and cnp.PyArray_DIM(a, ndim - 1) == cnp.PyArray_DIM(a, ndim - 2)
            and cnp.PyArray_SIZE(a) and not cnp.PyArray_ISBYTESWAPPED(a)
            and cnp.PyArray_TYPE(a) in (cnp.NPY_FLOAT, cnp.NPY_DOUBLE, cnp.NPY_CFLOAT,
                                        cnp.NPY_CDOUBLE))


def determinant_shortcut(bint as_logarithms):
    def shortcut(tuple arguments, /):
        (a,) = arguments
        if not (cnp.PyArray_CheckExact(a) and are_plain_matrices(<cnp.ndarray>a)):
            return None
        results = determinants(a, (<cnp.ndarray>a).descr, as_logarithms)
        if cnp.PyArray_NDIM(<cnp.ndarray>a) == 2:
            results = tuple([result[()] for result in results])
        return results if as_logarithms else results[0]

    return shortcut
