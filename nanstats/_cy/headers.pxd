"""The C++ headers, as Cython sees them."""

cdef extern from "network.hpp" nogil:
    enum:
        VEC_BYTES

    cdef cppclass Mask[T]:
        @staticmethod
        Mask[T] none()
        Mask[T] operator&(Mask[T])
        Mask[T] operator|(Mask[T])
        Mask[T] operator~()
        bint any()

    cdef cppclass Vec[T]:
        @staticmethod
        Py_ssize_t lanes()
        @staticmethod
        Py_ssize_t piece()
        @staticmethod
        T top()
        @staticmethod
        T bottom()
        @staticmethod
        Vec[T] splat(T)
        @staticmethod
        Vec[T] iota()
        @staticmethod
        Vec[T] load(const void*)
        @staticmethod
        Vec[T] load_items(...)
        @staticmethod
        void transpose(...)
        void store(T*)
        Py_ssize_t pack(Mask[T], T*)
        Vec[T] operator+(Vec[T])
        Vec[T] operator-(Vec[T])
        Vec[T] operator&(Vec[T])
        Vec[T] operator^(Vec[T])
        Vec[T] operator<<(int)
        Vec[T] operator>>(int)
        Vec[T] unsigned_shift(int)
        Vec[T] sign()
        Vec[T] plus(Vec[T])
        Vec[T] minus(Vec[T])
        Vec[T] times(Vec[T])
        Vec[T] over(Vec[T])
        Mask[T] is_number()
        Mask[T] is_at_least(Vec[T])
        Vec[T] set_ones(Mask[T])
        double real_sum()
        @staticmethod
        Vec[T] load_reals(...)
        Vec[T] swap_bytes()
        Mask[T] above(Vec[T])
        Mask[T] equals(Vec[T])
        Vec[T] replace(Mask[T], Vec[T])
        Vec[T] count(Mask[T])
        Vec[T] min(Vec[T])
        Vec[T] max(Vec[T])
        T sum()
        T least()
        T greatest()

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

    void prefetch "__builtin_prefetch"(const void*)
    unsigned long long without_lowest(unsigned long long bits, int n)
    int count_ones "__builtin_popcountll"(unsigned long long)
    int trailing_zeros "__builtin_ctzll"(unsigned long long)
    int leading_zeros "__builtin_clzll"(unsigned long long)

cdef extern from "../_rules/formats.hpp" nogil:
    ctypedef struct Half:
        pass

    ctypedef struct BFloat:
        pass

    cdef cppclass Precision[Format]:
        double operator()(double)

    To same_bits[To](...)
    double root_of_variance(double variance, bint as_float)
    double half_to_double(int bits)
    double bfloat_to_double(int bits)
    void put(...)

cdef extern from "../_rules/quantile.hpp" nogil:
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

cdef extern from "../_rules/product.hpp" nogil:
    const int TAME_EXPONENT, NO_EXPONENT
    double power_of_two(int exponent)
    double scaled(double x, int exponent)
    int exponent_of(double x)
    double logarithm(double size, int exponent)
