// What the schedules have in common: their interface, and the choice of each operand's accesses.
#pragma once

#include <cstdint>
#include <string>

#include "clfuse/kernels/problem.hpp"
#include "clfuse/kernels/skeleton.hpp"
#include "clfuse/runtime/device.hpp"
#include "clfuse/runtime/queue.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// As in positions_source.
enum class Lanes { strided, aligned, unaligned, broadcast, reversed, streamed, empty };

/// One launch of a skeleton.
struct Launch {
  const Skeleton* skeleton = nullptr;
  std::string variant;  ///< Its #defines.
  List<Axis> axes;
  std::int64_t sizes[8] = {};
  int group_size = 1;
  std::int64_t groups[2] = {1, 1};
  std::int64_t scratch_bytes = 0;  ///< Of a buffer that the launches of one step share.
  bool wants_one_pass = false;  ///< Rows are so long that fewer passes are worth more arithmetic.
  int image_slot = none;        ///< The input that is also bound as an image.
  bool is_main = true;          ///< A profile counts the step's bytes and operations here.

  [[gnu::noinline]] void define(const char* name, std::int64_t value) {
    variant += join({"#define ", name, " ", value, "\n"});
  }

  Grid grid() const {
    const auto size = [](std::int64_t count) { return static_cast<std::size_t>(count); };
    return {{size(groups[0] * group_size), size(groups[1]), 1}, {size(group_size), 1, 1}};
  }
};

/// The numbers that pick one schedule of a family. Each is a power of two, so that the tuner can
/// search by halving and doubling them.
using Knobs = List<int>;

/// The schedules for one kind of step.
struct Family {
  /// Arranges the problem's axes, and returns the default.
  Knobs (*guess)(Problem&, const DeviceTraits&);
  /// Returns nothing if the knobs do not suit the problem or the device.
  List<Launch> (*configure)(const Problem&, const Knobs&, const DeviceTraits&);
  /// For `kernel_source`: a skeleton, and its own #defines in a variant that suits any strides.
  const Skeleton* general_skeleton;
  std::string_view general_variant;
};

/// What define_common gives in that variant.
inline constexpr std::string_view general_common = R"cl(
#define WIDTH 4
#define GROUP 64
#define RANK 2
#define WIDE 0
#define WRAP 0
#define ON_CPU 0
#define OWN_MATH 0
#define SIMT 0
#define PTX 0
#define ACCESS STRIDED
#define ALIGNED_SLOT (-1)
)cl";

constexpr int floor_power_of_two(std::int64_t x) {
  return x >= 1 << 30 ? 1 << 30
                      : static_cast<int>(std::bit_floor(static_cast<unsigned>(x < 1 ? 1 : x)));
}
constexpr int ceil_power_of_two(std::int64_t x) { return floor_power_of_two(2 * x - 1); }

/// The widest useful vector: 16 bytes on a GPU, a cache line on a CPU.
inline int full_width(const Problem& problem, const DeviceTraits& device) {
  const int width = (device.schedules == Schedules::gpu ? 16 : 64) / problem.widest_bytes();
  return width > 16 ? 16 : width;
}

/// How many consecutive blocks of work a group takes. A GPU wants as many groups as it can get. On
/// a CPU, several for each core even out their speeds, but none is so small as not to pay its way.
inline std::int64_t blocks_per_group(std::int64_t blocks, std::int64_t block_elements,
                                     std::int64_t splits, const DeviceTraits& device) {
  if (device.schedules == Schedules::gpu) return 1;
  const std::int64_t even = divide_up(blocks * splits, 16 * device.compute_units);
  return std::min(blocks,
                  std::max(even, divide_up(16384, std::max<std::int64_t>(block_elements, 1))));
}

/// How the vectors of a launch lie along one axis.
struct Vectors {
  int width = 1;
  int axis = 0;
  int shifted_to = none;  ///< The slot in which each row's vectors are moved into alignment.

