// A built kernel, which remembers its arguments.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "clfuse/runtime/block.hpp"

namespace clfuse::detail {

/// Only a Queue sets the arguments, under the lock that it launches under.
class Kernel {
 public:
  Kernel() = default;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;

  /// The most work-items that a group of this kernel may have.
  int max_group_size() const { return static_cast<int>(max_group_size_); }

 private:
  friend class ProgramCache;
  friend class Queue;

  /// Takes the entry point of a built program.
  [[gnu::cold]] void load(cl_program program, cl_device_id device) {
    cl_int status = CL_SUCCESS;
    OwnedKernel kernel(clCreateKernel(program, "run", &status));
    check(status, "clCreateKernel");
    check(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE,
                                   sizeof max_group_size_, &max_group_size_, nullptr),
          "clGetKernelWorkGroupInfo");
    check(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof parameters_, &parameters_, nullptr),
          "clGetKernelInfo");
    kernel_ = std::move(kernel);
  }

  // A missing argument would silently keep its value from the launch before.
  void expect_arguments(std::size_t count) const {
    if (count != parameters_) {
      fail({"launch: wrong number of arguments: got ", count, ", the kernel takes ", parameters_});
    }
  }

  void bind(std::size_t index, const Block& block) {
    const bool is_remembered = index < std::size(bound_blocks_);
    if (is_remembered && bound_blocks_[index] == block.id) return;
    const cl_mem buffer = block.buffer;
    set(index, sizeof(cl_mem), &buffer);
    if (is_remembered) bound_blocks_[index] = block.id;
  }

  void bind(std::size_t index, Span<std::byte> constants) {
    const auto size = static_cast<std::size_t>(constants.size());
    if (size == bound_size_ && std::memcmp(bound_constants_, constants.begin(), size) == 0) return;
    set(index, size, constants.begin());
    bound_size_ = size <= sizeof bound_constants_ ? size : 0;
    std::memcpy(bound_constants_, constants.begin(), bound_size_);
  }

  void set(std::size_t index, std::size_t size, const void* value) {
    check(clSetKernelArg(kernel_, static_cast<cl_uint>(index), size, value), "clSetKernelArg");
  }

  OwnedKernel kernel_;
  std::size_t max_group_size_ = 0;
  cl_uint parameters_ = 0;

  // As much as every device can take. What lies beyond is set at each launch.
  std::uint64_t bound_blocks_[128] = {};
  std::byte bound_constants_[1024] = {};
  std::size_t bound_size_ = 0;
};

}  // namespace clfuse::detail
