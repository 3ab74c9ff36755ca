// Samples a running kernel's threads on timers, which needs no special rights.
//
// A CPU-time timer fires only at the system's tick, as seldom as 100 times a second. So the calling
// thread and OpenMP's team each get a fast wall-clock timer, and a sample stands for the CPU time
// that its thread used meanwhile. Threads that the kernel starts itself are left to the tick.
#if defined(__linux__) && defined(__GLIBC__)
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

enum { most_frames = 24, handler_frames = 4, largest_stack_frame = 64 << 10 };

// These two match the types of the same names in sampling.go.
struct sample {
    int64_t cpu, late, run;
    uint32_t thread, stack_registers, exceptions, depth;
    uintptr_t frames[most_frames];
};

struct location {
    const char *library, *symbol;
    uintptr_t base;
};

struct timed_thread {
    int id, timer;
    int64_t cpu, due;
};

static struct {
    struct sample *samples;
    uint64_t capacity, taken, mode, team_mode;
    int64_t period, tick;
    int on, flushing, thread_count;
    struct timed_thread threads[most_threads];
    // Holds where a thread should resume if unwinding its stack faults.
    pthread_key_t recovery;
} sampling;

static int64_t nanoseconds(clockid_t clock) {
    struct timespec t;
    clock_gettime(clock, &t);
    return t.tv_sec * 1000000000LL + t.tv_nsec;
}

// A timer is set anew after each sample, so a slow handler cannot starve its thread.
static void set_timer(struct timed_thread *t) {
    struct itimerspec once = {.it_value = {sampling.period / 1000000000, sampling.period % 1000000000}};
    t->cpu = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    t->due = nanoseconds(CLOCK_MONOTONIC) + sampling.period;
    syscall(SYS_timer_settime, t->timer, 0, &once, NULL);
}

static void time_thread(void *unused) {
    (void)unused;
    int i = __atomic_fetch_add(&sampling.thread_count, 1, __ATOMIC_RELAXED), id = (int)syscall(SYS_gettid);
    if (i >= most_threads) return;
    struct timed_thread *t = &sampling.threads[i];
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF, ._sigev_un._tid = id};
    if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &t->timer) != 0) return;
    t->id = id;
    set_timer(t);
}

#if defined(__x86_64__)
enum { read_subnormal = 0x2, underflowed = 0x10, flush_to_zero = 0x8000, flush_mode = flush_to_zero | 0x40 };

// Clears the two flags, so that each sample tells of its own stretch of time.
static uint32_t take_exceptions(ucontext_t *c) {
    if (!c->uc_mcontext.fpregs) return 0;
    uint32_t status = c->uc_mcontext.fpregs->mxcsr;
    c->uc_mcontext.fpregs->mxcsr &= ~(uint32_t)(read_subnormal | underflowed);
    return status & (status & flush_to_zero ? read_subnormal : read_subnormal | underflowed);
}

