// Reads PTX text into functions.
#include <algorithm>

#include "ptx.h"

namespace {

bool in_word(char c) { return isalnum(c) || strchr("_.$%", c); }

std::vector<std::string> split(const std::string &text) {
  std::vector<std::string> tokens;
  for (size_t at = 0, end; at < text.size(); at = end) {
    end = at + 1;
    if (!text.compare(at, 2, "//") || !text.compare(at, 4, ".loc") && isspace(text[at + 4]) || !text.compare(at, 7, ".pragma")) {
      end = text.find('\n', at);
    } else if (!isspace(text[at])) {
      // A word may hold a double colon, as in L2::128B.
      while ((in_word(text[at]) || text[at] == '-') && end < text.size() && (in_word(text[end]) || !text.compare(end, 2, "::"))) end += 1 + (text[end] == ':');
      tokens.push_back(text.substr(at, end - at));
    }
  }
  return tokens;
}

u64 number(const std::string &word) {
  if (word.size() > 2 && word[0] == '0' && strchr("fFdD", word[1])) return strtoull(word.c_str() + 2, nullptr, 16);
  return strtoull(word.c_str(), nullptr, 0);
}

struct Variable {
  std::string name;
  size_t align = 1, element = 1, count = 1;
  std::vector<u64> values;
  size_t place(size_t &used) const {
    size_t offset = (used + align - 1) / align * align;
    used = offset + element * count;
    return offset;
  }
};

struct Parser {
  CUmod_st &module;
  std::vector<std::string> tokens;
  size_t at = 0;
  std::map<std::string, u64> globals;
  std::map<std::string, Variable> shared;

  CUfunc_st *function = nullptr;
  std::map<std::string, int> names;
  std::map<u64, int> constants;

  const std::string &peek() {
    if (at >= tokens.size()) throw Refusal{"the PTX ends early"};
    return tokens[at];
  }
  const std::string &next() { return peek(), tokens[at++]; }
  bool accept(const char *token) { return peek() == token && ++at; }

  Variable variable() {
    Variable v;
    for (bool pointer = false; peek()[0] == '.';) {
      const std::string &word = next();
      // After .ptr, the alignment is that of what a parameter points to.
      pointer |= word == ".ptr";
      if (word == ".align") v.align = std::max(v.align, pointer ? (next(), 1) : number(next()));
      if (isdigit(word.back())) v.element = atoi(word.c_str() + 2) / 8, v.align = std::max(v.align, v.element);
    }
    v.name = next();
    if (accept("[")) {
      v.count = peek() == "]" ? 0 : number(next());
      next();
    }
    if (accept("=")) {
      for (; peek() != ";"; at++) {
        if (isdigit(peek().back()) || isdigit(peek()[0])) v.values.push_back(number(peek()));
      }
    }
    return v;
  }

  int constant(u64 value) {
    auto [place, added] = constants.emplace(value, function->registers.size());
    if (added) function->registers.push_back(value);
    return place->second;
  }

  int operand(const std::string &word) {
    if (isdigit(word[0]) || word[0] == '-') return constant(number(word));
    if (names.count(word)) return names[word];
    if (globals.count(word)) return constant(globals[word]);
    if (shared.count(word)) return names[word] = shared[word].count ? constant(shared[word].place(function->shared_bytes)) : DYNAMIC_SHARED;
    function->registers.push_back(0);
    return names[word] = function->registers.size() - 1;
  }

  void operands(Instruction &i) {
    bool writing = i.action != Action::store && i.action != Action::barrier && i.action != Action::nothing && (i.action != Action::shuffle || i.compute);
    writing &= i.action != Action::copy && i.action != Action::wait_copies;
    for (int depth = 0; !accept(";");) {
      const std::string &word = next();
      if (word == "[") {
        Address &address = i.address.base ? i.source : i.address;
        address.base = operand(next());
        if (accept("+")) address.offset = number(next());
        next();
      } else if (word == "{" || word == "}") {
        depth += word == "{" ? 1 : -1;
      } else if (word == ",") {
        writing = writing && depth > 0;
      } else if (word == "%globaltimer") {
        i.action = Action::clock;
      } else if (word != "|") {
        (writing ? i.to : i.in).push_back(operand(word));
      }
    }
  }

  // call knows printf, which prints nothing here, and assert.
  void call(Instruction &i) {
    auto from = tokens.begin() + at, end = std::find(from, tokens.end(), ";");
    at = end - tokens.begin() + 1;
    if (std::count(from, end, "__assertfail")) {
      i.action = Action::fault, i.variant = CUDA_ERROR_ASSERT;
    } else if (std::count(from, end, "vprintf")) {
      i.action = Action::nothing;
    } else {
      throw Refusal{"the fake driver cannot call functions"};
    }
  }

