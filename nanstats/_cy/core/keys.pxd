# Raw items to keys and back. A key is a signed integer that sorts as its value does.
# Missing values become the top key. A valid value may be the top key too, so they are counted
# here, and ranks never reach past the count.

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint64_t

from nanstats._cy.core.chunks cimport Chunk, Chunks, fetch_chunks, gather_chunks
from nanstats._cy.core.fetch cimport fetch_operand, gather_operand
from nanstats._cy.core.formats cimport bfloat_to_double, half_to_double, same_bits
from nanstats._cy.core.frames cimport Frame, Frames, fetch_frames, gather_frames
from nanstats._cy.core.integers cimport Span, index_t, item_t, key_t, wide_t
from nanstats._cy.core.items cimport (
    BFLOAT_INFINITY, BOOL, FLOAT, SIGNED, TIME, UNSIGNED, Format, Kind, set_format,
)
from nanstats._cy.core.layout cimport Layout, Operand
from nanstats._cy.core.prefetch cimport STINT, Lookahead, idle_lookahead, prefetch_more
from nanstats._cy.core.vectors cimport MAX_WORDS, VEC_BYTES, Mask, Vec

cdef enum:
    VALUES, WHERE, MASK, OPERANDS
    # The count of a slice that holds a NaN which is not to be skipped.
    POISONED = -1
    GATHER_BATCH = 256

cdef cppclass Source(Format):
    Operand operands[OPERANDS]
    Frames frames[OPERANDS]  # If given, they hold that operand.
    Chunks chunks  # If given, they hold the values and the mask.
    bint skips_nan

# Fetched rows. Values may be read where they lie, so each operand has its own pitch in bytes.
cdef struct Block:
    const char* operands[OPERANDS]
    index_t pitch[OPERANDS]
    Lookahead* ahead

# Runs of `length` vectors, down the columns or along a row, that start side by side.
cdef struct Sweep:
    index_t row, column
    bint downwards
    index_t length, runs

# Tags for builds of `convert_as` whose loops leave out the branches that they do not need.
cdef struct PlainFloats:  # As wide as the keys, in native order, without masks or nodata.
    char unused
cdef struct Floats:  # Without masks or nodata.
    char unused
cdef struct Integers:  # Without masks.
    char unused
cdef struct Anything:
    char unused
ctypedef fused input_t:
    PlainFloats
    Floats
    Integers
    Anything


cdef inline void describe(Source* source, cnp.ndarray array) noexcept:
    cdef int role
    set_format(source, array.descr)
    source.skips_nan, source.chunks.each = True, <Chunk*>NULL
    for role in range(OPERANDS):
        source.operands[role].data, source.frames[role].each = <char*>NULL, <Frame*>NULL


cdef inline bint is_one_array(const Source* source) noexcept nogil:
    """Otherwise the values can be read only through `fetch` and `gather_keys`."""
    return source.operands[VALUES].end != NULL


cdef inline int operand_count(const Source* source) noexcept nogil:
    return 1 + (source.operands[WHERE].data != NULL) + (source.operands[MASK].data != NULL)


cdef inline bint may_be_missing(const Source* source) noexcept nogil:
    return source.kind in (FLOAT, TIME) or source.has_nodata or operand_count(source) > 1


cdef inline bint top_is_ambiguous(const Source* source) noexcept nogil:
    """Whether a value and a missing one may have the same key, even of `exact_key_bytes`."""
    return source.bits == 64 and source.kind != FLOAT and may_be_missing(source)


cdef inline int exact_key_bytes(const Source* source) noexcept nogil:
    """Wide enough that only missing values get the top key; but not for 64-bit integers."""
    cdef bint needs_room = source.bits == 32 and source.kind != FLOAT and may_be_missing(source)
    return 8 if source.bits == 64 or needs_room else 4


cdef inline bint flat_slices(const Source* source) noexcept nogil:
    """Whether a row across the slices is fetched in one piece, which never overruns."""
    return (operand_count(source) == source.operands[VALUES].slices.ndim == 1
            and is_one_array(source))


