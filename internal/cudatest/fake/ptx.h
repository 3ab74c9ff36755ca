// An interpreter for the PTX that NVRTC makes of ordinary kernels. Like a card,
// it faults on an address that is out of bounds or misaligned.
#pragma once
#include <cuda.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

typedef uint64_t u64;
typedef int64_t i64;

constexpr int LANES = 32;

// Fault ends a launch; Refusal ends a load.
struct Fault { CUresult status; };
struct Refusal { std::string why; };

struct Type {
  char kind = 'b';  // b, u, s or f
  int bits = 0;
  // A pair, such as f16x2, is two values of that many bits in one register.
  bool bfloat = false, pair = false;
  int bytes() const { return bits / 8 << pair; }
  // widen extends a register's low bits by the type's sign.
  u64 widen(u64 v) const { return kind == 's' ? u64(i64(v << (64 - bits)) >> (64 - bits)) : v << (64 - bits) >> (64 - bits); }
};

enum class Space { generic, global, shared, local, param };
enum class Action {
  compute, load, store, atomic, shuffle, unpack, branch, barrier, exit, fault, clock, nothing,
  // These need sm_80, but for load_matrix, which needs sm_75.
  multiply_matrices, load_matrix, copy, commit_copies, wait_copies, wait_all_copies,
};

// Address is a register and an offset from it.
struct Address { int base = 0; i64 offset = 0; };

struct Instruction;
typedef u64 (*Compute)(const Instruction &, u64, u64, u64, u64);
typedef void (*WarpCompute)(u64 *to, const u64 *, const u64 *, const u64 *, uint32_t mask);

struct Instruction {
  Action action = Action::compute;
  // An instruction on pairs applies each_half to the low halves and to the high ones.
  Compute compute = nullptr, each_half = nullptr;
  // whole_warp, if set, does the same as compute, faster.
  WarpCompute whole_warp = nullptr;
  Type type, from;
  Space space = Space::generic;
  // variant is a rounding, a comparison's accepted outcomes, or a fault's status.
  int variant = 0;
  bool flush = false, saturate = false, relu = false, keep_nan = false, transposed = false;
  // Operands index the registers, where constants have places too. Register 0 is zero.
  std::vector<int> to, in;
  int guard = 0;
  bool negated = true;
  // Only a copy has a source.
  Address address, source;
  size_t target = 0;
};

// The registers that every thread starts with.
enum { ZERO, TID, NTID = TID + 3, CTAID = NTID + 3, NCTAID = CTAID + 3, LANEID = NCTAID + 3, DYNAMIC_SHARED, FIRST_FREE };

struct CUfunc_st {
  std::vector<Instruction> code;
  std::vector<u64> registers = std::vector<u64>(FIRST_FREE);
  // params holds each parameter's offset and size.
  std::vector<std::pair<size_t, size_t>> params;
  size_t param_bytes = 0, shared_bytes = 0, local_bytes = 0;
  int max_threads = 1024, max_dynamic_shared = 0;
  // watched says that its use of shared memory is checked for races.
  bool watched = false;
  // cooperative says that it reads where its grid's barrier is. Blocks run in turn, so it cannot wait there.
  bool cooperative = false;
  CUcontext context = nullptr;
};

struct CUmod_st {
  std::map<std::string, CUfunc_st> functions;
  std::vector<std::vector<char>> variables;
  // target is the least compute capability that the PTX is for.
  int target = 0;
};

struct Launch {
  const CUfunc_st *function;
  unsigned grid[3], block[3], shared_bytes;
  std::vector<char> params;
};

// Generic pointers to shared and local memory lie in these windows.
constexpr u64 SHARED_WINDOW = u64(1) << 60, LOCAL_WINDOW = u64(2) << 60;

void parse(CUmod_st &, const std::string &ptx);
// decode fills in what an opcode such as "add.s32" does.
void decode(Instruction &, const std::string &opcode);
// for_whole_warp returns null for all but the commonest opcodes.
WarpCompute for_whole_warp(const std::string &opcode);
// run returns false if the kernel is watching the clock and the caller cannot wait.
bool run(const Launch &, bool wait);

// Region is global memory that a kernel may touch. The driver supplies it.
struct Region { u64 start = 0, end = 0; };
Region region_at(u64 address, CUcontext);
u64 nanoseconds();
i64 setting(const char *name, i64 fallback);

template <class To, class From> To recast(From from) {
  To to{};
  memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}