  void declare(const std::string &space) {
    if (space == ".shared") {
      Variable v = variable();
      shared[v.name] = v;
    } else if (space == ".local") {
      Variable v = variable();
      names[v.name] = constant(v.place(function->local_bytes));
    }
    while (next() != ";") {
    }
  }

  void body() {
    std::map<std::string, size_t> labels;
    std::map<size_t, std::string> jumps;
    for (int depth = 1; depth > 0;) {
      std::string word = next();
      if (word == "{" || word == "}") {
        depth += word == "{" ? 1 : -1;
      } else if (word[0] == '.') {
        declare(word);
      } else if (accept(":")) {
        labels[word] = function->code.size();
      } else {
        Instruction i;
        if (word == "@") i.negated = accept("!"), i.guard = operand(next()), word = next();
        if (!word.compare(0, 4, "call")) {
          call(i);
        } else {
          decode(i, word);
          if (i.action == Action::branch) jumps[function->code.size()] = next();
          operands(i);
          finish(i, word);
        }
        if (i.action >= Action::multiply_matrices) {
          if (module.target < (i.action == Action::load_matrix ? 75 : 80)) throw Refusal{word + " needs a later .target"};
          function->watched = true;
        }
        function->code.push_back(i);
      }
    }
    for (auto &[from, label] : jumps) function->code[from].target = labels.at(label);
    function->code.emplace_back().action = Action::exit;
  }

  // finish tells apart the three things that mov does, and fills in absent operands.
  static void finish(Instruction &i, const std::string &opcode) {
    bool move = !opcode.compare(0, 4, "mov.");
    if (!move || i.in.size() == 1) i.whole_warp = for_whole_warp(opcode);
    if (move && i.to.size() > 1) i.action = Action::unpack;
    if (move && i.in.size() == 4) {
      i.compute = [](const Instruction &i, u64 a, u64 b, u64 c, u64 d) {
        const Type part{'u', i.type.bits / 4};
        return part.widen(a) | part.widen(b) << part.bits | part.widen(c) << 2 * part.bits | d << 3 * part.bits;
      };
    }
    if (move && i.in.size() == 2) {
      i.compute = [](const Instruction &i, u64 low, u64 high, u64, u64) { return Type{'u', i.type.bits / 2}.widen(low) | high << i.type.bits / 2; };
    }
    // A copy with no source size reads all that it writes.
    if (i.action == Action::copy && i.in.size() == 1) i.in.push_back(i.in[0]);
    if (i.action != Action::store && i.in.size() < 4) i.in.resize(4);
  }

  void entry() {
    // One whose address is taken is declared first.
    if (*std::find_if(tokens.begin() + at, tokens.end(), [](auto &word) { return word == ";" || word == "{"; }) == ";") return;
    function = &module.functions[next()];
    constants.clear();
    names = {{"%laneid", LANEID}};
    names["WARP_SZ"] = constant(32);
    for (auto [name, first] : {std::pair{"%tid.", TID}, {"%ntid.", NTID}, {"%ctaid.", CTAID}, {"%nctaid.", NCTAID}}) {
      for (int axis = 0; axis < 3; axis++) names[std::string(name) + "xyz"[axis]] = first + axis;
    }
    while (!accept("{")) {
      const std::string &word = next();
      if (word == ".param") {
        Variable v = variable();
        function->params.emplace_back(v.place(function->param_bytes), v.element * v.count);
        names[v.name] = constant(function->params.back().first);
      } else if (word == ".maxntid" || word == ".reqntid") {
        for (function->max_threads = number(next()); accept(",");) function->max_threads *= number(next());
      }
    }
    names["%envreg1"] = names["%envreg2"] = ZERO;
    const size_t start = at;
    body();
    function->cooperative = std::count(tokens.begin() + start, tokens.begin() + at, "%envreg1");
    function->max_dynamic_shared = (48 << 10) - function->shared_bytes;
  }

  void file() {
    while (at < tokens.size()) {
      const std::string &word = next();
      if (word == ".entry") {
        entry();
      } else if (word == ".target") {
        module.target = atoi(next().c_str() + strlen("sm_"));
      } else if (word == ".shared") {
        Variable v = variable();
        shared[v.name] = v;
      } else if (word == ".global" || word == ".const") {
        Variable v = variable();
        auto &memory = module.variables.emplace_back(v.element * std::max(v.count, v.values.size()));
        for (size_t i = 0; i < v.values.size(); i++) memcpy(&memory[i * v.element], &v.values[i], v.element);
        globals[v.name] = u64(memory.data());
      }
    }
  }
};

}  // namespace

void parse(CUmod_st &module, const std::string &ptx) { Parser{module, split(ptx)}.file(); }
