// Quantiles to ranks, and selected keys to results.

struct Ranks {
    Index low, high;
    double fraction;
};

RULE Ranks ranks_of(const Job& job, int quantile, Index valid) {
    if (valid <= 0) return {0, 0, 0};
    if (job.median) return {(valid - 1) >> 1, valid >> 1, valid & 1 ? 0 : 0.5};
    Position position = locate(job.method, valid, job.q[quantile]);
    return {Index(position.low), Index(position.high), position.fraction};
}

// These take a raw item, which is sign-extended whatever its format.
RULE Bits whole_of_item(int format, Key item) {
    if (ITEM_BYTES == 1 && format == BOOL) return item != 0;
    return format == SIGNED ? Bits(SignedKey(item)) : item & TOP >> (KEY_BITS - 8 * ITEM_BYTES);
}

RULE double value_of_item(int format, Key item) {
    if (format == SIGNED) return SignedKey(item);
    if (format > SIGNED || ITEM_BYTES == 1) return Key(whole_of_item(format, item));
    if (ITEM_BYTES == 8) return same_bits<double>(Bits(item));
    if (ITEM_BYTES == 4) return widen(same_bits<float>(unsigned(item)));
    return format == HALF ? half_to_double(item) : bfloat_to_double(item);
}

RULE double value_of(const Source& source, Key key) {
    return value_of_item(source.format, flipped(source, key + Key(source.least)));
}

RULE Item item_of(const Job& job, Index valid, Key key) {
    return Item(valid > 0 ? flipped(job.source, key + Key(job.source.least)) : job.fill_value);
}

RULE double blend(const Job& job, Key low, Key high, double fraction) {
    const Source& source = job.source;
    if (ITEM_BYTES == 8 && source.format != DOUBLE) {
        return interpolate_integers(low ^ 1ULL << 63, high - low, fraction,
                                    source.format == UNSIGNED, job.median);
    }
    double a = value_of(source, low), b = value_of(source, high);
    AnyPrecision<ITEM_BYTES <= 2> as_value{source.format}, as_result{job.precision};
    return job.median ? middle(a, b, as_result) : interpolate(a, b, fraction, as_value, as_result);
}

// `valid` is negative for a slice whose NaN propagates.
RULE void finish(const Job& job, Index slice, int quantile, Index valid, Key low, Key high,
                 double fraction) {
    Index at = job.rows[quantile] * job.source.slices.size + slice;
    if (job.is_empty && quantile == 0) job.is_empty[slice] = valid == 0;
    if (job.stored >= SIGNED || job.upper_offset) {
        if (job.upper_offset)
            ((Item*)job.result)[at + job.upper_offset] = item_of(job, valid, high);
        ((Item*)job.result)[at] = item_of(job, valid, low);
        return;
    }
    double value = valid > 0 ? blend(job, low, high, fraction) : same_bits<double>(job.fill_value);
    if (job.stored != job.precision) value = AnyPrecision<>{job.stored}(value);
    put_as(job.stored, value, job.result, at);
}
