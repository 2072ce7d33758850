// Long slices, many blocks for each. All state is on the device, so the host never waits.
//
// Each wanted rank is known to lie in one of a slice's sorted intervals of keys. A round counts the
// keys into bins of those intervals, and the bins that hold a rank are the next round's intervals.
// The first intervals are guessed from a sample. Each block keeps the keys that fall inside, and
// later reads those in place of the input; so a good guess means one pass, and a bad one only time.
// The host launches rounds enough for the worst case, and those that are not needed return at once.

struct Interval {
    Key low, high;
};

struct Target {
    Index rank;  // Among the keys that the next round counts. Negative once `key` is known.
    Bits key;
};

struct Progress {
    Index valid;
    int intervals;
    int is_unkept;  // Whether the intervals reach outside those whose keys were kept.
};

// The bins of an interval. Its ends are often heavy ties, so they are counted and not kept.
// Its last bin is for its high end.
enum Bin { GAP_BEFORE, LOW_END, FIRST_INNER, SPECIAL_BINS };

// One slice's part of the scratch memory.
struct SieveOf {
    Progress* progress;
    Interval* intervals;
    Target* targets;  // The lower and the upper rank of each quantile.
    Bits* histogram;

    RULE SieveOf(const Job& job, const Sieve& sieve, Index slice) {
        progress = (Progress*)(job.scratch + sieve.progress) + slice;
        intervals = (Interval*)(job.scratch + sieve.intervals) + slice * 2 * job.quantiles;
        targets = (Target*)(job.scratch + sieve.targets) + slice * 2 * job.quantiles;
        histogram = (Bits*)(job.scratch + sieve.histograms) + slice * sieve.bins;
    }
};

RULE int inner_shift(Interval interval, int its_bins) {
    return shift_for(interval.high - interval.low, its_bins - SPECIAL_BINS);
}
