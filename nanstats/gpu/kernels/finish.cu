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

RULE double value_of(const Source& source, Key key) {
    Key ordered = key + Key(source.least), raw = flipped(source, ordered);
    if (source.format == SIGNED) return SignedKey(ordered);
    if (source.format > SIGNED || ITEM_BYTES == 1) return key;
    if (ITEM_BYTES == 8) return same_bits<double>(Bits(raw));
    if (ITEM_BYTES == 4) return widen(same_bits<float>(unsigned(raw)));
    return source.format == HALF ? half_to_double(raw) : bfloat_to_double(raw);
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
        auto item_of = [&](Key key) {
            return Item(valid > 0 ? flipped(job.source, key + Key(job.source.least)) : job.filler);
        };
        if (job.upper_offset) ((Item*)job.result)[at + job.upper_offset] = item_of(high);
        ((Item*)job.result)[at] = item_of(low);
        return;
    }
    double value = valid > 0 ? blend(job, low, high, fraction) : same_bits<double>(job.filler);
    if (job.stored != job.precision) value = AnyPrecision<>{job.stored}(value);
    put_as(job.stored, value, job.result, at);
}
