// The memory behind a tensor.
#pragma once

#include <cstddef>
#include <utility>

#include "clfuse/runtime/context.hpp"

namespace clfuse::detail {

/// Holds a block and keeps its context alive. It may be destroyed while commands still use it.
class Storage {
 public:
  /// Takes a block from the pool, with undefined contents. Its capacity is a multiple of 64 bytes,
  /// and never 0.
  /// @throws Error if the device cannot hold it.
  [[gnu::noinline]] Storage(const Context& context, std::size_t bytes,
                            Memory memory = Memory::device)
      : context_(context),
        pool_(&context.runtime().pool(memory)),
        block_(context.runtime().take_block(memory, bytes)),
        bytes_(bytes) {}

  /// Shares a user's whole buffer, which is never pooled and has no spare capacity.
  /// @throws Error if it belongs to another OpenCL context.
  [[gnu::cold]] Storage(const Context& context, const cl::Buffer& buffer)
      : context_(context), block_(adopt(context, buffer())), bytes_(block_->capacity) {}

  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  [[gnu::noinline]] ~Storage() { pool_ ? pool_->give_back(block_) : delete block_; }

  const Context& context() const { return context_; }
  std::size_t bytes() const { return bytes_; }
  cl_mem buffer() const { return block_->buffer; }
  Block& block() const { return *block_; }

 private:
  [[gnu::cold]] static Block* adopt(const Context& context, cl_mem buffer) {
    cl_context owner = nullptr;
    std::size_t bytes = 0;
    check(clGetMemObjectInfo(buffer, CL_MEM_CONTEXT, sizeof(cl_context), &owner, nullptr),
          "clGetMemObjectInfo");
    check(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, nullptr),
          "clGetMemObjectInfo");
    if (owner != context.runtime().opencl_context()) {
      fail({"wrap: the buffer belongs to another OpenCL context"});
    }
    check(clRetainMemObject(buffer), "clRetainMemObject");
    return new Block(OwnedBuffer(buffer), bytes);
  }

  Context context_;
  Pool* pool_ = nullptr;
  Block* block_;
  std::size_t bytes_;
};

inline Access BufferArgument::access() const { return {&storage->block(), written}; }

inline Storage& Runtime::fault_flag() {
  struct FaultFlag : Storage {
    [[gnu::cold]] explicit FaultFlag(const Context& unowned) : Storage(unowned, sizeof(cl_int)) {
      Runtime& runtime = unowned.runtime();
      runtime.queue().fill_zero(block(), bytes());
      runtime.fault_block_ = &block();
    }
  };
  return attachments_.get<FaultFlag>([this] { return new FaultFlag(Context(*this)); });
}

}  // namespace clfuse::detail
