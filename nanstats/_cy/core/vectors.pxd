# Vectors of integers, floats and doubles. vec.hpp tells which operations each of them has.

# Cython wants each function of a .pxd file to be inline, and then the compiler copies large ones
# into every caller. A calling convention is the one word that Cython passes on in a signature,
# so in these headers `__fastcall` means: do not inline.
cdef extern from *:
    """
    #undef __fastcall
    #define __fastcall __attribute__((noinline))
    """

cdef extern from "_cy/core/vec.hpp" nogil:
    enum:
        VEC_BYTES

    cdef cppclass Mask[T]:
        @staticmethod
        Mask[T] none()
        Mask[T] operator&(Mask[T])
        Mask[T] operator|(Mask[T])
        Mask[T] operator~()
        bint any()
        int count()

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
        @staticmethod
        void transpose_square(Vec[T]* rows)
        void store(T*)
        void store_floats(float*)
        Py_ssize_t compress(Mask[T], T*)
        Vec[T] operator+(Vec[T])
        Vec[T] operator-(Vec[T])
        Vec[T] operator*(Vec[T])
        Vec[T] operator/(Vec[T])
        Vec[T] operator&(Vec[T])
        Vec[T] operator|(Vec[T])
        Vec[T] operator^(Vec[T])
        Vec[T] operator<<(int)
        Vec[T] operator>>(int)
        Vec[T] unsigned_shift(int)
        Vec[T] sign()
        Vec[T] swap_bytes()
        Mask[T] greater(Vec[T])
        Mask[T] equals(Vec[T])
        Mask[T] is_at_least(Vec[T])
        Mask[T] is_number()
        # These two take the mask of any lanes that are as wide as T.
        Vec[T] replace(...)
        Vec[T] count(...)
        Vec[T] set_ones(Mask[T])
        Vec[T] min(Vec[T])
        Vec[T] max(Vec[T])
        T sum()
        T least()
        T greatest()

    # Between integers and floats of one width.
    Vec[To] bit_cast[To](...)
    Mask[To] mask_cast[To](...)

    void prefetch "__builtin_prefetch"(const void*)
    unsigned long long without_lowest(unsigned long long bits, int n)
    int count_ones "__builtin_popcountll"(unsigned long long)
    int trailing_zeros "__builtin_ctzll"(unsigned long long)
    int leading_zeros "__builtin_clzll"(unsigned long long)

cdef enum:
    MAX_WORDS = 8  # Of 64 bits, in a vector.
