// The Objective-C runtime, and the little of Foundation that the driver uses.
#include <clocale>
#include <cstdio>
#include <cstring>
#include <map>
#include <set>
#include <unistd.h>

#include "objects.h"

namespace {

struct Messages {
  // sent also tells which selectors were registered.
  std::map<std::string, int> sent;
  std::map<Selector, int *> registered;
  std::map<std::pair<std::string, std::string>, void *> methods;
};

// The other files' methods may be defined before this one's variables.
Messages &messages() {
  static Messages *all = new Messages;
  return *all;
}

auto &live = *new std::set<Object *>;
thread_local std::vector<std::vector<Object *> *> pools;

struct Error : Object {
  CLASS(Error, "NSError")
  Word code;
  std::string description;
};

struct ProcessInfo : Object {
  CLASS(ProcessInfo, "NSProcessInfo")
};

struct Any : Object {
  CLASS(Any, "NSObject")
};

bool isUTF8(const char *text) {
  static locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t before = uselocale(utf8);
  bool valid = mbstowcs(nullptr, text, 0) != size_t(-1);
  uselocale(before);
  return valid;
}

__attribute__((constructor)) void defineFoundation() {
  GETTER(Any, "retain", retain(self));
  METHOD(Any, "release")({ release(self); });
  CLASS_METHOD("NSString", "stringWithUTF8String:", const char *text)({
    require(text, "stringWithUTF8String: got null");
    return isUTF8(text) ? string(text) : nullptr;
  });
  GETTER(String, "UTF8String", self->text.c_str());
  GETTER(Array, "count", self->elements.size());
  METHOD(Array, "objectAtIndex:", Word index)({
    require(index < self->elements.size(), "an index is beyond its array");
    return self->elements[index];
  });
  GETTER(Error, "code", self->code);
  GETTER(Error, "localizedDescription", string(self->description));
  CLASS_METHOD("NSProcessInfo", "processInfo")({ return autorelease(new ProcessInfo); });
  METHOD(ProcessInfo, "isOperatingSystemAtLeastVersion:", Size version)({
    require(version.x >= 10 && version.x < 100 && version.y < 100 && version.z < 100, "an NSOperatingSystemVersion was not passed by value");
    return BOOL(Word(macOS()) >= version.x);
  });
}

}  // namespace

void fail(const std::string &mistake) {
  fprintf(stderr, "metaltest: %s\n", mistake.c_str());
  _exit(70);
}

std::string setting(const char *name, const char *usual) {
  const char *value = getenv((std::string("FAKE_METAL_") + name).c_str());
  return value && *value ? value : usual;
}

int macOS() { return std::stoi(setting("MACOS", "15")); }

void define(const char *kind, Selector selector, void *function) { messages().methods[{kind, selector}] = function; }

Object::Object(const char *kind) : kind(kind) { live.insert(this); }

Object *check(Object *object, const char *kind) {
  if (!live.count(object)) fail(std::string("expected ") + kind + ", and got nil, a released object or no object at all");
  if (strcmp(object->kind, kind)) fail(std::string("expected ") + kind + ", and got " + object->kind);
  return object;
}

Object *retain(Object *object) {
  object->retained++;
  return object;
}

void release(Object *object) {
  if (!live.count(object) || (object->permanent && object->retained == 1)) fail(std::string("released too often: ") + object->kind);
  if (--object->retained > 0) return;
  live.erase(object);
  object->dealloc();
}

Object *autorelease(Object *object) {
  if (pools.empty()) fail(std::string("autoreleased with no pool on this thread: ") + object->kind);
  pools.back()->push_back(object);
  return object;
}

// What a pool still holds has not leaked.
void failOnLeaks() {
  std::map<Object *, int> pending;
  for (auto *pool : pools) {
    for (Object *object : *pool) pending[object]++;
  }
  for (Object *object : live) {
    if (!object->permanent && object->retained > pending[object]) fail(std::string("leaked: ") + object->kind);
  }
}

Object *string(const std::string &text) {
  auto *made = new String;
  made->text = text;
  return autorelease(made);
}

Object *array(const std::vector<Object *> &elements) {
  auto *made = new Array;
  made->elements = elements;
  return autorelease(made);
}

Object *error(Word code, const std::string &description) {
  auto *made = new Error;
  made->code = code, made->description = description;
  return autorelease(made);
}

extern "C" {

Selector sel_registerName(const char *name) {
  auto entry = messages().sent.emplace(name, 0).first;
  messages().registered[entry->first.c_str()] = &entry->second;
  return entry->first.c_str();
}

Object *objc_getClass(const char *name) {
  static std::map<std::string, Object *> classes;
  auto entry = classes.emplace(std::string("+") + name, nullptr).first;
  auto method = messages().methods.lower_bound({entry->first, ""});
  if (method == messages().methods.end() || method->first.first != entry->first) fail(std::string("no such class: ") + name);
  if (!entry->second) entry->second = new Object(entry->first.c_str());
  entry->second->permanent = true;
  return entry->second;
}

void *objc_autoreleasePoolPush() { return pools.emplace_back(new std::vector<Object *>); }

void objc_autoreleasePoolPop(void *token) {
  require(!pools.empty() && pools.back() == token, "a pool was drained on another thread, or out of order");
  auto *pool = pools.back();
  for (size_t i = 0; i < pool->size(); i++) release((*pool)[i]);
  pools.pop_back();
  delete pool;
}

int metaltest_sent(const char *selector) { return messages().sent[selector]; }

static Word toNil() { return 0; }

__attribute__((visibility("hidden"))) void *findMethod(Object *receiver, Selector selector) {
  auto registered = messages().registered.find(selector);
  require(registered != messages().registered.end(), "a selector was never registered");
  if (!receiver) return (void *)toNil;
  ++*registered->second;
  if (!live.count(receiver)) fail(std::string(selector) + " was sent to a released object, or to no object at all");
  // Any of Apple's methods may autorelease something of its own.
  if (pools.empty()) fail(std::string(selector) + " was sent with no pool on this thread");
  for (const char *kind : {receiver->kind, Any::name}) {
    auto method = messages().methods.find({kind, selector});
    if (method != messages().methods.end()) return method->second;
  }
  fail(std::string(receiver->kind) + " has no selector " + selector);
}
}

// As Apple's does, objc_msgSend jumps to the method with the caller's registers and stack as they were.
asm(".text\n.globl objc_msgSend\n.type objc_msgSend, %function\nobjc_msgSend:\n"
#ifdef __x86_64__
    "push %rdi; push %rsi; push %rdx; push %rcx; push %r8; push %r9; push %rax\n"
    "call findMethod; mov %rax, %r11\n"
    "pop %rax; pop %r9; pop %r8; pop %rcx; pop %rdx; pop %rsi; pop %rdi\n"
    "jmp *%r11\n"
#else
    "stp x0, x1, [sp, -80]!; stp x2, x3, [sp, 16]; stp x4, x5, [sp, 32]; stp x6, x7, [sp, 48]; stp x8, x30, [sp, 64]\n"
    "bl findMethod; mov x16, x0\n"
    "ldp x2, x3, [sp, 16]; ldp x4, x5, [sp, 32]; ldp x6, x7, [sp, 48]; ldp x8, x30, [sp, 64]; ldp x0, x1, [sp], 80\n"
    "br x16\n"
#endif
);
