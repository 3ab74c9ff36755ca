// Queues, command buffers and encoders, with the rules of Metal's validation layer.
// Nothing runs until it is waited for, so a missing wait shows.
#include <ctime>
#include <pthread.h>

#include "objects.h"

namespace {

enum Status : Word { notEnqueued = 0, committed = 2, completed = 4, failed = 5 };

// Argument is what is bound at one index: a buffer, bytes, or threadgroup memory.
struct Argument {
  Buffer *buffer = nullptr;
  Word offset = 0, length = 0;
  std::string bytes;
};

struct Dispatch {
  Pipeline *pipeline;
  std::vector<Argument> arguments;
  Size threads, block;
};

int queues;

struct Queue : Object {
  CLASS(Queue, "MTLCommandQueue")
  // Once the last queue goes, nothing else should be left.
  void dealloc() override {
    if (--queues == 0) failOnLeaks();
  }
};

struct Commands : Object {
  CLASS(Commands, "MTLCommandBuffer")
  Status status = notEnqueued;
  bool encoding = false;
  std::vector<Dispatch> dispatches;
  std::vector<Object *> held;
  Word errorCode = 0;
  double start = 0, end = 0;
  void dealloc() override {
    require(status != committed, "a command buffer was never waited for");
    for (Object *object : held) release(object);
    dispatches = std::vector<Dispatch>();
  }
};

struct Encoder : Object {
  CLASS(Encoder, "MTLComputeCommandEncoder")
  Commands *commands;
  pthread_t thread = pthread_self();
  bool ended = false;
  Pipeline *pipeline = nullptr;
  // bound has the buffers, and then the threadgroup memory.
  std::vector<Argument> bound = std::vector<Argument>(2 * (lastIndex + 1));

  Encoder &open() {
    require(!ended, "an encoder was used after endEncoding");
    require(pthread_equal(thread, pthread_self()), "an encoder was used on another thread");
    return *this;
  }
  Argument &at(Word type, Word index) {
    require(index <= lastIndex, "an argument's index is above 30");
    return open().bound[type * (lastIndex + 1) + index];
  }
  void dealloc() override {
    require(ended, "an encoder was released without endEncoding");
    bound = std::vector<Argument>();
  }
};

void dispatch(Encoder &encoder, Size threads, Size block) {
  require(encoder.open().pipeline, "a dispatch has no pipeline");
  const Kernel &kernel = as<Pipeline>(encoder.pipeline)->kernel;
  require(threads.count() > 0 && block.count() > 0, "a dispatch has a size of 0, or its MTLSizes were not passed by value");
  require(block.count() <= kernel.mostThreads, "a threadgroup is above maxTotalThreadsPerThreadgroup");
  require((threads.x | threads.y | threads.z) >> 32 == 0, "a grid has over 2^32 threads along an axis");
  Dispatch made{encoder.pipeline, {}, threads, block};
  Word sharedBytes = kernel.sharedBytes;
  for (const Parameter &parameter : kernel.parameters) {
    const Argument &argument = made.arguments.emplace_back(encoder.at(parameter.type, parameter.index));
    if (argument.length == 0) fail("nothing is bound to " + parameter.name);
    if (argument.length < parameter.size) fail("too few bytes are bound to " + parameter.name);
    if (argument.offset % parameter.alignment) fail("a misaligned offset is bound to " + parameter.name);
    if (parameter.writable && !argument.bytes.empty()) fail("bytes are bound to " + parameter.name + ", which may be written");
    if (parameter.type == threadgroupBinding) sharedBytes += argument.length;
  }
  require(sharedBytes <= sharedLimit, "a dispatch has over 32 KiB of threadgroup memory");
  encoder.commands->dispatches.push_back(made);
}

double now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

void execute(Commands &commands) {
  commands.errorCode = std::stoi(setting("ERROR", "0"));
  commands.status = commands.errorCode ? failed : completed;
  if (commands.errorCode) return;
  const double start = now();
  for (Dispatch &d : commands.dispatches) {
    alignas(16) static char shared[sharedLimit];
    char *nextShared = shared;
    std::vector<void *> addresses;
    for (Argument &argument : d.arguments) {
      addresses.push_back(argument.buffer ? argument.buffer->contents + argument.offset : argument.bytes.empty() ? nextShared : argument.bytes.data());
      if (addresses.back() == nextShared) nextShared += argument.length;
    }
    runGrid(d.pipeline->kernel, addresses.data(), d.threads, d.block);
  }
  if (setting("BROKEN") != "clock") commands.start = start, commands.end = now();
}

__attribute__((constructor)) void defineCommands() {
  GETTER(Queue, "commandBuffer", autorelease(new Commands));
  METHOD(Commands, "computeCommandEncoder")({
    require(self->status == notEnqueued && !self->encoding, "a command buffer is committed, or has an open encoder");
    auto *encoder = new Encoder;
    encoder->commands = self, self->encoding = true;
    return autorelease(encoder);
  });
  METHOD(Commands, "commit")({
    require(!self->encoding, "a command buffer was committed before endEncoding");
    require(self->status == notEnqueued, "a command buffer was committed twice");
    self->status = committed;
  });
  METHOD(Commands, "waitUntilCompleted")({
    require(self->status != notEnqueued, "a wait for a command buffer that is not committed would never end");
    if (self->status == committed) execute(*self);
  });
  GETTER(Commands, "status", Word(self->status));
  GETTER(Commands, "error", self->errorCode ? error(self->errorCode, "Injected Error") : nullptr);
  GETTER(Commands, "GPUStartTime", self->start);
  GETTER(Commands, "GPUEndTime", self->end);

  METHOD(Encoder, "setComputePipelineState:", Object *pipeline)({
    self->open().pipeline = as<Pipeline>(pipeline);
    self->commands->held.push_back(retain(pipeline));
  });
  METHOD(Encoder, "setBuffer:offset:atIndex:", Object *given, Word offset, Word index)({
    Buffer *buffer = as<Buffer>(given);
    require(offset < buffer->length, "an offset is beyond its buffer");
    self->at(bufferBinding, index) = {buffer, offset, buffer->length - offset};
    self->commands->held.push_back(retain(buffer));
  });
  METHOD(Encoder, "setBytes:length:atIndex:", const char *bytes, Word length, Word index)({
    require(bytes && length > 0 && length <= 4096, "setBytes takes 1 to 4096 bytes");
    self->at(bufferBinding, index) = {nullptr, 0, length, std::string(bytes, length)};
  });
  METHOD(Encoder, "setThreadgroupMemoryLength:atIndex:", Word length, Word index)({
    require(length % 16 == 0, "a length of threadgroup memory is no multiple of 16");
    self->at(threadgroupBinding, index) = {nullptr, 0, length};
  });
  METHOD(Encoder, "dispatchThreadgroups:threadsPerThreadgroup:", Size groups, Size block)({
    dispatch(*self, {groups.x * block.x, groups.y * block.y, groups.z * block.z}, block);
  });
  METHOD(Encoder, "dispatchThreads:threadsPerThreadgroup:", Size threads, Size block)({ dispatch(*self, threads, block); });
  METHOD(Encoder, "endEncoding")({ self->open().ended = true, self->commands->encoding = false; });
}

}  // namespace

Object *newCommandQueue() {
  queues++;
  return new Queue;
}
