// Catches a kernel's crash by its exception.
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

// A thread that has run out of stack needs some more on which to say so.
static void give_signal_stack(void) {
    ULONG bytes = 64 << 10;
    SetThreadStackGuarantee(&bytes);
}

static void reuse_signal_stacks(void) {}

// Returns null for an exception that is no crash, such as one that C++ throws, and "" for a bad address.
static const char *describe(const EXCEPTION_RECORD *e) {
    switch (e->ExceptionCode) {
    case EXCEPTION_ILLEGAL_INSTRUCTION:
    case EXCEPTION_PRIV_INSTRUCTION: return illegal_instruction;
    case EXCEPTION_BREAKPOINT: return trap;
    case EXCEPTION_INT_DIVIDE_BY_ZERO: return division_by_zero;
    case EXCEPTION_INT_OVERFLOW: return arithmetic_fault;
    case EXCEPTION_DATATYPE_MISALIGNMENT: return misaligned_pointer;
    case EXCEPTION_STACK_OVERFLOW: return stack_overflow;
    // A general protection fault has no address.
    case EXCEPTION_ACCESS_VIOLATION: return e->ExceptionInformation[1] == (ULONG_PTR)-1 ? protection_fault : "";
    }
    return NULL;
}

static LONG CALLBACK on_fault(EXCEPTION_POINTERS *exception) {
    enum { longest_path = 2048 };
    static char reporting, path[3 * longest_path];
    static WCHAR wide_path[longest_path];
    const EXCEPTION_RECORD *e = exception->ExceptionRecord;
    const struct version *v = running;
    const char *cause = describe(e);
    // Outside a kernel the fault is Go's, which turns some into panics.
    if (!v || !cause) return EXCEPTION_CONTINUE_SEARCH;
    while (__atomic_test_and_set(&reporting, __ATOMIC_SEQ_CST)) Sleep(INFINITE);
    if (!*cause) cause = describe_address(e->ExceptionInformation[1], e->ExceptionInformation[0] == EXCEPTION_WRITE_FAULT ? "write" : "read", 0);
    HMODULE library = NULL;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (LPCWSTR)v->code, &library);
    GetModuleFileNameW(library, wide_path, longest_path);
    WideCharToMultiByte(CP_UTF8, 0, wide_path, -1, path, sizeof path, NULL, NULL);
    const char *line = fault_line(v, cause, (uintptr_t)e->ExceptionAddress - (uintptr_t)library, path);
    DWORD written;
    WriteFile(GetStdHandle(STD_ERROR_HANDLE), line, (DWORD)strlen(line), &written, NULL);
    TerminateProcess(GetCurrentProcess(), e->ExceptionCode);
    return EXCEPTION_CONTINUE_SEARCH;
}

// The handler goes before Go's, which cannot run on a spent stack.
EXPORT void tensortop_catch_faults(void) {
    give_signal_stack();
    AddVectoredExceptionHandler(1, on_fault);
}
