# Floats of every width, and their exponents.

cdef extern from "_rules/formats.hpp" nogil:
    ctypedef struct Half:
        pass

    ctypedef struct BFloat:
        pass

    cdef cppclass Precision[Format]:
        double operator()(double)

    To same_bits[To](...)
    double half_to_double(int bits)
    double bfloat_to_double(int bits)
    void put(...)

cdef extern from "_rules/product.hpp" nogil:
    const int TAME_EXPONENT, NO_EXPONENT
    double power_of_two(int exponent)
    double scaled(double x, int exponent)
    int exponent_of(double x)
    double logarithm(double size, int exponent)

ctypedef fused result_t:
    Half
    BFloat
    float
    double