cdef inline void __fastcall fetch(Block* block, const Source* source, bint slice_per_column,
                                  Span rows, Span columns, bint may_borrow, key_t* scratch,
                                  index_t pitch) noexcept nogil:
    """Fetch all operands into `scratch`, one after another, each of `rows.count * pitch` keys.

    With `may_borrow`, values that already form such rows stay where they are.
    """
    cdef const Operand* values = &source.operands[VALUES]
    cdef const Layout* down = &values.positions if slice_per_column else &values.slices
    cdef const Layout* across = &values.slices if slice_per_column else &values.positions
    cdef index_t row
    cdef int role
    if source.chunks.each != NULL:  # Such slices are never put in lanes, so each is a row.
        for row in range(rows.count):
            fetch_chunks(source.chunks, values.itemsize,
                         Span((rows.start + row) * across.size + columns.start, columns.count),
                         scratch + row * pitch, scratch + (rows.count + row) * pitch)
        block.operands[:] = [<const char*>scratch, NULL,
                             <const char*>(scratch + rows.count * pitch)]
        block.pitch[:] = [pitch * sizeof(key_t), 0, pitch * sizeof(key_t)]
        return
    for role in range(OPERANDS):
        block.operands[role], block.pitch[role] = <const char*>NULL, 0
        if source.operands[role].data == NULL:
            continue
        block.operands[role], block.pitch[role] = <const char*>scratch, pitch * sizeof(key_t)
        if source.frames[role].each != NULL:
            fetch_frames(source.frames[role], source, slice_per_column, rows, columns, scratch,
                         pitch)
        elif (role == VALUES and may_borrow and down.ndim == across.ndim == 1
              and across.strides[0] == values.itemsize == sizeof(key_t)):
            block.operands[role] = (
                values.data + rows.start * down.strides[0] + columns.start * sizeof(key_t))
            block.pitch[role] = down.strides[0]
        else:
            fetch_operand(&source.operands[role], slice_per_column, rows, columns, scratch, pitch,
                          0)
        scratch += rows.count * pitch


