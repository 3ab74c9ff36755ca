// hold keeps a CUDA stream busy until the host sets a flag, so that the timed
// launches behind it are all queued before any starts. It gives up after
// `patience` nanoseconds, in case queueing itself waits for the stream.

DEVICE u64 nanoseconds() {
  u64 now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

KERNEL(1) hold(const volatile u32 *released, u64 patience) {
  const u64 start = nanoseconds();
  while (!*released && nanoseconds() - start < patience) {
  }
}