static const int register_order[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                     REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
enum { register_count = 16 };
static uintptr_t register_of(const ucontext_t *c, int i) { return c->uc_mcontext.gregs[register_order[i]]; }
#else
// arm64 has no flag for reading a subnormal number.
enum { flush_mode = 1 << 24, register_count = 31 };
static uint32_t take_exceptions(ucontext_t *c) { return (void)c, 0; }
static uintptr_t register_of(const ucontext_t *c, int i) { return c->uc_mcontext.regs[i]; }
#endif

// Assembly without unwind tables can lead the unwinder astray. That is no fault of the kernel's.
static void leave_unwinding(void) {
    sigjmp_buf *recovery = sampling.samples ? pthread_getspecific(sampling.recovery) : NULL;
    if (recovery) siglongjmp(*recovery, 1);
}

static uint32_t unwind(uintptr_t *frames, uintptr_t pc) {
    void *found[handler_frames + most_frames];
    volatile int count = 0;
    sigjmp_buf recovery;
    pthread_setspecific(sampling.recovery, &recovery);
    if (!sigsetjmp(recovery, 1)) count = backtrace(found, handler_frames + most_frames);
    pthread_setspecific(sampling.recovery, NULL);
    int i = 0;
    while (i < count && (uintptr_t)found[i] != pc) i++;
    uint32_t depth = 0;
    frames[depth++] = pc;
    // A return address less one lies in its call.
    while (++i < count && depth < most_frames) frames[depth++] = (uintptr_t)found[i] - 1;
    return depth;
}

static void record(ucontext_t *context, int thread, int64_t cpu, int64_t late) {
    uint32_t exceptions = take_exceptions(context);
    if (!running) return;
    uint64_t i = __atomic_fetch_add(&sampling.taken, 1, __ATOMIC_RELAXED);
    if (i >= sampling.capacity) return;
    struct sample *s = &sampling.samples[i];
    struct place at = place_of(context);
    *s = (struct sample){.cpu = cpu, .late = late, .run = run_count, .thread = (uint32_t)thread, .exceptions = exceptions};
    for (int r = 0; r < register_count; r++) s->stack_registers |= (uint32_t)(register_of(context, r) - at.sp < largest_stack_frame) << r;
    __atomic_store_n(&s->depth, unwind(s->frames, at.pc), __ATOMIC_RELEASE);
}

static void on_timer(int number, siginfo_t *info, void *context) {
    (void)number;
    if (!__atomic_load_n(&sampling.on, __ATOMIC_ACQUIRE)) return;
    int saved = errno, id = (int)syscall(SYS_gettid);
    struct timed_thread *t = NULL;
    for (int i = 0; i < sampling.thread_count && i < most_threads && !t; i++) {
        if (sampling.threads[i].id == id) t = &sampling.threads[i];
    }
    if (!t) {
        // Go's own threads have a stack for signals, and those that a kernel starts have none.
        if (!((ucontext_t *)context)->uc_stack.ss_size) record(context, id, sampling.tick, 0);
    } else if (info->si_code == SI_TIMER) {
        int64_t cpu = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - t->cpu;
        int64_t late = nanoseconds(CLOCK_MONOTONIC) - t->due - (cpu > sampling.period ? cpu - sampling.period : 0);
        // With less, the thread was asleep and only the timer woke it.
        if (cpu > sampling.period / 4) record(context, id, cpu, late);
        set_timer(t);
    }
    errno = saved;
}

// The samples must be zeroed, and stay in place for good: a handler may outlast the stop.
EXPORT int tensortop_start_sampling(struct version *v, struct sample *samples, uint64_t capacity, int64_t period, int flush) {
    if (!sampling.samples) {
        void *frame;
        backtrace(&frame, 1); // loads the unwinder, which a handler must not
        int error = pthread_key_create(&sampling.recovery, NULL);
        if (error) return error;
    }
    struct sigaction action = {.sa_sigaction = on_timer, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    struct timespec tick;
    if (sigaction(SIGPROF, &action, NULL) != 0 || clock_getres(CLOCK_MONOTONIC_COARSE, &tick) != 0) return errno;
    memset(sampling.threads, 0, sizeof sampling.threads);
    sampling.samples = samples, sampling.capacity = capacity, sampling.taken = 0, sampling.thread_count = 0;
    sampling.period = period, sampling.tick = tick.tv_nsec > period ? tick.tv_nsec : period;
    sampling.flushing = flush, sampling.mode = v->mode, sampling.team_mode = v->team_mode;
    struct timeval every = {sampling.tick / 1000000000, sampling.tick % 1000000000 / 1000};
    if (setitimer(ITIMER_PROF, &(struct itimerval){every, every}, NULL) != 0) return errno;
    if (flush) v->mode |= flush_mode, v->team_mode |= flush_mode;
    __atomic_store_n(&sampling.on, 1, __ATOMIC_RELEASE);
    if (v->set_threads) {
        take_team(v);
        in_team(v, time_thread, NULL);
    } else {
        time_thread(NULL);
    }
    return 0;
}

EXPORT void tensortop_stop_sampling(struct version *v) {
    __atomic_store_n(&sampling.on, 0, __ATOMIC_RELEASE);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    for (int i = 0; i < most_threads; i++) {
        if (sampling.threads[i].id) syscall(SYS_timer_delete, sampling.threads[i].timer);
    }
    if (sampling.flushing) v->mode = sampling.mode, v->team_mode = sampling.team_mode;
}

EXPORT int tensortop_locate(void *address, struct location *l) {
    Dl_info info;
    if (!dladdr(address, &info)) return 0;
    *l = (struct location){info.dli_fname, info.dli_sname, (uintptr_t)info.dli_fbase};
    return 1;
}
#elif !defined(_WIN32)
static void leave_unwinding(void) {}
#endif