  bool is_aligned(const Problem& problem, const List<Axis>& axes, int slot) const {
    const bool shifted = shifted_to != none;
    std::int64_t bits = problem.slots[slot].gather_bits;
    bits |= problem.slots[slot].offset - (shifted ? problem.slots[shifted_to].offset : 0);
    for (int at = 0; at < axes.size(); ++at) {
      if (at != axis) bits |= axes[at].strides[slot] - (shifted ? axes[at].strides[shifted_to] : 0);
    }
    return bits % width == 0;
  }

  Lanes lanes(const Problem& problem, const List<Axis>& axes, int slot) const {
    const std::int64_t stride = axes[axis].strides[slot];
    if (problem.slots[slot].empty) return Lanes::empty;
    if (stride == 0) return Lanes::broadcast;
    if (stride == 1) return is_aligned(problem, axes, slot) ? Lanes::aligned : Lanes::unaligned;
    return stride == -1 ? Lanes::reversed : Lanes::strided;
  }

  /// Whether the vectors of each row can move back into alignment in `slot`, and the rows are long
  /// enough to be worth a partial vector at each end. Across a reduction's rows, a lane must stay
  /// with its row. Rows along axis `tied` share loads, and so must all move alike.
  bool may_shift_to(const Problem& problem, const List<Axis>& axes, int slot, int tied) const {
    return !problem.across && problem.slots[slot].gather_bits == 0 &&
           (tied == none || axes[tied].strides[slot] % width == 0) &&
           axes[axis].extent >= 2 * width && lanes(problem, axes, slot) == Lanes::unaligned;
  }
};

/// Lays vectors along the launch's last axis, shifted to slot `guide` if they may be. Returns how
/// they lie, and defines ALIGNED_SLOT.
inline Vectors lay_vectors(Launch& launch, const Problem& problem, int width, int guide,
                           int tied = none) {
  Vectors vectors{width, launch.axes.size() - 1};
  Axis& last = launch.axes.back();
  if (vectors.may_shift_to(problem, launch.axes, guide, tied)) vectors.shifted_to = guide;
  last.steps = divide_up(last.extent + (vectors.shifted_to != none ? width - 1 : 0), width);
  launch.define("ALIGNED_SLOT", vectors.shifted_to);
  return vectors;
}

/// These two are for a skeleton that takes one element at a time.
inline int scalar_group(const DeviceTraits& device) {
  return device.schedules == Schedules::gpu
             ? floor_power_of_two(std::min(256, device.max_group_size))
             : 1;
}
inline List<Lanes> scalar_lanes(const Problem& problem) {
  List<Lanes> lanes;
  for (const Slot& slot : problem.slots) lanes.add(slot.empty ? Lanes::empty : Lanes::strided);
  return lanes;
}

/// Defines what the text shared by all skeletons needs. `lanes` has an entry for each slot.
inline void define_common(Launch& launch, const Problem& problem, const DeviceTraits& device,
                          int width, const List<Lanes>& lanes, bool wrap = false) {
  launch.define("WIDTH", width);
  launch.define("GROUP", launch.group_size);
  launch.define("RANK", launch.axes.size());
  launch.define("WIDE", problem.wide);
  launch.define("WRAP", wrap);
  launch.define("ON_CPU", device.is_cpu);
  launch.define("OWN_MATH", device.is_cpu);
  launch.define("SIMT", device.schedules == Schedules::gpu);
  launch.define("PTX", device.ptx_target);
  launch.variant += "#define ACCESS";
  constexpr const char* names[] = {"STRIDED",  "ALIGNED",  "UNALIGNED", "BROADCAST",
                                   "REVERSED", "STREAMED", "EMPTY"};
  for (int slot = 0; slot < lanes.size(); ++slot) {
    const Slot& about = problem.slots[slot];
    const bool streams = device.schedules == Schedules::cpu && lanes[slot] == Lanes::aligned &&
                         about.kind == ArgumentKind::output && !about.in_place &&
                         width * about.bytes >= 16 &&
                         problem.footprint(slot) > device.cache_bytes / 2;
    launch.variant += join(
        {slot > 0 ? ", " : " ", names[static_cast<int>(streams ? Lanes::streamed : lanes[slot])],
         about.unpadded || (about.rewritten && launch.axes.size() > 1) ? " + EXACT" : ""});
  }
  launch.variant += "\n";
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
