// fmax and fmin.

enum Plane { FIRST, SECOND, CHOSEN, WHERE };

struct Pairs {
    Walk walk;
    Numbers x1, x2, out;
    Numbers compared;  // Only its dtype matters.
    const char* where;
    Bits infinity;  // Of that dtype, or zero for integers.
    Index first;  // Of the walk's indices, those before it are left alone.
    int greater;
};

constexpr int THREADS = 256, PER_THREAD = 2;

// Of two floats or integers, given as their bits. The winner has the greater key.
template <class T>
RULE T winner(T a, T b, T infinity, bool is_unsigned, bool greater) {
    constexpr T BOTTOM = T(Bits(1) << (8 * sizeof(T) - 1)), TOP = T(~BOTTOM);
    const T always = (is_unsigned ? BOTTOM : 0) ^ (greater ? 0 : -1);
    auto key = [&](T x) {
        if (!infinity) return T(x ^ always);
        return (x & TOP) > infinity ? BOTTOM : T(x ^ always ^ (x < 0 ? TOP : 0));
    };
    return key(b) > key(a) ? b : a;
}
