// Runs a grid on the host, with a fiber for each thread and a switch at each barrier or shuffle.
//
// Blocks, warps and lanes take their turns in random order, and a warp runs on until it reaches a
// barrier. Code that relies on any order but a barrier's therefore reads stale or random data.
// Blocks run one after another, so a missing atomic or a race between blocks is not seen.

#undef _FORTIFY_SOURCE  // It forbids jumps between stacks.
#include <setjmp.h>
#include <stdlib.h>
#include <ucontext.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "cuda.hpp"

Dimensions threadIdx, blockIdx, blockDim, gridDim;
unsigned char* shared_memory_pointer;

namespace {

typedef void Kernel(const void* const* arguments);
constexpr int MOST_THREADS = 1024, STACK_BYTES = 1 << 16, GUARD_BYTES = 4096, EXITED = -1;

struct Fiber {
    jmp_buf context;
    char* stack;
    Fiber* next;  // Whose turn follows, or else the scheduler's.
    Meeting waits_for;
    int line, lane;
    uint64_t given, received;
};

Fiber fibers[MOST_THREADS];
jmp_buf scheduler;
Kernel* kernel;
const void* const* arguments;
std::minstd_rand dice;

// Unlike `swapcontext`, this makes no system call. AddressSanitizer does not intercept it.
__attribute__((noinline, no_sanitize_address)) void jump(jmp_buf to) {
    __builtin_longjmp((void**)to, 1);
}

__attribute__((noinline, no_sanitize_address)) void switch_to(jmp_buf from, jmp_buf to) {
    if (!__builtin_setjmp((void**)from)) jump(to);
}

void run_threads() {
    for (;;) {
        meet(BLOCK, EXITED, 0, 0);
        kernel(arguments);
    }
}

void create(Fiber& fiber) {
    ucontext_t start;
    fiber.next = nullptr;
    getcontext(&start);
    start.uc_stack = {fiber.stack = (char*)malloc(STACK_BYTES), 0, STACK_BYTES};
    makecontext(&start, run_threads, 0);
    if (!__builtin_setjmp((void**)scheduler)) setcontext(&start);
}

std::vector<unsigned> shuffled(unsigned count) {
    std::vector<unsigned> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), dice);
    return order;
}

// Up to its next barrier. False if its lanes part ways.
bool run_warp(unsigned first) {
    Fiber* lanes = fibers + first;
    for (;;) {
        unsigned odd = dice() >> 8 | 1, offset = dice() >> 8;
        Fiber* next = nullptr;
        for (unsigned turn = 0; turn < 32; turn++) {
            Fiber* lane = lanes + (turn * odd + offset) % 32;
            lane->next = next, next = lane;
        }
        threadIdx.x = next - fibers;
        switch_to(scheduler, next->context);
        for (int i = 0; i < 32; i++)
            if (lanes[i].line != lanes[0].line || unsigned(lanes[i].lane) > 31) return false;
        if (lanes[0].waits_for == BLOCK) return true;
        uint64_t any = 0;
        for (int i = 0; i < 32; i++) any |= lanes[i].given;
        for (int i = 0; i < 32; i++)
            lanes[i].received = lanes[0].waits_for == VOTE ? any : lanes[lanes[i].lane].given;
    }
}

bool run_block() {
    do {
        for (unsigned warp : shuffled(blockDim.x / 32))
            if (!run_warp(32 * warp)) return false;
        uint64_t count = 0;
        for (unsigned i = 0; i < blockDim.x; i++) {
            if (fibers[i].line != fibers[0].line) return false;
            count += fibers[i].given;
        }
        for (unsigned i = 0; i < blockDim.x; i++) fibers[i].received = count;
    } while (fibers[0].line != EXITED);
    return true;
}

}  // namespace

uint64_t meet(Meeting who, int line, uint64_t value, int lane) {
    Fiber& me = fibers[threadIdx.x];
    me.waits_for = who, me.line = line, me.given = value, me.lane = lane;
    if (me.next) threadIdx.x = me.next - fibers;
    switch_to(me.context, me.next ? me.next->context : scheduler);
    return me.received;
}

// Returns null, or what went wrong.
extern "C" const char* run_grid(Kernel* entry, const void* const* values, unsigned blocks,
                                unsigned threads, unsigned shared_bytes, unsigned seed) {
    kernel = entry, arguments = values, gridDim.x = blocks, blockDim.x = threads;
    dice.seed(seed);
    for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++) {
        Fiber& fiber = fibers[threadIdx.x];
        if (fiber.line == EXITED) continue;
        free(fiber.stack);
        create(fiber);
    }
    std::vector<unsigned char> shared(shared_bytes + GUARD_BYTES);
    shared_memory_pointer = shared.data();
    for (unsigned block : shuffled(blocks)) {
        const unsigned char junk = dice() >> 8;
        std::fill(shared.begin(), shared.end(), junk);
        blockIdx.x = block;
        if (!run_block()) return "threads wait in different places";
        if (std::count(shared.begin() + shared_bytes, shared.end(), junk) != GUARD_BYTES)
            return "a write past the shared memory";
    }
    return nullptr;
}
