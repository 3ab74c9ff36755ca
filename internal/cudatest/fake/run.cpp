// Runs a launch: block after block, and each warp up to its next barrier.
#include <algorithm>
#include <deque>

#include "matrix.h"
#include "shared.h"

namespace {

// Fresh shared and local memory holds NaNs, so that reading it unwritten shows.
constexpr char GARBAGE = -1;

#define EACH_LANE(mask) for (uint32_t rest = mask, lane; rest && (lane = __builtin_ctz(rest), true); rest &= rest - 1)

template <class Test> uint32_t lanes_where(Test test) {
  uint32_t mask = 0;
  for (uint32_t lane = 0; lane < LANES; lane++) mask |= uint32_t(test(lane)) << lane;
  return mask;
}

struct Impatient {};

// Copy is a cp.async that nothing has waited for yet.
struct Copy {
  size_t offset, bytes;
  // group counts the groups that its thread had committed before.
  u64 group;
  char data[16];
};

struct Warp {
  int index;
  std::deque<Copy> copies[LANES];
  u64 groups[LANES];
  std::vector<u64> registers;
  std::vector<char> local;
  uint32_t pc[LANES];
  // Of the live lanes, some wait at a barrier, and some are parked at a shuffle.
  uint32_t live, waiting, parked;
  u64 *operator[](int index) { return &registers[index * LANES]; }

  uint32_t earliest(uint32_t mask) const {
    uint32_t least = UINT32_MAX;
    for (uint32_t lane = 0; lane < LANES; lane++) least = std::min(least, pc[lane] | ((mask >> lane & 1) - 1));
    return least;
  }

  void jump(uint32_t mask, uint32_t target) {
    for (uint32_t lane = 0; lane < LANES; lane++) pc[lane] ^= (pc[lane] ^ target) & -(mask >> lane & 1);
  }
};

struct Machine {
  const Launch &launch;
  bool wait;
  const CUfunc_st &function = *launch.function;
  std::vector<char> shared, params = launch.params;
  Region recent;
  int clock_reads = 0;

  SharedWatch watch;
  const bool refuse_conflicts = function.watched && setting("FAKE_CUDA_NO_BANK_CONFLICTS", 0);

  // Every access is of a power of two bytes.
  [[gnu::always_inline]] char *locate(Address place, Space space, Warp &warp, int lane, size_t bytes) {
    u64 address = warp[place.base][lane] + place.offset;
    if (space == Space::generic) space = address >> 60 == 1 ? Space::shared : address >> 60 == 2 ? Space::local : Space::global;
    if (space != Space::global) address = uint32_t(address);
    if (address & (bytes - 1)) throw Fault{CUDA_ERROR_MISALIGNED_ADDRESS};
    auto within = [&](char *base, size_t size) {
      if (address + bytes > size) throw Fault{CUDA_ERROR_ILLEGAL_ADDRESS};
      return base + address;
    };
    if (space == Space::shared) return within(shared.data(), shared.size());
    if (space == Space::local) return within(warp.local.data() + lane * function.local_bytes, function.local_bytes);
    if (space == Space::param) return within(params.data(), params.size());
    if (address < recent.start || address >= recent.end) recent = region_at(address, function.context);
    return within(nullptr, recent.end);
  }

  // locate_all finds each lane's memory, and shows the watch what is done to shared memory.
  void locate_all(char **places, const Instruction &i, Space space, Warp &warp, uint32_t mask, size_t bytes) {
    EACH_LANE(mask) places[lane] = locate(i.address, space, warp, lane, bytes);
    if (!function.watched || i.action == Action::atomic) return;
    size_t offsets[LANES];
    uint32_t in_shared = 0;
    EACH_LANE(mask) {
      offsets[lane] = u64(places[lane]) - u64(shared.data());
      if (offsets[lane] >= shared.size()) continue;
      in_shared |= 1u << lane;
      if (i.action == Action::store || i.action == Action::copy) watch.write(offsets[lane], bytes, warp.index, i.action == Action::copy);
      else watch.read(offsets[lane], bytes, warp.index);
    }
    if (refuse_conflicts && in_shared && has_bank_conflict(offsets, in_shared, bytes)) mistake("an access to shared memory has a bank conflict");
  }

  void start_copies(const Instruction &i, Warp &warp, uint32_t mask) {
    const size_t bytes = warp[i.in[0]][0];
    if (bytes != 4 && bytes != 8 && bytes != 16) mistake("cp.async copies 4, 8 or 16 bytes");
    char *places[LANES];
    locate_all(places, i, Space::shared, warp, mask, bytes);
    EACH_LANE(mask) {
      Copy copy{size_t(places[lane] - shared.data()), bytes, warp.groups[lane], {}};
      const size_t read = uint32_t(warp[i.in[1]][lane]);
      if (read > bytes) mistake("cp.async's source is larger than its copy");
      if (read) memcpy(copy.data, locate(i.source, Space::global, warp, lane, bytes), read);
      warp.copies[lane].push_back(copy);
    }
  }

