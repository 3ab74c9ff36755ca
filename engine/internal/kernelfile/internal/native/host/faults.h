// Names a kernel's crash on standard error, for death.go to read, and ends the process.
// Only one thread ever reports, so the texts are static, and take none of a spent stack.

static const char illegal_instruction[] = "illegal instruction (built for another processor, or a trap)",
                  trap[] = "hit a trap",
                  division_by_zero[] = "an integer was divided by zero",
                  arithmetic_fault[] = "arithmetic fault",
                  protection_fault[] = "segmentation fault (an aligned vector load or store at an unaligned address, or a wild pointer)",
                  misaligned_pointer[] = "bus error (a misaligned pointer)",
                  stack_overflow[] = "stack overflow (an array too large for the stack, or endless recursion)";

// A fault this near a buffer is put down to it.
enum { near_buffer = 32 << 10 };

// The access is "read", "write", or "access" where the system does not say which.
static const char *describe_address(uintptr_t address, const char *access, int by_stack) {
    static char text[256];
    const struct frame *f = running_frame;
    uintptr_t nearest = near_buffer;
    for (uint64_t i = 0; i < f->count; i++) {
        uintptr_t start = (uintptr_t)f->buffers[i], end = start + f->bytes[i];
        uintptr_t gap = address < start ? start - address - 1 : address - end;
        if (gap >= nearest) continue;
        nearest = gap;
        snprintf(text, sizeof text, "out-of-bounds %s, %s of %s", access, address < start ? "before the start" : "past the end", f->names[i]);
    }
    if (nearest < near_buffer) return text;
    if (by_stack) return stack_overflow;
    snprintf(text, sizeof text, "segmentation fault, on a %s through a %s pointer", access[0] == 'a' ? "read or write" : access, address < 4096 ? "null" : "bad");
    return text;
}

// The offset is the instruction's, in the kernel's library.
static const char *fault_line(const struct version *v, const char *cause, unsigned long long offset, const char *library) {
    static char line[8192];
    snprintf(line, sizeof line, "\ntensortop-fault\t%s\t%s\t%llx\t%s\n", v->label, cause, offset, library);
    return line;
}

#ifdef _WIN32
#include "faults_windows.h"
#else
#include "faults_unix.h"
#endif
