// The stand-in's objects, and how their methods are declared.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

using Word = uintptr_t;
using Selector = const char *;

[[noreturn]] void fail(const std::string &mistake);
std::string setting(const char *name, const char *usual = "");
int macOS();

inline void require(bool kept, const char *mistake) {
  if (!kept) fail(mistake);
}

// A released object's memory is never used again, so a later message to it is always seen.
struct Object {
  explicit Object(const char *kind);
  virtual void dealloc() {}
  const char *kind;
  int retained = 1;
  // permanent marks what the system holds too: classes and devices.
  bool permanent = false;
};

Object *retain(Object *);
void release(Object *);
Object *autorelease(Object *);
// check fails unless its argument is a live object of that class.
Object *check(Object *, const char *kind);
void failOnLeaks();

template <class T> T *as(Object *object) { return static_cast<T *>(check(object, T::name)); }

#define CLASS(Type, objcName) \
  static constexpr const char *name = objcName; \
  Type() : Object(name) {}

struct String : Object {
  CLASS(String, "NSString")
  std::string text;
};

struct Array : Object {
  CLASS(Array, "NSArray")
  std::vector<Object *> elements;
  void dealloc() override {
    for (Object *element : elements) release(element);
  }
};

// These three return autoreleased objects. An array takes over its elements.
Object *string(const std::string &);
Object *array(const std::vector<Object *> &);
Object *error(Word code, const std::string &description);

// A BOOL sets only the low byte of its register.
inline Word BOOL(bool value) { return 0xbadbad00 | value; }

struct Size {
  Word x, y, z;
  Word count() const { return x * y * z; }
};

// A method is a C function with its true signature, so a caller that lays its arguments out wrongly gets nonsense.
// A class method is declared on "+Name".
void define(const char *kind, Selector, void *function);
#define METHOD(Type, selector, ...) define(Type::name, selector, (void *)+[](Type * self, Selector, ##__VA_ARGS__) METHOD_BODY
#define CLASS_METHOD(kind, selector, ...) define("+" kind, selector, (void *)+[](Object *, Selector, ##__VA_ARGS__) METHOD_BODY
#define METHOD_BODY(...) __VA_ARGS__)
#define GETTER(Type, selector, ...) METHOD(Type, selector)({ return __VA_ARGS__; })

enum : Word { bufferBinding = 0, threadgroupBinding = 1, sharedLimit = 32768, lastIndex = 30 };

struct Parameter {
  std::string name;
  Word type, index, writable, dataType, size, alignment;
};

// Ids is what a thread knows of itself. metaltest.h has the same.
struct Ids {
  unsigned thread[3], group[3], block[3], groups[3], position[3], threads[3], index[3];
};

struct Kernel {
  std::string name;
  void (*run)(void **arguments, const Ids *);
  Word sharedBytes, mostThreads;
  std::vector<Parameter> parameters;
};

struct Pipeline : Object {
  CLASS(Pipeline, "MTLComputePipelineState")
  Kernel kernel;
};

struct Buffer : Object {
  CLASS(Buffer, "MTLBuffer")
  char *contents;
  Word length;
  void dealloc() override;
};

Object *newCommandQueue();
// runGrid counts threads along each axis. The last groups may be smaller than the block.
void runGrid(const Kernel &, void **arguments, Size threads, Size block);