cdef inline void convert_as(input_t* tag, const Source* source, const Block* block, Sweep sweep,
                            key_t* keys, key_t* valid) noexcept nogil:
    cdef int spare_bits = 8 * sizeof(key_t) - source.bits
    cdef Kind kind = source.kind
    cdef bint swapped = source.swapped
    cdef Vec[key_t] zero = Vec[key_t].splat(0), top = Vec[key_t].splat(Vec[key_t].top())
    cdef Vec[key_t] sign_bit = Vec[key_t].splat(Vec[key_t].bottom())
    cdef Vec[key_t] infinity = Vec[key_t].splat(<key_t>source.infinity) << spare_bits
    cdef Vec[key_t] nodata = Vec[key_t].splat(<key_t>source.nodata) << spare_bits
    cdef Vec[key_t] compared = top if kind == FLOAT and source.nodata == 0 else top ^ sign_bit
    cdef Vec[key_t] flipped = sign_bit if kind == UNSIGNED or kind == BOOL else zero
    cdef Vec[key_t] missing, nans, counts, raw, key
    cdef Mask[key_t] is_nan, left_out
    cdef const char* values
    cdef const char* where = block.operands[WHERE]
    cdef const char* mask = block.operands[MASK]
    cdef index_t mask_pitch = max(block.pitch[WHERE], block.pitch[MASK]), at
    cdef index_t step = block.pitch[VALUES] if sweep.downwards else VEC_BYTES
    cdef index_t mask_step = mask_pitch if sweep.downwards else VEC_BYTES
    cdef index_t run, left, stint, _
    if not source.has_nodata:  # Nothing matches.
        compared, nodata = zero, top
    for run in range(sweep.runs):
        at = sweep.column * sizeof(key_t) + run * VEC_BYTES
        values = block.operands[VALUES] + sweep.row * block.pitch[VALUES] + at
        at += sweep.row * mask_pitch
        missing = nans = zero
        left = sweep.length
        while left:
            stint = min(left, STINT)
            left -= stint
            prefetch_more(block.ahead, stint)
            for _ in range(stint):
                raw = Vec[key_t].load(values)
                if input_t is not PlainFloats:
                    # Narrow items move to the top of the lane, where one rule fits all widths.
                    raw = raw.swap_bytes() if swapped else raw << spare_bits
                if input_t is not Integers and (input_t is not Anything or kind == FLOAT):
                    is_nan = (raw & top).greater(infinity)
                    key = raw ^ (raw.sign() & top)
                else:
                    is_nan = Mask[key_t].none()
                    if input_t is Anything and kind == TIME:
                        is_nan = raw.equals(sign_bit)
                    elif input_t is Anything and kind == BOOL:
                        raw = raw.replace(~raw.equals(zero), Vec[key_t].splat(1) << spare_bits)
                    key = raw ^ flipped
                if input_t is not PlainFloats:
                    key = key >> spare_bits
                if input_t is Integers:
                    is_nan = (raw & compared).equals(nodata)
                elif input_t is Anything:
                    left_out = (raw & compared).equals(nodata)
                    if where != NULL:
                        left_out = left_out | Vec[key_t].load(where + at).equals(zero)
                    if mask != NULL:
                        left_out = left_out | Vec[key_t].load(mask + at).greater(zero)
                    nans = nans.count(is_nan & ~left_out)
                    is_nan = is_nan | left_out
                    at += mask_step
                key.replace(is_nan, top).store(keys)
                missing = missing.count(is_nan)
                values += step
                keys += Vec[key_t].lanes()
        counts = Vec[key_t].splat(<key_t>sweep.length) - missing
        if not source.skips_nan:
            if input_t is PlainFloats or input_t is Floats:
                nans = missing
            counts = counts.replace(nans.greater(zero), Vec[key_t].splat(POISONED))
        counts.store(valid + run * Vec[key_t].lanes())


cdef inline void __fastcall convert(const Source* source, const Block* block, Sweep sweep,
                                    key_t* keys, key_t* valid) noexcept nogil:
    """Store the sweep's keys one after another, and a vector of counts for each run."""
    cdef bint unmasked = operand_count(source) == 1
    if unmasked and source.kind == FLOAT and not source.has_nodata:
        if source.bits == 8 * sizeof(key_t) and not source.swapped:
            convert_as(<PlainFloats*>NULL, source, block, sweep, keys, valid)
        else:
            convert_as(<Floats*>NULL, source, block, sweep, keys, valid)
    elif unmasked and (source.kind == SIGNED or source.kind == UNSIGNED):
        convert_as(<Integers*>NULL, source, block, sweep, keys, valid)
    else:
        convert_as(<Anything*>NULL, source, block, sweep, keys, valid)


