// How each accumulator takes a run of raw items, with a bit for each valid one. One is set.

RULE void convert(const Source& source, const Key (&items)[KEYS], double (&values)[KEYS]) {
    auto convert_as = [&](int format) {
#pragma unroll
        for (int i = 0; i < KEYS; i++) values[i] = value_of_item(format, items[i]);
    };
    constexpr int USUAL = ITEM_BYTES == 8 ? DOUBLE : ITEM_BYTES == 4 ? FLOAT : HALF;
    if (ITEM_BYTES > 1 && source.format == USUAL) convert_as(USUAL);
    else convert_as(source.format);
}

// The key of an integer, as accumulators.hpp has it.
RULE Index signed_key(const Job& job, Key item) {
    return whole_of_item(job.source.format, item) ^ job.finish.zero;
}

RULE void take_values(Sum<OneLane>& own, const double (&values)[KEYS], unsigned valid) {
    double sum = 0;
#pragma unroll
    for (int i = 0; i < KEYS; i++)
        if (valid >> i & 1) sum += values[i];
    own.count += __popc(valid), own.add(sum);
}

RULE void take_values(Moments<OneLane>& own, const double (&values)[KEYS], unsigned valid) {
    double sum = 0, squares = 0;
    if (own.count == 0) {
#pragma unroll
        for (int i = 0; i < KEYS; i++) own.center = valid >> i & 1 ? values[i] : own.center;
    }
#pragma unroll
    for (int i = 0; i < KEYS; i++) {
        double gap = values[i] - own.center - own.drift;
        if (valid >> i & 1) sum += gap, squares += gap * gap;
    }
    own.count += __popc(valid);
    double shift = sum / own.count;
    own.drift += shift, own.squares += squares - sum * shift;
}

template <class Plain>
RULE void take(Scaled<Plain>& own, const Job& job, const Run&, const Key (&items)[KEYS],
               unsigned valid) {
    if (job.finish.output == COUNT) return void(own.plain.count += __popc(valid));
    if (ITEM_BYTES == 8 && job.source.format == DOUBLE) {
        unsigned largest = 0;  // The upper half of a double tells its size well enough.
#pragma unroll
        for (int i = 0; i < KEYS; i++)
            if (valid >> i & 1) largest = max(largest, unsigned(Bits(items[i]) << 1 >> 33));
        own.lower_unit_to(Plain::unit_for(same_bits<double>(Bits(largest) << 32)));
    } else {
        own.unit = 1;  // Nothing else can leave the range of doubles.
    }
    double values[KEYS];
    convert(job.source, items, values);
#pragma unroll
    for (int i = 0; i < KEYS; i++) values[i] *= ITEM_BYTES == 8 ? own.unit : 1;
    take_values(own.plain, values, valid);
}

RULE void take(IntegerMoments<OneLane>& own, const Job& job, const Run&, const Key (&items)[KEYS],
               unsigned valid) {
    double values[KEYS];
    if (own.plain.count == 0) {
#pragma unroll
        for (int i = 0; i < KEYS; i++) {
            own.origin = valid >> i & 1 ? signed_key(job, items[i]) : own.origin;
        }
    }
#pragma unroll
    for (int i = 0; i < KEYS; i++) {
        values[i] = difference<OneLane>(signed_key(job, items[i]), own.origin);
    }
    take_values(own.plain, values, valid);
}

RULE void take(IntegerSum<OneLane>& own, const Job& job, const Run&, const Key (&items)[KEYS],
               unsigned valid) {
    // Only a mean needs more than the 64 bits in which a total wraps around.
    const bool is_exact = ITEM_BYTES == 8 && job.finish.output == MEAN;
    Bits sum = 0;
#pragma unroll
    for (int i = 0; i < KEYS; i++) {
        const Index key = valid >> i & 1 ? signed_key(job, items[i]) : 0;
        if (is_exact) own.take({key, 0, 0});
        else sum += key;
    }
    own.take({Index(sum), double(__popc(valid)), 0});
}

RULE void take(Product<OneLane>& own, const Job& job, const Run&, const Key (&items)[KEYS],
               unsigned valid) {
    constexpr int AT_ONCE = ITEM_BYTES == 8 ? 1 : 4;  // So many cannot leave the range of doubles.
    double values[KEYS], factor = 1;
    convert(job.source, items, values);
#pragma unroll
    for (int i = 0; i < KEYS; i++) {
        if (valid >> i & 1) factor *= values[i];
        if ((i + 1) % AT_ONCE == 0) own.multiply(factor), factor = 1;
    }
    own.count += __popc(valid);
}

RULE void take(IntegerProduct<OneLane>& own, const Job& job, const Run&, const Key (&items)[KEYS],
               unsigned valid) {
#pragma unroll
    for (int i = 0; i < KEYS; i++) own.take({signed_key(job, items[i]), double(valid >> i & 1)});
}

RULE void take(Extreme<OneLane>& own, const Job& job, const Run& run, const Key (&items)[KEYS],
               unsigned valid) {
    const bool has_position = job.finish.output == POSITION;
    const Key turn = job.finish.turn, zero = key_of(job.source, 0);
    Key keys[KEYS], best = TOP;
#pragma unroll
    for (int i = 0; i < KEYS; i++) {
        keys[i] = key_of(job.source, items[i]) ^ turn;
        if (valid >> i & 1) best = min(best, keys[i]);
    }
    // For a position, both zeros tie.
    const Key first_zero = min(zero ^ turn, (zero - 1) ^ turn);
    const Key slack = has_position && job.source.format < SIGNED && best - first_zero < 2;
    const Key found = (slack ? zero : best ^ turn) + Key(job.source.least);
    const Index unturned = job.source.format < SIGNED ? SignedKey(found) : signed_key(job, found);
    const Index key = unturned ^ job.finish.turn;
    Index position = 0;
    if (has_position && (own.count == 0 || key < own.key)) {
        unsigned ties = 0;
#pragma unroll
        for (int i = 0; i < KEYS; i++) {
            ties |= unsigned(keys[i] - (slack ? first_zero : best) <= slack) << i;
        }
        position = run.first + (__ffs(ties & valid) - 1) * run.step;
    } else if (has_position) {
        position = own.position;
    }
    own.take({key, double(__popc(valid)), position});
}