  // finish_copies completes all but that many of a lane's latest groups.
  void finish_copies(Warp &warp, int lane, u64 left) {
    for (auto &copies = warp.copies[lane]; !copies.empty() && copies.front().group + left < warp.groups[lane]; copies.pop_front()) {
      memcpy(&shared[copies.front().offset], copies.front().data, copies.front().bytes);
      watch.finish_copy(copies.front().offset, copies.front().bytes);
    }
  }

  void matrix(const Instruction &i, Warp &warp, uint32_t mask) {
    if (mask != ~0u) mistake("mma and ldmatrix need all 32 lanes of a warp");
    if (i.action == Action::load_matrix) {
      char *rows[LANES];
      locate_all(rows, i, i.space, warp, ~0u >> (LANES - 8 * i.to.size()), 16);
      for (size_t j = 0; j < i.to.size(); j++) load_block(warp[i.to[j]], rows + 8 * j, i.transposed);
      return;
    }
    u64 *to[4], *in[10];
    for (int j = 0; j < 4; j++) to[j] = warp[i.to[j]];
    for (int j = 0; j < 10; j++) in[j] = warp[i.in[j]];
    multiply_matrices(to, in, in + 4, in + 6, i.from.bfloat);
  }

  void access(const Instruction &i, Warp &warp, uint32_t mask) {
    const size_t size = i.type.bytes(), count = i.action == Action::store ? i.in.size() : i.to.size();
    char *places[LANES];
    locate_all(places, i, i.space, warp, mask, size * count);
    auto move = size == 1 ? transfer<uint8_t> : size == 2 ? transfer<uint16_t> : size == 4 ? transfer<uint32_t> : transfer<u64>;
    for (size_t j = 0; j < count; j++) move(i, j, places, warp, mask);
  }

  // transfer does an access to element j of each lane's vector.
  template <class Element> static void transfer(const Instruction &i, size_t j, char *const *places, Warp &warp, uint32_t mask) {
    auto memory = [&](int lane) -> Element & { return ((Element *)places[lane])[j]; };
    const Type type = i.type;
    u64 *to = i.action == Action::store ? nullptr : warp[i.to[j]], *in = warp[i.in[j]];
    if (i.action == Action::load) {
      EACH_LANE(mask) to[lane] = type.widen(memory(lane));
    } else if (i.action == Action::store) {
      EACH_LANE(mask) memory(lane) = in[lane];
    } else {
      EACH_LANE(mask) {
        const u64 old = memory(lane);
        memory(lane) = i.compute(i, old, in[lane], warp[i.in[1]][lane], 0), to[lane] = old;
      }
    }
  }

  void shuffle(const Instruction &i, Warp &warp, uint32_t mask) {
    u64 values[LANES];
    std::copy_n(warp[i.in[0]], LANES, values);
    EACH_LANE(mask) {
      u64 source = i.compute(i, lane, warp[i.in[1]][lane], warp[i.in[2]][lane], 0);
      warp[i.to[0]][lane] = values[source];
      if (i.to.size() > 1) warp[i.to[1]][lane] = source != lane;
    }
  }

  void execute(const Instruction &i, Warp &warp, uint32_t mask) {
    switch (i.action) {
      case Action::compute: {
        u64 *to = warp[i.to[0]], *a = warp[i.in[0]], *b = warp[i.in[1]], *c = warp[i.in[2]], *d = warp[i.in[3]];
        if (i.whole_warp) return i.whole_warp(to, a, b, c, mask);
        EACH_LANE(mask) to[lane] = i.compute(i, a[lane], b[lane], c[lane], d[lane]);
        return;
      }
      case Action::load:
      case Action::store:
      case Action::atomic:
        return access(i, warp, mask);
      case Action::shuffle:
        if (i.compute) shuffle(i, warp, mask);
        return;
      case Action::multiply_matrices:
      case Action::load_matrix:
        if (mask) matrix(i, warp, mask);
        return;
      case Action::copy:
        return start_copies(i, warp, mask);
      case Action::commit_copies:
        EACH_LANE(mask) warp.groups[lane]++;
        return;
      case Action::wait_copies:
        EACH_LANE(mask) finish_copies(warp, lane, warp[i.in[0]][lane]);
        return;
      case Action::wait_all_copies:
        EACH_LANE(mask) warp.groups[lane]++, finish_copies(warp, lane, 0);
        return;
      case Action::unpack:
        EACH_LANE(mask) {
          const u64 whole = warp[i.in[0]][lane];
          for (size_t j = 0; j < i.to.size(); j++) warp[i.to[j]][lane] = whole >> j * i.type.bits / i.to.size();
        }
        return;
      case Action::clock:
        if (!wait && ++clock_reads > 2) throw Impatient{};
        EACH_LANE(mask) warp[i.to[0]][lane] = nanoseconds();
        return;
      case Action::fault:
        if (mask) throw Fault{CUresult(i.variant)};
      default:
        return;
    }
  }