cdef inline index_t __fastcall encode_row(const Source* source, const Block* block, index_t row,
                                          index_t n, wide_t* keys) noexcept nogil:
    """Make keys of a row's first `n` items, in place or not. Returns their count.

    A borrowed row must be at least one vector long.
    """
    cdef index_t lanes = Vec[wide_t].lanes(), rest = n % lanes, last = max(0, n - lanes)
    cdef Vec[wide_t] zero = Vec[wide_t].splat(0), tail_valid = zero, valid
    cdef int64_t[MAX_WORDS] tail, counts
    cdef Mask[wide_t] surplus
    if rest:
        # The last vector overlaps the one before, so that nothing past the row is read.
        convert(source, block, Sweep(row, last, False, 1, 1), <wide_t*>tail, <wide_t*>counts)
        if n > lanes:
            surplus = Vec[wide_t].splat(lanes - rest).greater(Vec[wide_t].iota())
        else:
            surplus = Vec[wide_t].iota().greater(Vec[wide_t].splat(rest - 1))
        tail_valid = Vec[wide_t].load(counts).replace(surplus, zero)
    convert(source, block, Sweep(row, 0, False, n // lanes, 1), keys, <wide_t*>counts)
    valid = Vec[wide_t].load(counts)
    if rest:
        Vec[wide_t].load(tail).store(keys + last)
    return POISONED if zero.greater(valid.min(tail_valid)).any() else (valid + tail_valid).sum()


cdef inline index_t __fastcall gather_keys(const Source* source, index_t which,
                                           const int64_t* positions, index_t count,
                                           wide_t* keys) noexcept nogil:
    """Keys at up to `GATHER_BATCH` positions of one slice, and their count."""
    cdef int64_t[OPERANDS][GATHER_BATCH] raw
    cdef Lookahead idle = idle_lookahead()
    cdef Block block
    cdef int role
    block.ahead = &idle
    for role in range(OPERANDS):
        block.operands[role], block.pitch[role] = <const char*>NULL, 0
        if source.operands[role].data != NULL:
            block.operands[role] = <const char*>raw[role]
        if source.frames[role].each != NULL:
            gather_frames(source.frames[role], source, which, positions, count, <wide_t*>raw[role])
        elif source.operands[role].data != NULL and source.chunks.each == NULL:
            gather_operand(&source.operands[role], which, positions, count, <wide_t*>raw[role], 0)
    if source.chunks.each != NULL:
        gather_chunks(source.chunks, source.bits // 8,
                      which * source.operands[VALUES].positions.size, positions, count,
                      <wide_t*>raw[VALUES], <wide_t*>raw[MASK])
    return encode_row(source, &block, 0, count, keys)


cdef inline Vec[key_t] with_one_zero(const Source* source, const key_t* keys) noexcept nogil:
    """A vector of keys, with that of +0 for -0."""
    cdef Vec[key_t] key = Vec[key_t].load(keys)
    return key.count(key.equals(Vec[key_t].splat(-1))) if source.kind == FLOAT else key


cdef inline void unite_zeros(const Source* source, key_t* keys, index_t n) noexcept nogil:
    cdef index_t i
    if source.kind == FLOAT:
        for i in range(n):
            keys[i] += keys[i] == -1


cdef inline void decode_items(const Source* source, const key_t* keys, index_t count,
                              item_t* items) noexcept nogil:
    cdef item_t sign_bit = <item_t>1 << (8 * sizeof(item_t) - 1)
    cdef item_t always = sign_bit if source.kind == UNSIGNED or source.kind == BOOL else 0
    cdef item_t if_negative = sign_bit - 1 if source.kind == FLOAT else always
    cdef index_t i
    for i in range(count):
        items[i] = <item_t>keys[i] ^ (if_negative if keys[i] < 0 else always)


cdef inline void __fastcall decode_doubles(const Source* source, const key_t* keys, index_t count,
                                           double* values) noexcept nogil:
    cdef index_t i
    cdef double bias = 0 if source.kind == SIGNED else <double>(1ULL << (source.bits - 1))
    cdef int32_t narrow
    cdef int64_t wide
    if source.kind == UNSIGNED and source.bits == 64:
        for i in range(count):
            values[i] = <uint64_t>keys[i] ^ (1ULL << 63)
    elif source.kind != FLOAT:
        for i in range(count):
            values[i] = keys[i] + bias
    elif source.infinity == BFLOAT_INFINITY:
        for i in range(count):
            narrow = <int32_t>keys[i]
            values[i] = bfloat_to_double(narrow ^ (narrow >> 31 & 0x7fff))
    elif source.bits == 16:
        for i in range(count):
            narrow = <int32_t>keys[i]
            values[i] = half_to_double(narrow ^ (narrow >> 31 & 0x7fff))
    elif source.bits == 32:
        for i in range(count):
            narrow = <int32_t>keys[i]
            values[i] = same_bits[float](<int32_t>(narrow ^ (narrow >> 31 & Vec[int32_t].top())))
    else:
        for i in range(count):
            wide = keys[i]
            values[i] = same_bits[double](<int64_t>(wide ^ (wide >> 63 & Vec[int64_t].top())))
