// selftest uses a little of all that the other kernels rely on: numbers of both sizes, both ids,
// shared memory, a barrier, 16-bit floats and a function. Each group reverses its part of
// 0, 1, 2 and so on, and adds the high word of wide and then small.
KERNEL(1) selftest(GLOBAL element *restrict y, SCALAR(i64) wide, SCALAR(int) small WITH_IDS) {
  SHARED(float, values[THREADS]);
  values[THREAD] = GROUP * THREADS + THREAD;
  BARRIER();
  const float added = (float)((int)(wide >> 32) + small) * exp(0.0f * values[0]);
  y[GROUP * THREADS + THREAD] = narrow(values[THREADS - 1 - THREAD] + added);
}
