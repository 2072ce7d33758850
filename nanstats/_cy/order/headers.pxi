# The C++ headers that only this family uses.

cdef extern from "_cy/order/network.hpp" nogil:
    cdef cppclass Network[T]:
        @staticmethod
        void sort(T* rows, Py_ssize_t n)
        @staticmethod
        void merge(T* a, T* b, Py_ssize_t n, Py_ssize_t pitch)
        @staticmethod
        void clean(T* rows, Py_ssize_t n, Py_ssize_t pitch)

    cdef cppclass Sorted[T]:
        T* keys
        void sort(const T* keys, Py_ssize_t n)
        T at(Py_ssize_t rank)

cdef extern from "_rules/quantile.hpp" nogil:
    ctypedef struct Method:
        double shrink, alpha, slope, lag, threshold, tie_even, tie_odd, beyond, splitter

    ctypedef struct Position:
        double low, high, fraction

    Position locate(Method method, double n, double q)
    double interpolate(...)
    double middle_value "middle"(...)
    double interpolate_integers(long long key, unsigned long long gap, double t,
                                bint is_unsigned, bint median)
    long long interpolate_ticks(long long a, unsigned long long gap, double t, bint median)
