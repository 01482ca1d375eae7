// The user's handle to a device.
#pragma once

#include <memory>

#include "clfuse/runtime/runtime.hpp"

namespace clfuse {
namespace detail {

/// Asks for an empty handle.
struct NoContext {
  explicit NoContext() =
      default;  // Clang 14 would take any options in braces for an empty aggregate.
};

/// What the braces of `Context({})` become. Being a scalar, it wins over both the options and
/// a copy of a default Context, which would otherwise tie.
enum class EmptyBraces {};

}  // namespace detail

/// A device with its queue, memory pool and kernels. Copies share them, and so may threads.
///
/// Tensors and futures keep their context alive. Dropping the last handle waits for its work.
class Context {
 public:
  /// Takes every option from the environment. By default that picks the fastest device.
  Context() : Context(ContextOptions()) {}
  /// @throws Error if no device matches, or an environment variable has a bad value.
  [[gnu::cold]] explicit Context(const ContextOptions& options)
      : runtime_(new detail::Runtime(options)) {}
  explicit Context(detail::EmptyBraces) : Context() {}
  constexpr explicit Context(detail::NoContext) noexcept {}

  explicit operator bool() const noexcept { return runtime_ != nullptr; }
  bool operator==(const Context& other) const noexcept { return runtime_ == other.runtime_; }

  /// Waits for all work so far.
  /// @throws Error, once, if a kernel met a bad index.
  void finish() const { runtime().finish(); }

  Stats stats() const { return runtime().stats(); }
  const DeviceTraits& device() const { return runtime().device(); }

  cl::Context opencl_context() const { return cl::Context(runtime().opencl_context(), true); }
  cl::Device opencl_device() const { return cl::Device(runtime().opencl_device(), true); }
  /// The in-order queue that expressions run on.
  cl::CommandQueue opencl_queue() const {
    return cl::CommandQueue(runtime().queue().handle(), true);
  }

  detail::Runtime& runtime() const {
    if (!runtime_) fail_empty();
    return *runtime_;
  }

 private:
  friend detail::Runtime;

  /// A handle that does not keep the runtime alive, for what the runtime itself owns.
  explicit Context(detail::Runtime& owner) : runtime_(std::shared_ptr<detail::Runtime>(), &owner) {}

  [[noreturn, gnu::cold]] static void fail_empty() {
    detail::fail({"Context: the handle is empty: it, or its tensor, was moved from or never set"});
  }

  std::shared_ptr<detail::Runtime> runtime_;
};

}  // namespace clfuse
