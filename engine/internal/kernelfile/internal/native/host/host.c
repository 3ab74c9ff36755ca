// The host calls users' kernels. It gives each its own floating-point mode, runs
// OpenMP's threads as tensortop asks, and names a crash. It is a library of its
// own so that neither a user's flags nor their macros can reach it.
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

// Where a parallel region stands in the source, as LLVM's OpenMP takes it.
struct region {
    int32_t reserved, flags, more_reserved[2];
    const char *source;
};

// These two match the types of the same names in library.go and call.go.
struct version {
    const char *(*entry)(void *const *buffers, const int *sizes, unsigned seed, int threads);
    // Some address in the kernel's own library, which may not be the entry's.
    void *code;
    // OpenMP's functions are null unless the kernel links to them.
    void (*set_threads)(int);
    int (*pause)(int);
    void (*gnu_parallel)(void (*)(void *), void *, unsigned, unsigned);
    void (*llvm_fork)(const struct region *, int32_t, void (*)(int32_t *, int32_t *, void *), ...);
    uint64_t threads, mode, team_mode, team_seen;
    char label[64];
};

struct frame {
    uint64_t seed, count;
    void *buffers[32];
    uint64_t bytes[32];
    char names[32][32];
    int sizes[16];
    char error[256];
};

#if defined(__x86_64__)
// The low six bits of MXCSR record past exceptions, and are no part of the mode.
EXPORT uint64_t tensortop_mode(void) {
    uint32_t sse;
    uint16_t x87;
    __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(sse), "=m"(x87));
    return (uint64_t)x87 << 32 | (sse & ~0x3Fu);
}

static void write_mode(uint64_t mode) {
    uint32_t sse = (uint32_t)mode;
    uint16_t x87 = (uint16_t)(mode >> 32);
    __asm__ volatile("ldmxcsr %0; fnclex; fldcw %1" : : "m"(sse), "m"(x87));
}
#else
EXPORT uint64_t tensortop_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static void write_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#endif

// Sets the thread's mode, and returns the one that it had.
EXPORT uint64_t tensortop_swap_mode(uint64_t mode) {
    uint64_t old = tensortop_mode();
    if (old != mode) write_mode(mode);
    return old;
}

static struct version *volatile running;
static struct frame *volatile running_frame;
// Counts the runs of calls, so that a sample can tell which it fell in.
static volatile int64_t run_count;

#include "faults.h"
#include "placement.h"

// Every version shares one team of OpenMP threads, which is in team_mode.
static int team_started;
static uint64_t team_mode;
static struct version *team_user;
static _Thread_local int is_caller;

struct task {
    void (*function)(void *);
    void *argument;
};

static void run_task(int32_t *global_id, int32_t *team_id, void *given) {
    (void)global_id, (void)team_id;
    const struct task *task = given;
    task->function(task->argument);
}

// Calls a function in each of the team's threads. LLVM's runtime has GCC's entry points only on Unix, so its own come first.
static void in_team(struct version *v, void (*function)(void *), void *argument) {
    static const struct region region = {.flags = 2, .source = ";unknown;unknown;0;0;;"};
    v->set_threads((int)v->threads);
    if (v->llvm_fork) v->llvm_fork(&region, 1, run_task, &(struct task){function, argument});
    else v->gnu_parallel(function, argument, (unsigned)v->threads, 0);
}

static void join_team(void *unused) {
    (void)unused;
    if (is_caller) return;
    give_signal_stack();
    tensortop_swap_mode(team_mode);
}

static void report_mode(void *changed) {
    uint64_t mode = tensortop_mode();
    if (!is_caller && mode != team_mode) __atomic_store_n((uint64_t *)changed, mode, __ATOMIC_RELAXED);
}

// Only a change of mode, or a new team, costs an extra parallel region.
static void take_team(struct version *v) {
    is_caller = 1;
    v->set_threads((int)v->threads);
    if (!team_started || team_mode != v->team_mode) {
        if (!team_started) reuse_signal_stacks();
        team_started = 1;
        team_mode = v->team_mode;
        in_team(v, join_team, NULL);
    }
    team_user = v;
}

// Takes note of a mode that the kernel has set in the team's threads.
static void survey_team(struct version *v) {
    uint64_t changed = team_mode;
    in_team(v, report_mode, &changed);
    if (changed != team_mode) team_mode = v->team_mode = changed;
}

EXPORT int tensortop_run(struct version *v, struct frame *f, intptr_t calls) {
    const char *error = NULL;
    uint64_t before = v->mode, outside = tensortop_swap_mode(before);
    if (v->set_threads) take_team(v);
    __asm__ volatile("" : : "r"(__builtin_alloca(stack_padding)) : "memory");
    running_frame = f;
    run_count = run_count + 1;
    running = v;
    while (calls-- > 0 && !error) error = v->entry(f->buffers, f->sizes, (unsigned)f->seed, (int)v->threads);
    running = NULL;
    v->mode = tensortop_swap_mode(outside);
    if (v->set_threads && !v->team_seen) {
        // In a program of its own, the threads would have started in the kernel's mode.
        if (v->mode != before) v->team_mode = v->mode;
        survey_team(v);
        v->team_seen = 1;
    }
    if (error) snprintf(f->error, sizeof f->error, "%s", error);
    return error != NULL;
}

#include "sampling.h"

// Idle OpenMP threads spin for milliseconds. A soft pause ends them or puts them to sleep.
EXPORT void tensortop_rest(struct version *v) {
    enum { soft = 1 };
    if (!v->set_threads || !team_started) return;
    if (team_user == v) survey_team(v);
    if (v->pause && v->pause(soft) == 0) team_started = 0;
}
