// What is known of a slice from some of its values. Each kind starts as all zeros, takes runs of
// raw items with a bit for each valid one, merges with another, and writes the result.

RULE void convert(const Source& source, const Key (&items)[KEYS], double (&values)[KEYS]) {
    auto convert_as = [&](int format) {
#pragma unroll
        for (int i = 0; i < KEYS; i++) values[i] = value_of_item(format, items[i]);
    };
    constexpr int USUAL = ITEM_BYTES == 8 ? DOUBLE : ITEM_BYTES == 4 ? FLOAT : HALF;
    if (ITEM_BYTES > 1 && source.format == USUAL) convert_as(USUAL);
    else convert_as(source.format);
}

RULE void put_rounded(const Job& job, Index slice, double value) {
    put_as(job.stored, AnyPrecision<>{job.stored}(value), job.result, slice);
}

// Counts, and sums of integers, which wrap around as NumPy's do.
struct WholeSum {
    Index count;
    Bits total;

    RULE void take(const Job& job, const Run&, const Key (&items)[KEYS], unsigned valid) {
        if (job.statistic == COUNT) return;
#pragma unroll
        for (int i = 0; i < KEYS; i++)
            if (valid >> i & 1) total += whole_of_item(job.source.format, items[i]);
    }

    RULE void merge(const Job&, WholeSum other) { total += other.total; }

    RULE void write(const Job& job, Index slice) const {
        ((Bits*)job.result)[slice] = job.statistic == COUNT ? count : total;
    }
};

// A sum and its rounding error; or with `Squares`, one of the values and the sum of squares about
// the mean. The mean is kept as a drift from that value, so that a large mean costs no digits.
template <bool Squares>
struct Moments {
    // Once a huge double is seen, everything is kept in a smaller unit, so that nothing overflows.
    static constexpr double HUGE_VALUE = Squares ? 1e140 : 1e280;
    static constexpr double SMALL_UNIT = Squares ? 0x1p-600 : 0x1p-100;

    Index count;
    double first, second, drift;
    bool is_shrunk;

    RULE double unit() const { return ITEM_BYTES == 8 && is_shrunk ? SMALL_UNIT : 1; }

    RULE void shrink_if(bool is_needed) {
        if (ITEM_BYTES < 8 || !is_needed || is_shrunk) return;
        is_shrunk = true;
        first *= SMALL_UNIT, drift *= SMALL_UNIT;
        second = second * SMALL_UNIT * (Squares ? SMALL_UNIT : 1);
    }

    // Knuth's two-sum.
    RULE void add(double more) {
        double total = first + more, gap = total - first;
        second += (first - (total - gap)) + (more - gap);
        first = total;
    }

    RULE void take(const Job& job, const Run&, const Key (&items)[KEYS], unsigned valid) {
        double values[KEYS], sum = 0, squares = 0;
        convert(job.source, items, values);
        bool any_huge = false;
#pragma unroll
        for (int i = 0; i < KEYS; i++) any_huge |= valid >> i & 1 && fabs(values[i]) > HUGE_VALUE;
        shrink_if(any_huge);
        if (Squares && !count) {
#pragma unroll
            for (int i = 0; i < KEYS; i++) first = valid >> i & 1 ? values[i] * unit() : first;
        }
#pragma unroll
        for (int i = 0; i < KEYS; i++) {
            double gap = Squares ? values[i] * unit() - first - drift : values[i] * unit();
            if (valid >> i & 1) sum += gap, squares += gap * gap;
        }
        if (!Squares) return add(sum);
        double shift = sum / double(count + __popc(valid));
        drift += shift, second += squares - sum * shift;
    }

    RULE void merge(const Job&, Moments other) {
        shrink_if(other.is_shrunk), other.shrink_if(is_shrunk);
        second += other.second;
        if (!Squares) return add(other.first);
        // The update of Chan, Golub and LeVeque.
        if (!count) first = other.first;
        double gap = (other.first - first) + (other.drift - drift);
        double step = gap * (other.count / double(count + other.count));
        drift += step, second += step * count * gap;
    }

    RULE void write(const Job& job, Index slice) const {
        double value = first + (is_finite(first) ? second : 0);
        bool is_empty = count == 0 || (Squares && count <= job.ddof);
        if (job.statistic == MEAN) value /= count;
        if (Squares) value = (second < 0 ? 0 : second) / (count - job.ddof);
        if (job.statistic == STD)
            value = root_of_variance(value, job.stored == FLOAT && !is_shrunk);
        if (job.statistic == VAR) value /= unit();
        if (job.is_empty) job.is_empty[slice] = is_empty;
        if (is_empty && job.statistic != SUM) value = same_bits<double>(job.filler);
        put_rounded(job, slice, value / unit());
    }
};

// The least key and its first position. For a maximum, keys are turned over.
struct Extreme {
    Index count, position;
    Key least;

    static RULE Key turn(const Job& job) {
        return job.statistic == MAX || job.statistic == ARGMAX ? TOP : 0;
    }

    RULE void take(const Job& job, const Run& run, const Key (&items)[KEYS], unsigned valid) {
        const bool ties_zeros = job.statistic >= ARGMIN && job.source.format < SIGNED;
        const Key zero = key_of(job.source, 0);
        Key keys[KEYS], best = TOP;
#pragma unroll
        for (int i = 0; i < KEYS; i++) {
            keys[i] = key_of(job.source, items[i]) ^ turn(job);
            if (valid >> i & 1) best = min(best, keys[i]);
        }
        const Key first_zero = min(zero ^ turn(job), (zero - 1) ^ turn(job));
        const Key slack = ties_zeros && best - first_zero < 2;
        if (slack) best = first_zero;
        if (count && best >= least) return;
        least = best;
        if (job.statistic < ARGMIN) return;
        unsigned found = 0;
#pragma unroll
        for (int i = 0; i < KEYS; i++) found |= unsigned(keys[i] - best <= slack) << i;
        position = run.first + (__ffs(found & valid) - 1) * run.step;
    }

    RULE void merge(const Job&, Extreme other) {
        if (!count || other.least < least || (other.least == least && other.position < position))
            least = other.least, position = other.position;
    }

    RULE void write(const Job& job, Index slice) const {
        if (job.is_empty) job.is_empty[slice] = count == 0;
        if (job.statistic >= ARGMIN) ((Index*)job.result)[slice] = position;
        else ((Item*)job.result)[slice] = item_of(job, count, least ^ turn(job));
    }
};
