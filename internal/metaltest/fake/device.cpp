// Devices and what they make: buffers, libraries and pipelines. Also the I/O Registry's count of cores.
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "objects.h"

namespace {

const Word workingSet = std::stoul(setting("MEMORY", "4294967296")), largestBuffer = workingSet / 4;
Word allocated;
bool askedForDefault;

struct Device : Object {
  CLASS(Device, "MTLDevice")
  std::string title;
  bool unified;
};

struct Options : Object {
  CLASS(Options, "MTLCompileOptions")
  // These are the defaults for a program that claims an old SDK.
  Word version = 0x10002;
  bool fastArithmetic = true, fastFunctions = true;
};

struct Library : Object {
  CLASS(Library, "MTLLibrary")
  std::vector<Kernel> kernels;
  bool hasConstants = false;
};

struct Function : Object {
  CLASS(Function, "MTLFunction")
  Kernel kernel;
  bool hasConstants;
};

struct Reflection : Object {
  CLASS(Reflection, "MTLComputePipelineReflection")
  std::vector<Parameter> parameters;
};

struct Binding : Object {
  CLASS(Binding, "MTLBinding")
  Parameter parameter;
};

struct Dictionary : Object {
  CLASS(Dictionary, "NSDictionary")
  Word count = 0;
};

struct Number : Object {
  CLASS(Number, "NSNumber")
};

const std::vector<Object *> &devices() {
  static std::vector<Object *> all = [] {
    std::vector<Object *> made;
    auto add = [&](const char *title, bool unified) {
      auto *device = new Device;
      device->title = title, device->unified = unified, device->permanent = true;
      made.push_back(device);
    };
    std::string wanted = setting("DEVICES", "apple");
    if (wanted == "apple" || wanted == "headless") add("Test Apple GPU", true);
    if (wanted.find("radeon") != wanted.npos) add("Test Radeon", false);
    if (wanted.find("intel") != wanted.npos) add("Test Intel GPU", true);
    return made;
  }();
  return all;
}

std::string readFile(const std::string &path) {
  std::string text;
  if (FILE *file = fopen(path.c_str(), "r")) {
    for (int c; (c = fgetc(file)) != EOF;) text += char(c);
    fclose(file);
  }
  return text;
}

// ownFolder also lets a kernel's library see this one's functions, and libm's.
std::string ownFolder() {
  Dl_info info;
  dladdr((void *)ownFolder, &info);
  dlopen(info.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
  dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL);
  std::string path = info.dli_fname;
  return path.substr(0, path.rfind('/') + 1);
}

// compile leaves STEM.log, and STEM.so if the source is good.
void compile(const std::string &folder, const std::string &stem, const std::string &source) {
  std::string script = folder + "compile.py", path = stem + "." + std::to_string(getpid());
  FILE *file = fopen(path.c_str(), "w");
  require(file && fputs(source.c_str(), file) >= 0 && fclose(file) == 0, "cannot write to the cache of kernels");
  const char *command[] = {PYTHON, "-I", "-S", script.c_str(), path.c_str(), stem.c_str(), nullptr};
  pid_t child;
  int status = 1;
  require(posix_spawnp(&child, PYTHON, nullptr, nullptr, (char **)command, environ) == 0, "cannot start Python");
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  require(status == 0, "compile.py failed");
}

Library *loading;
void *loadingCode;

Object *newLibrary(const std::string &text, const Options &options, Object **cause) {
  static const std::string folder = ownFolder();
  if (options.version < 0x20002 || setting("BROKEN") == "compiler") {
    *cause = error(3, "Compilation failed:\n\nprogram_source:1:1: error: this compiler is too old\n");
    return nullptr;
  }
  std::string source = "#define __METAL_VERSION__ " + std::to_string((options.version >> 16) * 100 + (options.version & 0xffff) * 10) + "\n";
  if (options.fastArithmetic) source += "#define __FAST_MATH__ 1\n";
  if (options.fastFunctions) source += "#define METALTEST_FAST_FUNCTIONS\n";
  source += "#include <metaltest.h>\n#line 1 \"program_source\"\n" + text;
  std::string stem = folder + "kernel-" + std::to_string(std::hash<std::string>()(source)), code = stem + ".so";
  if (access((stem + ".log").c_str(), R_OK) != 0) compile(folder, stem, source);
  std::string log = readFile(stem + ".log");
  if (access(code.c_str(), R_OK) != 0) {
    *cause = error(3, log);
    return nullptr;
  }
  if (!log.empty()) *cause = error(4, "Compilation succeeded with: \n\n" + log);
  if (!(loadingCode = dlopen(code.c_str(), RTLD_NOW))) fail(dlerror());
  loading = new Library;
  loading->hasConstants = text.find("function_constant") != text.npos;
  ((void (*)())dlsym(loadingCode, "metaltest_describe"))();
  return loading;
}

void needs(int version, const char *what) {
  if (macOS() < version) fail(std::string(what) + " needs macOS " + std::to_string(version));
}

void defineDevice() {
  GETTER(Device, "name", string(self->title));
  GETTER(Device, "registryID", Word(self) / 8);
  GETTER(Device, "hasUnifiedMemory", BOOL(self->unified));
  GETTER(Device, "recommendedMaxWorkingSetSize", workingSet);
  GETTER(Device, "maxBufferLength", largestBuffer);
  GETTER(Device, "maxThreadgroupMemoryLength", Word(sharedLimit));
  GETTER(Device, "currentAllocatedSize", allocated);
  GETTER(Device, "newCommandQueue", newCommandQueue());
  METHOD(Device, "newBufferWithLength:options:", Word length, Word options)(->Object * {
    require(length > 0, "a buffer cannot have a length of 0");
    require(options == 0, "only a shared buffer has contents that the host and the GPU both see");
    if (length > largestBuffer || allocated + length > workingSet) return nullptr;
    auto *buffer = new Buffer;
    buffer->contents = (char *)mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    buffer->length = length, allocated += length;
    return buffer;
  });
  GETTER(Buffer, "contents", self->contents);
  METHOD(Device, "newLibraryWithSource:options:error:", Object *source, Object *options, Object **cause)({
    return newLibrary(as<String>(source)->text, *as<Options>(options), cause);
  });
  METHOD(Device, "newComputePipelineStateWithFunction:options:reflection:error:", Object *given, Word options, Object **reflection, Object **cause)(->Object * {
    Function *function = as<Function>(given);
    require(!function->hasConstants, "a function with constants must be specialised");
    require(options == 0 || options == 3, "reflection needs both its options");
    if (function->kernel.sharedBytes > sharedLimit) {
      *cause = error(3, "Threadgroup memory size (" + std::to_string(function->kernel.sharedBytes) + ") exceeds the maximum threadgroup memory allowed (32768)");
      return nullptr;
    }
    if (options) {
      auto *made = new Reflection;
      made->parameters = function->kernel.parameters;
      *reflection = autorelease(made);
    }
    auto *pipeline = new Pipeline;
    pipeline->kernel = function->kernel;
    return pipeline;
  });
}

void defineOptions() {
  CLASS_METHOD("MTLCompileOptions", "new")({ return new Options; });
  METHOD(Options, "setLanguageVersion:", Word version)({
    require((version >= 0x30000 && version <= 0x30002) || version == 0x40000, "there is no such language version");
    needs(version == 0x40000 ? 16 : 13 + (version & 0xffff), "that language version");
    self->version = version;
  });
  METHOD(Options, "setFastMathEnabled:", bool fast)({ self->fastArithmetic = self->fastFunctions = fast; });
  METHOD(Options, "setMathMode:", long mode)({
    needs(15, "setMathMode:");
    self->fastArithmetic = mode != 0;
  });
  METHOD(Options, "setMathFloatingPointFunctions:", long functions)({
    needs(15, "setMathFloatingPointFunctions:");
    self->fastFunctions = functions == 0;
  });
}

void defineCode() {
  METHOD(Library, "functionNames")({
    std::vector<Object *> names;
    for (const Kernel &kernel : self->kernels) names.push_back(retain(string(kernel.name)));
    return array(names);
  });
  METHOD(Library, "newFunctionWithName:", Object *name)(->Object * {
    for (const Kernel &kernel : self->kernels) {
      if (kernel.name != as<String>(name)->text) continue;
      auto *function = new Function;
      function->kernel = kernel, function->hasConstants = self->hasConstants;
      return function;
    }
    return nullptr;
  });
  GETTER(Function, "functionType", Word(3));
  METHOD(Function, "functionConstantsDictionary")({
    auto *constants = new Dictionary;
    constants->count = self->hasConstants;
    return autorelease(constants);
  });
  GETTER(Dictionary, "count", self->count);
  GETTER(Pipeline, "maxTotalThreadsPerThreadgroup", self->kernel.mostThreads);
  GETTER(Pipeline, "threadExecutionWidth", Word(32));
  GETTER(Pipeline, "staticThreadgroupMemoryLength", self->kernel.sharedBytes);
  METHOD(Reflection, "bindings")({
    needs(13, "bindings");
    // No order is promised.
    std::vector<Object *> bindings;
    for (const Parameter &parameter : self->parameters) {
      auto *binding = new Binding;
      binding->parameter = parameter;
      bindings.insert(bindings.begin(), binding);
    }
    return array(bindings);
  });
  GETTER(Binding, "name", string(self->parameter.name));
  GETTER(Binding, "type", self->parameter.type);
  GETTER(Binding, "index", self->parameter.index);
  GETTER(Binding, "access", self->parameter.writable);
  GETTER(Binding, "isArgument", BOOL(true));
  METHOD(Binding, "bufferDataType")({
    require(self->parameter.type == bufferBinding, "only an MTLBufferBinding has bufferDataType");
    return self->parameter.dataType;
  });
  GETTER(Number, "integerValue", 2l);
}

__attribute__((constructor)) void defineAll() { defineDevice(), defineOptions(), defineCode(); }

const unsigned acceleratorPort = 0x1103;
int ports;

}  // namespace