  // stretch runs the lanes that are furthest behind, until they branch or catch up with others.
  void stretch(Warp &warp) {
    const uint32_t ready = warp.live & ~warp.waiting, moving = ready & ~warp.parked;
    uint32_t pc = warp.earliest(moving ? moving : ready);
    const uint32_t active = ready & lanes_where([&](int lane) { return warp.pc[lane] == pc; });
    const uint32_t others = warp.earliest(ready & lanes_where([&](int lane) { return warp.pc[lane] > pc; }));
    warp.parked &= ~active;
    for (; pc != others; pc++) {
      const Instruction &i = function.code[pc];
      const u64 *guard = warp[i.guard];
      uint32_t mask = active;
      if (i.guard) mask &= lanes_where([&](int lane) { return guard[lane] & 1; }) ^ -uint32_t(i.negated);
      const bool collective = i.action == Action::shuffle || i.action == Action::multiply_matrices || i.action == Action::load_matrix;
      if (collective && moving & ~active) {
        warp.parked |= active;
        break;
      }
      if (i.action != Action::branch && i.action != Action::barrier && i.action != Action::exit) {
        execute(i, warp, mask);
        continue;
      }
      warp.jump(active, pc + 1);
      if (i.action == Action::branch) warp.jump(mask, i.target);
      if (i.action == Action::barrier) warp.waiting |= mask;
      if (i.action == Action::exit) warp.live &= ~mask;
      return;
    }
    warp.jump(active, pc);
  }

  static void number(Warp &warp, int first, int lane, u64 index, const unsigned *sizes) {
    for (int axis = 0; axis < 3; index /= sizes[axis++]) warp[first + axis][lane] = index % sizes[axis];
  }

  void run() {
    const unsigned *grid = launch.grid, *block = launch.block;
    const size_t threads = block[0] * block[1] * block[2], dynamic = (function.shared_bytes + 15) / 16 * 16;
    std::vector<Warp> warps((threads + LANES - 1) / LANES);
    for (size_t w = 0; w < warps.size(); w++) {
      Warp &warp = warps[w];
      warp.index = w;
      warp.registers.reserve(LANES * function.registers.size());
      for (u64 value : function.registers) warp.registers.insert(warp.registers.end(), LANES, value);
      for (int lane = 0; lane < LANES; lane++) {
        number(warp, TID, lane, w * LANES + lane, block);
        for (int axis = 0; axis < 3; axis++) warp[NTID + axis][lane] = block[axis], warp[NCTAID + axis][lane] = grid[axis];
        warp[LANEID][lane] = lane, warp[DYNAMIC_SHARED][lane] = dynamic;
      }
    }
    for (u64 index = 0; index < u64(grid[0]) * grid[1] * grid[2]; index++) {
      shared.assign(dynamic + launch.shared_bytes, GARBAGE);
      if (function.watched) watch.reset(shared.size());
      for (size_t w = 0; w < warps.size(); w++) {
        Warp &warp = warps[w];
        warp.live = ~0u >> (LANES - std::min<size_t>(LANES, threads - w * LANES)), warp.parked = 0;
        warp.local.assign(LANES * function.local_bytes, GARBAGE);
        std::fill_n(warp.pc, LANES, 0);
        for (auto &copies : warp.copies) copies.clear();
        number(warp, CTAID, 0, index, grid);
        for (int axis = 0; axis < 3; axis++) std::fill_n(warp[CTAID + axis] + 1, LANES - 1, warp[CTAID + axis][0]);
      }
      for (bool more = true; more; watch.barrier()) {
        more = false;
        for (Warp &warp : warps) {
          for (warp.waiting = 0; warp.live & ~warp.waiting;) stretch(warp);
          more |= warp.live != 0;
        }
      }
    }
  }
};

}  // namespace

bool run(const Launch &launch, bool wait) {
  try {
    Machine{launch, wait}.run();
    return true;
  } catch (Impatient) {
    return false;
  }
}
