// Runs a grid. A group's threads take turns, each on its own stack, and give way at a barrier.
#include <cfenv>
#include <csetjmp>
#include <sys/mman.h>
#include <ucontext.h>

#include "objects.h"

namespace {

const Word mostThreads = 1024, stackBytes = 256 << 10;

struct Thread {
  // A switch by swapcontext costs a system call, so that only starts a thread's stack.
  jmp_buf place;
  bool started, finished;
  Ids ids;
};

Thread threads[mostThreads], *current;
jmp_buf scheduler;
const Kernel *kernel;
void **arguments;
bool barriersWork;

void giveWay() {
  if (!_setjmp(current->place)) _longjmp(scheduler, 1);
}

void serve() {
  for (;;) {
    kernel->run(arguments, &current->ids);
    current->finished = true;
    giveWay();
  }
}

void start() {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = mmap(nullptr, stackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  context.uc_stack.ss_size = stackBytes;
  makecontext(&context, serve, 0);
  current->started = true;
  setcontext(&context);
}

void resume(Thread *thread) {
  current = thread;
  if (_setjmp(scheduler)) return;
  if (current->started) _longjmp(current->place, 1);
  start();
}

void runGroup(Ids ids, Size usual) {
  const Word whole[] = {usual.x, usual.y, usual.z};
  for (int axis = 0; axis < 3; axis++) ids.block[axis] = std::min(whole[axis], ids.threads[axis] - ids.group[axis] * whole[axis]);
  const unsigned count = ids.block[0] * ids.block[1] * ids.block[2];
  for (unsigned i = 0; i < count; i++) {
    ids.index[0] = i;
    for (unsigned axis = 0, rest = i; axis < 3; rest /= ids.block[axis++]) {
      ids.thread[axis] = rest % ids.block[axis];
      ids.position[axis] = ids.group[axis] * whole[axis] + ids.thread[axis];
    }
    threads[i].ids = ids, threads[i].finished = false;
  }
  for (unsigned left = count; left > 0;) {
    for (Thread *thread = threads; thread < threads + count; thread++) {
      if (thread->finished) continue;
      resume(thread);
      left -= thread->finished;
    }
  }
}

// Apple's GPUs take a subnormal float for zero, and give zero for one.
void flushSubnormals() {
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#else
  __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1 << 24);
#endif
}

}  // namespace

void runGrid(const Kernel &code, void **values, Size grid, Size block) {
  kernel = &code, arguments = values, barriersWork = setting("BROKEN") != "barriers";
  fenv_t before;
  fegetenv(&before);
  flushSubnormals();
  Ids ids = {};
  const Word all[] = {grid.x, grid.y, grid.z}, each[] = {block.x, block.y, block.z};
  for (int axis = 0; axis < 3; axis++) ids.threads[axis] = all[axis], ids.groups[axis] = (all[axis] + each[axis] - 1) / each[axis];
  for (ids.group[2] = 0; ids.group[2] < ids.groups[2]; ids.group[2]++) {
    for (ids.group[1] = 0; ids.group[1] < ids.groups[1]; ids.group[1]++) {
      for (ids.group[0] = 0; ids.group[0] < ids.groups[0]; ids.group[0]++) runGroup(ids, block);
    }
  }
  fesetenv(&before);
}

extern "C" void metaltest_barrier() {
  if (barriersWork) giveWay();
}
