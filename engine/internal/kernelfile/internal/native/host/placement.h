// Moves the calling thread's heap and stack, so that a race can time its kernels
// in many placements. Where either lies within a page can change a time by a third.

enum {
    page_bytes = 4096,
    // Smaller blocks are kept in lists by size when freed, and do not return to the heap's end.
    least_padding = 2048,
    // What malloc puts between one block and the next.
    block_header = 16,
    hole_fillers = 64,
};

static size_t stack_padding;
static void *volatile heap_padding;

// Makes the next large allocation start at that offset in its page.
static void pad_heap(size_t offset) {
    heap_padding = malloc(least_padding);
    uintptr_t next = (uintptr_t)heap_padding + least_padding + block_header;
    free(heap_padding);
    heap_padding = malloc(least_padding + (offset - next) % page_bytes);
}

// A lasting placement is for a kernel's first call, whose allocations may be kept. Its
// padding is never freed, since later allocations would go to the hole and stay there.
EXPORT void tensortop_place(size_t heap, size_t stack, int lasting) {
    stack_padding = stack;
    free(heap_padding);
    for (int i = 0; lasting && i < hole_fillers; i++) heap_padding = malloc(least_padding);
    pad_heap(heap);
    if (lasting) heap_padding = NULL;
}
