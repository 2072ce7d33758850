// Arrays whose dtype is known only at run time.

struct Numbers {
    char* data;  // If null, every item is `value`.
    Bits value;
    int format, bytes;
};

RULE Bits read_bits(const Numbers& numbers, Index offset) {
    if (!numbers.data) return numbers.value;
    const char* at = numbers.data + offset;
    if (numbers.bytes == 8) return *(const Bits*)at;
    if (numbers.bytes == 4) return *(const unsigned*)at;
    return numbers.bytes == 2 ? *(const unsigned short*)at : *(const unsigned char*)at;
}

// Wraps an integer around to the dtype, and extends it to 64 bits again.
RULE Bits as_integer(const Numbers& numbers, Bits bits) {
    if (numbers.format == BOOL) return bits != 0;
    int spare = 64 - 8 * numbers.bytes;
    return numbers.format == SIGNED ? Bits(Index(bits << spare) >> spare) : bits << spare >> spare;
}

RULE double as_double(const Numbers& numbers, Bits bits) {
    if (numbers.format == DOUBLE) return same_bits<double>(bits);
    if (numbers.format == FLOAT) return widen(same_bits<float>(unsigned(bits)));
    if (numbers.format == HALF) return half_to_double(bits);
    if (numbers.format == BFLOAT) return bfloat_to_double(bits);
    bits = as_integer(numbers, bits);
    return numbers.format == SIGNED ? double(Index(bits)) : double(bits);
}
