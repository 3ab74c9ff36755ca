// Catches a kernel's crash by its signal.
#include <dlfcn.h>
#include <signal.h>
#include <sys/ucontext.h>
#include <unistd.h>

enum { signal_stack_bytes = 64 << 10, most_threads = 1024 };

// A fault this near the stack pointer is put down to it.
enum { near_stack = 128 << 10 };

static struct sigaction previous[NSIG];
static void *signal_stacks[most_threads];
static int stacks_given;

// A thread that has run out of stack needs another one on which to say so.
static void give_signal_stack(void) {
    stack_t stack;
    if (sigaltstack(NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE)) return;
    int i = __atomic_fetch_add(&stacks_given, 1, __ATOMIC_RELAXED);
    if (i >= most_threads) return;
    if (!signal_stacks[i]) signal_stacks[i] = malloc(signal_stack_bytes);
    stack = (stack_t){.ss_sp = signal_stacks[i], .ss_size = signal_stack_bytes};
    if (stack.ss_sp) sigaltstack(&stack, NULL);
}

static void reuse_signal_stacks(void) { stacks_given = 0; }

struct place {
    uintptr_t pc, sp;
    const char *access;
};

static struct place place_of(const ucontext_t *c) {
#if defined(__APPLE__) && defined(__x86_64__)
    return (struct place){c->uc_mcontext->__ss.__rip, c->uc_mcontext->__ss.__rsp, "access"};
#elif defined(__APPLE__)
    return (struct place){c->uc_mcontext->__ss.__pc, c->uc_mcontext->__ss.__sp, "access"};
#elif defined(__x86_64__)
    const greg_t *r = c->uc_mcontext.gregs;
    return (struct place){r[REG_RIP], r[REG_RSP], r[REG_ERR] & 2 ? "write" : "read"};
#else
    return (struct place){c->uc_mcontext.pc, c->uc_mcontext.sp, "access"};
#endif
}

static const char *describe(int number, const siginfo_t *info, struct place at) {
    uintptr_t address = (uintptr_t)info->si_addr;
    if (number == SIGILL) return illegal_instruction;
    if (number == SIGTRAP) return trap;
    if (number == SIGFPE) return info->si_code == FPE_INTDIV ? division_by_zero : arithmetic_fault;
#ifdef SI_KERNEL
    if (info->si_code == SI_KERNEL) return protection_fault;
#endif
    if (number == SIGBUS && info->si_code == BUS_ADRALN) return misaligned_pointer;
    return describe_address(address, at.access, address - at.sp + near_stack < 2 * near_stack);
}

static void leave_unwinding(void);

static void on_fault(int number, siginfo_t *info, void *context) {
    static char reporting;
    leave_unwinding();
    const struct version *v = running;
    if (!v) {
        // Outside a kernel the fault is Go's, which turns some into panics.
        if (previous[number].sa_flags & SA_SIGINFO) previous[number].sa_sigaction(number, info, context);
        else sigaction(number, &previous[number], NULL);
        return;
    }
    while (__atomic_test_and_set(&reporting, __ATOMIC_SEQ_CST)) pause();
    struct place at = place_of(context);
    Dl_info library = {.dli_fname = ""};
    dladdr(v->code, &library);
    const char *line = fault_line(v, describe(number, info, at), at.pc - (uintptr_t)library.dli_fbase, library.dli_fname);
    _exit(write(STDERR_FILENO, line, strlen(line)) > 0 ? 128 + number : 1);
}

EXPORT void tensortop_catch_faults(void) {
    const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigaction(faults[i], &action, &previous[faults[i]]);
}
