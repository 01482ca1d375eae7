// An in-order queue that keeps its commands in order with other queues' uses of the same memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <mutex>
#include <type_traits>

#include "clfuse/runtime/block.hpp"
#include "clfuse/runtime/kernel.hpp"

namespace clfuse::detail {

class Storage;

struct BufferArgument {
  Storage* storage;
  bool written;

  Access access() const;  // Defined with Storage, which needs the whole runtime.
};

/// Work-items along each axis, in all and in one group. A local size of 0 lets the driver choose.
struct Grid {
  std::size_t global[3];
  std::size_t local[3];
};

/// What the queues of one context have in common.
struct QueueGroup {
  cl_context context;
  cl_device_id device;
  /// Guards tickets and kernel arguments. It is never held while the host waits for the device.
  std::mutex mutex = {};
  std::size_t launches = 0;
};

/// Puts one command on the given queue and returns the driver's status.
template <class F>
concept Command = std::is_invocable_r_v<cl_int, F, cl_command_queue>;

/// Thread-safe. An event is made only where a block passes from one queue to another.
class Queue {
 public:
  [[gnu::cold]] explicit Queue(QueueGroup& group) : group_(group), queue_(create(0)) {}

  cl_command_queue handle() const { return queue_; }

  /// Enqueues a kernel whose parameters are the buffers and then, unless empty, the constants.
  [[gnu::noinline]] void launch(Kernel& kernel, Span<BufferArgument> buffers,
                                Span<std::byte> constants, const Grid& grid) {
    const std::lock_guard lock(group_.mutex);
    for (const BufferArgument& buffer : buffers) follow(buffer.access());
    enqueue_kernel(queue_, kernel, buffers, constants, grid, nullptr);
    ++submitted_;
    ++group_.launches;
    for (const BufferArgument& buffer : buffers) record(buffer.access());
  }

  /// Runs the kernel once, after all earlier work, and returns the seconds it took on the device.
  [[gnu::cold]] double time(Kernel& kernel, Span<BufferArgument> buffers, Span<std::byte> constants,
                            const Grid& grid) {
    for (const BufferArgument& buffer : buffers) prepare(buffer.access());
    finish();
    OwnedEvent event;
    {
      const std::lock_guard lock(group_.mutex);
      if (!profiling_queue_) profiling_queue_ = create(CL_QUEUE_PROFILING_ENABLE);
      enqueue_kernel(profiling_queue_, kernel, buffers, constants, grid, event.out());
    }
    wait_for(event);
    const cl_ulong start = timestamp(event, CL_PROFILING_COMMAND_START);
    return static_cast<double>(timestamp(event, CL_PROFILING_COMMAND_END) - start) * 1e-9;
  }

  /// Enqueues a command that does not block. `call` names it in errors.
  template <Command Enqueue>
  void submit(std::initializer_list<Access> accesses, const char* call, Enqueue enqueue) {
    const std::lock_guard lock(group_.mutex);
    follow(accesses);
    check(enqueue(handle()), call);
    record(accesses);
  }

  /// Reads the first bytes of a block, in order with all that was enqueued, and waits for them.
  void read(Block& block, void* data, std::size_t bytes) {
    const std::uint64_t earlier = prepare({&block, false});
    check(clEnqueueReadBuffer(queue_, block.buffer, CL_TRUE, 0, bytes, data, 0, nullptr, nullptr),
          "clEnqueueReadBuffer");
    note_completed(earlier);
  }

  /// Enqueues the zeroing of the first bytes of a block.
  [[gnu::noinline]] void fill_zero(Block& block, std::size_t bytes) {
    submit({{&block, true}}, "clEnqueueFillBuffer", [&](cl_command_queue queue) {
      const cl_int zero = 0;
      const std::size_t pattern = bytes % sizeof zero == 0 ? sizeof zero : 1;
      return clEnqueueFillBuffer(queue, block.buffer, &zero, pattern, 0, bytes, 0, nullptr,
                                 nullptr);
    });
  }

  void flush() { check(clFlush(queue_), "clFlush"); }

