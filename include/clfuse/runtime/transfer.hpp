// Moves bytes to, from and within a device, in order with the kernels of the main queue.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "clfuse/runtime/download.hpp"
#include "clfuse/runtime/storage.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

inline void expect_room(const char* operation, const Storage& storage, std::size_t bytes) {
  if (bytes > storage.bytes()) {
    fail({operation, ": more bytes than the storage holds: ", bytes, " of ", storage.bytes()});
  }
}

/// Whether large transfers go through pinned memory. A CPU with GPU schedules stands in for a GPU.
inline bool stages_transfers(const DeviceTraits& device) {
  return !device.has_unified_memory || (device.is_cpu && device.schedules == Schedules::gpu);
}

inline void fill_zero(Storage& storage) {
  if (storage.bytes() == 0) return;
  // Drivers fill whole words much faster than bytes.
  const std::size_t words = (storage.bytes() + sizeof(cl_int) - 1) / sizeof(cl_int);
  Block& block = storage.block();
  storage.context().runtime().queue().fill_zero(block,
                                                std::min(words * sizeof(cl_int), block.capacity));
}

/// Writes the first `bytes` of the storage. `data` may be freed on return.
[[gnu::noinline]] inline void upload(Storage& storage, const void* data, std::size_t bytes) {
  expect_room("upload", storage, bytes);
  Runtime& runtime = storage.context().runtime();
  if (bytes <= staging_chunk_bytes || stages_transfers(runtime.device())) {
    return runtime.staging().upload(storage.block(), static_cast<const std::byte*>(data), bytes);
  }
  // One copy instead of two. On the side it waits for kernels only if some use this storage.
  Queue& queue = runtime.side_queue();
  queue.submit({{&storage.block(), true}}, "clEnqueueWriteBuffer", [&](cl_command_queue handle) {
    return clEnqueueWriteBuffer(handle, storage.buffer(), CL_FALSE, 0, bytes, data, 0, nullptr,
                                nullptr);
  });
  queue.finish();
}

/// Starts to read the first `bytes` of the storage.
inline Download download_async(Storage& storage, std::size_t bytes) {
  expect_room("download", storage, bytes);
  return {storage, 0, bytes};
}

/// The device sends each chunk while the host copies out the one before.
[[gnu::cold]] inline void download_in_chunks(Storage& storage, std::byte* data, std::size_t bytes) {
  Download current(storage, 0, staging_chunk_bytes);
  for (std::size_t end = staging_chunk_bytes; end < bytes; end += staging_chunk_bytes) {
    Download next(storage, end, std::min(bytes - end, staging_chunk_bytes));
    current.copy_to(data);
    data += staging_chunk_bytes;
    current = std::move(next);
  }
  current.copy_to(data);
}

/// Reads the first `bytes` of the storage, and waits for them.
/// @throws Error, once, if a kernel met a bad index.
[[gnu::noinline]] inline void download(Storage& storage, void* data, std::size_t bytes) {
  expect_room("download", storage, bytes);
  Runtime& runtime = storage.context().runtime();
  if (bytes > staging_chunk_bytes && stages_transfers(runtime.device())) {
    return download_in_chunks(storage, static_cast<std::byte*>(data), bytes);
  }
  if (bytes > 0) runtime.queue().read(storage.block(), data, bytes);
  runtime.check_faults();
}

/// Copies all of `from` to the start of `to`.
[[gnu::noinline]] inline void copy(Storage& from, Storage& to) {
  if (from.context() != to.context()) fail({"copy: the storages belong to two contexts"});
  expect_room("copy", to, from.bytes());
  if (from.bytes() == 0 || from.buffer() == to.buffer()) return;
  Queue& queue = to.context().runtime().queue();
  queue.submit({{&from.block(), false}, {&to.block(), true}}, "clEnqueueCopyBuffer",
               [&](cl_command_queue handle) {
                 return clEnqueueCopyBuffer(handle, from.buffer(), to.buffer(), 0, 0, from.bytes(),
                                            0, nullptr, nullptr);
               });
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
