// Gets blocks from the driver.
#pragma once

#include <cstddef>

#include "clfuse/runtime/device.hpp"
#include "clfuse/runtime/queue.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

enum class Memory {
  device,
  pinned,  ///< Host memory that the device reaches at full speed. It stays mapped.
};

struct Allocator {
  cl_context context;
  const DeviceTraits& traits;
  Queue& main_queue;
  Queue& side_queue;  ///< Does the setting up, which so waits for no kernel.

  /// A new block, which the caller owns.
  [[gnu::cold]] Block* allocate(Memory memory, std::size_t capacity) const {
    // Host memory is allocated at once. Left to do it at first use, PoCL aborts if there is none.
    const bool on_host = memory == Memory::pinned || traits.is_cpu;
    const cl_mem_flags place = on_host ? CL_MEM_ALLOC_HOST_PTR : 0;
    cl_int status = CL_SUCCESS;
    OwnedBuffer buffer(
        clCreateBuffer(context, CL_MEM_READ_WRITE | place, capacity, nullptr, &status));
    check(status, "clCreateBuffer");
    auto* block = new Block(std::move(buffer), capacity);
    try {
      if (memory == Memory::pinned) map(*block);
      if (!on_host) make_resident(*block);
      // A CPU has nothing left to fail, and would finish only once a kernel left it a core.
      if (!traits.is_cpu) side_queue.finish();
    } catch (...) {
      delete block;
      throw;
    }
    return block;
  }

 private:
  // Drivers allocate at first use, which would report a lack of memory from some later kernel.
  void make_resident(Block& block) const {
    side_queue.submit({{&block, true}}, "clEnqueueMigrateMemObjects", [&](cl_command_queue queue) {
      const cl_mem buffer = block.buffer;
      return clEnqueueMigrateMemObjects(queue, 1, &buffer, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED,
                                        0, nullptr, nullptr);
    });
  }

  void map(Block& block) const {
    block.host_queue = main_queue.handle();
    side_queue.submit({{&block, true}}, "clEnqueueMapBuffer", [&](cl_command_queue queue) {
      cl_int status = CL_SUCCESS;
      block.host = static_cast<std::byte*>(
          clEnqueueMapBuffer(queue, block.buffer, CL_FALSE, CL_MAP_READ | CL_MAP_WRITE, 0,
                             block.capacity, 0, nullptr, nullptr, &status));
      return status;
    });
  }
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