  [[gnu::noinline]] void finish() {
    std::unique_lock lock(group_.mutex);
    const std::uint64_t earlier = submitted_;
    lock.unlock();
    check(clFinish(queue_), "clFinish");
    note_completed(earlier);
  }

  /// Orders the queue for a command that the caller will wait for, and that so needs no ticket.
  /// Returns the number of the last command before it.
  [[gnu::noinline]] std::uint64_t prepare(Access access) {
    const std::lock_guard lock(group_.mutex);
    follow(access);
    return submitted_;
  }

 private:
  [[gnu::cold]] OwnedQueue create(cl_command_queue_properties properties) const {
    cl_int status = CL_SUCCESS;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // Its successor needs OpenCL 2.0.
    OwnedQueue queue(clCreateCommandQueue(group_.context, group_.device, properties, &status));
#pragma GCC diagnostic pop
    check(status, "clCreateCommandQueue");
    return queue;
  }

  [[gnu::cold]] static cl_ulong timestamp(cl_event event, cl_profiling_info moment) {
    cl_ulong nanoseconds = 0;
    check(clGetEventProfilingInfo(event, moment, sizeof nanoseconds, &nanoseconds, nullptr),
          "clGetEventProfilingInfo");
    return nanoseconds;
  }

  [[gnu::noinline]] static void enqueue_kernel(cl_command_queue queue, Kernel& kernel,
                                               Span<BufferArgument> buffers,
                                               Span<std::byte> constants, const Grid& grid,
                                               cl_event* event) {
    const auto count = static_cast<std::size_t>(buffers.size());
    kernel.expect_arguments(count + (constants.empty() ? 0 : 1));
    for (std::size_t i = 0; i < count; ++i) kernel.bind(i, *buffers.begin()[i].access().block);
    if (!constants.empty()) kernel.bind(count, constants);
    check(clEnqueueNDRangeKernel(queue, kernel.kernel_, 3, nullptr, grid.global,
                                 grid.local[0] == 0 ? nullptr : grid.local, 0, nullptr, event),
          "clEnqueueNDRangeKernel");
  }

  /// Makes later commands wait for the uses on other queues that conflict with this one.
  [[gnu::noinline]] void follow(Access access) {
    follow(access.block->writer);
    if (!access.written) return;
    for (const Ticket& reader : access.block->readers) follow(reader);
  }

  [[gnu::noinline]] void follow(std::initializer_list<Access> accesses) {
    for (const Access& access : accesses) follow(access);
  }

  void follow(const Ticket& ticket) {
    if (ticket.queue && ticket.queue != this && ticket.number > ticket.queue->completed_) {
      join_after(*ticket.queue, ticket.number);
    }
  }

  // The event is made only now that it is needed, so it covers all that `other` holds so far.
  [[gnu::cold]] void join_after(Queue& other, std::uint64_t number) {
    std::uint64_t& followed = followed_[&other];
    if (followed >= number) return;
    OwnedEvent marker;
    check(clEnqueueMarkerWithWaitList(other.queue_, 0, nullptr, marker.out()),
          "clEnqueueMarkerWithWaitList");
    other.flush();
    const cl_event event = marker;
    check(clEnqueueBarrierWithWaitList(queue_, 1, &event, nullptr), "clEnqueueBarrierWithWaitList");
    followed = other.submitted_;
  }

  /// Notes that the last command made this access.
  [[gnu::noinline]] void record(Access access) {
    if (access.written) {
      access.block->writer = {this, submitted_};
      access.block->readers.clear();
    } else {
      access.block->readers[this] = submitted_;
    }
  }

  [[gnu::noinline]] void record(std::initializer_list<Access> accesses) {
    ++submitted_;
    for (const Access& access : accesses) record(access);
  }

  [[gnu::noinline]] void note_completed(std::uint64_t number) {
    const std::lock_guard lock(group_.mutex);
    completed_ = std::max(completed_, number);
  }

  QueueGroup& group_;
  DrainedQueue queue_;
  OwnedQueue profiling_queue_;  // Apart, because profiling slows every command of a queue.
  std::uint64_t submitted_ = 0;
  std::uint64_t completed_ = 0;  // As far as the host has seen.
  Tickets followed_;             // How far into each other queue this one already waits.
};

}  // namespace clfuse::detail
