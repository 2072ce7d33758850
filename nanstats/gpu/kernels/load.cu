// Items to keys. The only code that knows strides, masks and nodata.

RULE const char* slice_start(const Source& source, Plane plane, Index slice) {
    return source.planes[plane] + offset(source.slices, plane, slice);
}

RULE Key read_item(const char* at) { return SignedKey(__ldg((const Item*)at)); }

// Up to KEYS evenly spaced positions of a slice.
struct Run {
    Index slice, first, step;
    int count;
};

// Leaves raw items in `keys`. No load is waited for, so all are in flight together.
RULE void fetch(const Source& source, const Run& run, Key (&keys)[KEYS]) {
    const Walk& walk = source.positions;
    const char* start = slice_start(source, VALUES, run.slice);
    if (walk.ndim == 1) {
        Bits at = Bits(start) + run.first * walk.steps[VALUES][0];
#pragma unroll
        for (int i = 0; i < KEYS; i++, at += run.step * walk.steps[VALUES][0])
            keys[i] = i < run.count ? read_item((const char*)at) : 0;
    } else {
        Index position = run.first;
#pragma unroll
        for (int i = 0; i < KEYS; i++, position += run.step)
            keys[i] = i < run.count ? read_item(start + offset(walk, VALUES, position)) : 0;
    }
}

// A bit for each position that exists and is not masked.
RULE unsigned shown_bits(const Source& source, const Run& run) {
    if (!source.planes[WHERE]) return (1ULL << run.count) - 1;
    const char* start = slice_start(source, WHERE, run.slice);
    unsigned bits = 0;
#pragma unroll 4
    for (int i = 0; i < run.count; i++) {
        const char* at = start + offset(source.positions, WHERE, run.first + i * run.step);
        bits |= unsigned(__ldg(at) != 0) << i;
    }
    return bits;
}

RULE Key flipped(const Source& source, Key raw) {
    return raw ^ (Key(SignedKey(raw) >> (KEY_BITS - 1)) & Key(source.flips));
}

// Added to a count for a NaN that is not to be skipped. It outweighs any count of one block.
constexpr int POISON = -(1 << 16);

RULE Key key_of(const Source& source, Key raw) {
    if (ITEM_BYTES == 1 && source.format == BOOL) raw = raw != 0;
    return flipped(source, raw) - Key(source.least);
}

// These two clear the bits of the items that are `nodata`, and of those that are NaN.
RULE unsigned data_bits(const Source& source, unsigned bits, const Key (&items)[KEYS]) {
    if (!source.nodata_keys) return bits;
    const Key nodata = key_of(source, SignedKey(Item(source.nodata)));
#pragma unroll
    for (int i = 0; i < KEYS; i++)
        if (nodata - key_of(source, items[i]) < Key(source.nodata_keys)) bits &= ~(1u << i);
    return bits;
}

RULE unsigned number_bits(const Source& source, unsigned bits, const Key (&items)[KEYS]) {
#pragma unroll
    for (int i = 0; i < KEYS; i++)
        if (key_of(source, items[i]) > Key(source.span)) bits &= ~(1u << i);
    return bits;
}

// Turns raw items into keys. Returns how many are valid, or POISON.
RULE int encode(const Source& source, unsigned shown, Key (&keys)[KEYS]) {
    shown = data_bits(source, shown, keys);
    const unsigned valid = number_bits(source, shown, keys);
#pragma unroll
    for (int i = 0; i < KEYS; i++) keys[i] = valid >> i & 1 ? key_of(source, keys[i]) : TOP;
    return valid != shown && !source.skips_nan ? POISON : __popc(valid);
}

RULE int load(const Source& source, const Run& run, Key (&keys)[KEYS]) {
    unsigned shown = shown_bits(source, run);
    fetch(source, run, keys);
    return encode(source, shown, keys);
}