void Buffer::dealloc() {
  munmap(contents, length);
  allocated -= length;
}

extern "C" {

Object *MTLCreateSystemDefaultDevice() {
  askedForDefault = true;
  return devices().empty() || setting("DEVICES") == "headless" ? nullptr : retain(devices()[0]);
}

// As on some Macs, the list is empty until the default has been asked for.
Object *MTLCopyAllDevices() {
  require(ports == 0, "leaked: an I/O Registry entry");
  auto *all = new Array;
  for (Object *device : devices()) {
    if (askedForDefault) all->elements.push_back(retain(device));
  }
  return all;
}

Object *IOServiceMatching(const char *name) {
  auto *wanted = new Dictionary;
  wanted->count = !strcmp(name, "AGXAccelerator") && setting("DEVICES").find("radeon") == std::string::npos;
  return wanted;
}

Word IOServiceGetMatchingService(unsigned mainPort, Object *wanted) {
  require(mainPort == 0, "that is not the main port");
  bool found = as<Dictionary>(wanted)->count;
  release(wanted);
  ports += found;
  return 0xbad00000000 | (found ? acceleratorPort : 0);
}

Object *IORegistryEntryCreateCFProperty(unsigned entry, Object *key, void *allocator, unsigned options) {
  require(entry == acceleratorPort && ports > 0 && !allocator && !options, "a property was asked of no entry");
  return as<String>(key)->text == "gpu-core-count" ? new Number : nullptr;
}

int IOObjectRelease(unsigned entry) {
  require(entry == acceleratorPort && ports-- > 0, "released too often: an I/O Registry entry");
  return 0;
}

// A kernel's library describes itself through these two.
void metaltest_kernel(const char *name, const char *symbol, Word sharedBytes, Word mostThreads) {
  loading->kernels.push_back({name, (decltype(Kernel::run))dlsym(loadingCode, symbol), sharedBytes, mostThreads, {}});
}

void metaltest_parameter(const char *name, Word type, Word index, Word writable, Word dataType, Word size, Word alignment) {
  loading->kernels.back().parameters.push_back({name, type, index, writable, dataType, size, alignment});
}
}
