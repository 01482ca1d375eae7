// A read from the device that the host has not waited for yet.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>

#include "clfuse/runtime/storage.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// The bytes land in pinned memory of its own, so it may be dropped at any time and may outlive
/// its source and every other handle to the context.
class Download {
 public:
  /// Enqueues the read and returns at once. Later writes to `source` do not show in it.
  [[gnu::noinline]] Download(Storage& source, std::size_t offset, std::size_t bytes)
      : snapshot_(new Storage(source.context(), bytes + sizeof(cl_int), Memory::pinned)),
        bytes_(bytes) {
    Runtime& runtime = source.context().runtime();
    // Asking for the flag only when the read has ended would wait for all the work behind it.
    has_flag_ = runtime.expects_faults();
    if (has_flag_) read(runtime.fault_flag(), 0, sizeof(cl_int), bytes);
    if (bytes > 0) read(source, offset, bytes, 0);
    runtime.queue().flush();
  }

  /// Whether the read has ended, well or badly.
  bool ready() const {
    cl_int state = CL_COMPLETE;
    check(
        clGetEventInfo(arrived(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr),
        "clGetEventInfo");
    return state <= CL_COMPLETE;
  }

  /// @throws Error, once, if a kernel met a bad index.
  [[gnu::noinline]] void wait() const {
    wait_for(arrived());
    cl_int fault = 0;
    if (has_flag_) std::memcpy(&fault, host() + bytes_, sizeof fault);
    if (fault != 0) snapshot_->context().runtime().check_faults();
  }

  /// Waits, and copies out all the bytes.
  void copy_to(void* data) const {
    wait();
    if (snapshot_->bytes() > 0) std::memcpy(data, snapshot_->block().host, snapshot_->bytes());
  }

 private:
  cl_event arrived() const {
    if (!snapshot_) fail({"read_async: the future was moved from"});
    return arrived_;
  }

  std::shared_ptr<Storage> snapshot_;
  OwnedEvent arrived_;
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
