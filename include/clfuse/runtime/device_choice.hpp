// Finds the device that a selector names, over all platforms.
#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include "clfuse/runtime/device.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// The devices of every platform, in the loader's order.
class DeviceList {
 public:
  [[gnu::cold]] DeviceList() {
    // Drivers start up in their first call, and not all of them do so thread-safely.
    static constinit std::mutex mutex;
    const std::lock_guard lock(mutex);
    cl_platform_id platforms[capacity] = {};
    if (clGetPlatformIDs(capacity, platforms, nullptr) != CL_SUCCESS) return;
    for (cl_platform_id platform : platforms) {
      // A driver whose hardware is absent fails here, and must not hide the others.
      cl_uint found = 0;
      if (platform && clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, capacity - size_,
                                     devices_ + size_, &found) == CL_SUCCESS) {
        size_ = std::min(size_ + found, capacity);
      }
    }
  }

  cl_uint size() const { return size_; }
  cl_device_id operator[](cl_uint index) const { return devices_[index]; }

 private:
  static constexpr cl_uint capacity = 100;
  cl_device_id devices_[capacity] = {};
  cl_uint size_ = 0;
};

[[gnu::cold]] inline std::string device_label(cl_device_id device) {
  return join({device_text(device, CL_DEVICE_NAME), " (", platform_name(device), ")"});
}

/// Orders devices: discrete GPUs, integrated GPUs, accelerators, CPUs; then by units times clock.
[[gnu::cold]] inline std::int64_t speed_rank(cl_device_id device) {
  const auto number = [&](cl_device_info name) -> std::int64_t {
    return device_info<cl_uint>(device, name);
  };
  std::int64_t tier = has_type(device, CL_DEVICE_TYPE_CPU) ? 0 : 1;
  if (has_type(device, CL_DEVICE_TYPE_GPU)) tier = number(CL_DEVICE_HOST_UNIFIED_MEMORY) ? 2 : 3;
  return (tier << 48) + number(CL_DEVICE_MAX_COMPUTE_UNITS) * number(CL_DEVICE_MAX_CLOCK_FREQUENCY);
}

/// `selector` is in lower case. Only a short number is an index: "4090" is part of a name.
[[gnu::cold]] inline bool selects(std::string_view selector, cl_device_id device, cl_uint index) {
  if (selector.empty()) return true;
  if (selector == "cpu") return has_type(device, CL_DEVICE_TYPE_CPU);
  if (selector == "gpu") return has_type(device, CL_DEVICE_TYPE_GPU);
  if (selector.size() <= 2 && selector.find_first_not_of("0123456789") == std::string_view::npos) {
    return selector == join({index});
  }
  return lowercase(device_label(device)).find(selector) != std::string::npos;
}

/// The fastest available device that `selector` names.
[[gnu::cold]] inline cl_device_id choose_device(std::string_view selector) {
  const DeviceList devices;
  if (devices.size() == 0) {
    fail(
        {"Context: no OpenCL device found: install your GPU's OpenCL driver, or PoCL to run on "
         "the CPU (on Debian and Ubuntu: apt install pocl-opencl-icd)"});
  }
  const std::string wanted = lowercase(selector);
  std::string listed;
  cl_device_id best = nullptr;
  for (cl_uint index = 0; index < devices.size(); ++index) {
    cl_device_id device = devices[index];
    const bool available = device_info<cl_bool>(device, CL_DEVICE_AVAILABLE) != 0;
    listed += join({"\n  ", index, ": ", device_label(device), available ? "" : ", unavailable"});
    if (!available || !selects(wanted, device, index)) continue;
    if (!best || speed_rank(device) > speed_rank(best)) best = device;
  }
  if (!best) fail({"Context: no device matches \"", selector, "\": the devices are", listed});
  return best;
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
