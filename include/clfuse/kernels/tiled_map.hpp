// The skeleton for elementwise work with transposed inputs, and its schedule.
#pragma once

#include "clfuse/kernels/schedule.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

// A group takes a tile of the last two axes: x, along which the outputs run, and y, along which
// the inputs of STAGED do. It reads those along y into local memory, and takes them out along x.
inline constexpr std::string_view tiled_map_head = R"cl(
#define IS_STAGED(name) ((STAGED >> slot_##name & 1) != 0)
#define INDEX(name) INDEX_DIRECT(Index, name)
#define LOAD(T, name) (IS_STAGED(name) ? work->name : LOAD_DIRECT(T, name))
  typedef struct {
    INPUTS(FIELD)
    OUTPUTS(FIELD)
  } Work;
)cl";

inline constexpr std::string_view tiled_map_body =
    R"cl(
  enum {
    X = RANK - 1 - Y_LAST,
    Y = RANK - 2 + Y_LAST,
    ITEMS = TILE_X * TILE_Y / (WIDTH * GROUP)
  };
  // Where rows of the output start unaligned, each row of a tile moves back by less than HALO, to a
  // multiple of it in ALIGNED_SLOT: a GPU must read a sector of memory to write a part of it.
  enum { STAGED_X = TILE_X + HALO, STAGED_VECTORS = STAGED_X * TILE_Y / WIDTH };

  // Each run along y is rotated, so that the work-items that read along x meet different banks.
  INLINE int cell(const int x, const int y) {
    return x * TILE_Y + ((y + (x & -WIDTH)) & (TILE_Y - 1));
  }

  // The work-item's k-th vector along an axis. `here` is where in the staged tile it starts.
  INLINE Position locate(const Arguments* args, Position p, const int k, const int axis, int2* here) {
    const int per_run = (axis == X ? TILE_X : TILE_Y) / WIDTH;
    const uint vector = k * GROUP + get_local_id(0);
    const int2 along_across = (int2)(vector % per_run * WIDTH, vector / per_run);
    const Index left = p.at[X] * TILE_X - HALO;
    *here = axis == X ? along_across : along_across.yx;
    p.axis = axis;
    p.at[X] = left;
    p.at[Y] = p.at[Y] * TILE_Y + here->y;
#if HALO
    if (axis == X) here->x += HALO - (offset_of(&args->layout[ALIGNED_SLOT], &p) & (HALO - 1));
#endif
    p.at[X] += here->x;
    const bool exists = p.at[X] < args->axis[X].extent && p.at[Y] < args->axis[Y].extent &&
                        (axis == X || (p.at[X] >= 0 && here->x < STAGED_X));
    clip(&p, p.at[axis], args->axis[axis].extent, exists, RAGGED);
    return p;
  }

#define DECLARE_TILE(T, name) local T##N tile_##name[IS_STAGED(name) ? STAGED_VECTORS : 1];
#define STAGE(T, name) \
    if (IS_STAGED(name) && here.x < STAGED_X) \
      tile_##name[cell(here.x, here.y) / WIDTH] = LOAD_DIRECT(T, name);
#define UNSTAGE(T, name) \
    if (IS_STAGED(name)) \
      FOR_LANES LANE(T, work->name) = ((local T*)tile_##name)[cell(here.x + lane, here.y)];

  KERNEL run(BUFFERS const Arguments arguments) {
    const Arguments* args = &arguments;
    INPUTS(DECLARE_TILE)
    Position tile;
    unravel(args->axis, 0, RANK - 1, (Index)get_group_id(0), tile.at);

    int2 here;
    FOR_ITEMS (k, (STAGED_VECTORS + GROUP - 1) / GROUP) {
      const Position at = locate(args, tile, k, Y, &here);
      INPUTS(STAGE)
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // All loads of a batch come before its stores, so that they overlap.
    for (int first = 0; first < ITEMS; first += UNROLL) {
      Work works[UNROLL];
      UNROLLED for (int k = 0; k < UNROLL; ++k) {
        const Position at = locate(args, tile, first + k, X, &here);
        Work* work = &works[k];
        INPUTS(UNSTAGE)
        evaluate(PASS_OPERANDS, at, work);
      }
      UNROLLED for (int k = 0; k < UNROLL; ++k) {
        const Position at = locate(args, tile, first + k, X, &here);
        const Work* work = &works[k];
        OUTPUTS(STORE)
      }
    }
  }
    )cl";

inline constexpr Skeleton tiled_map_skeleton{"tiled map", {}, tiled_map_head, tiled_map_body};

struct TileKnobs {
  int width, x, y, group;
};

/// Whether a slot runs along `axis` while the outputs, which run along the last, cross it.
inline bool is_transposed(const Problem& problem, int slot, int axis) {
  constexpr int most_slots = 63;  // One bit each in STAGED.
  const Slot& about = problem.slots[slot];
  const std::int64_t along = magnitude(problem.axes[axis].strides[slot]);
  return slot < most_slots && about.kind == ArgumentKind::input && !about.masked && along != 0 &&
         along <= 2 && along < magnitude(problem.axes.back().strides[slot]);
}

/// The axis along which the first transposed input runs, if tiles would be mostly full.
inline int transposed_axis(const Problem& problem) {
  constexpr int least_extent = 8;
  if (problem.axes.back().extent < least_extent) return none;
  for (int slot = 0; slot < problem.slots.size(); ++slot) {
    for (int axis = 0; axis + 1 < problem.axes.size(); ++axis) {
      if (problem.axes[axis].extent >= least_extent && is_transposed(problem, slot, axis))
        return axis;
    }
  }
  return none;
}

inline List<Launch> configure_tiled_map(const Problem& problem, TileKnobs knobs,
                                        const DeviceTraits& device) {
  const auto [width, tile_x, tile_y, group] = knobs;
  const int items = tile_x * tile_y / (width * group);
  const bool on_gpu = device.schedules == Schedules::gpu;
  if (width > 16 || width > std::min(tile_x, tile_y) || items < 1 || (on_gpu && items > 32) ||
      group > device.max_group_size) {
    return {};
  }
  Launch launch{
      .skeleton = &tiled_map_skeleton, .variant = {}, .axes = problem.axes, .group_size = group};
  const int x = launch.axes.size() - 1;
  const int crossing = transposed_axis(problem);
  for (int at = crossing; at < x - 1; ++at) std::swap(launch.axes[at], launch.axes[at + 1]);

  const int output = problem.first_output();
  const int sector = std::max(width, 32 / problem.slots[output].bytes);
  const bool shifts = on_gpu && tile_x >= 2 * sector && launch.axes[x].extent > tile_x &&
                      Vectors{sector, x}.may_shift_to(problem, launch.axes, output, none);
  const int halo = shifts ? sector : 0;

  List<Lanes> lanes(problem.slots.size());
  std::int64_t staged = 0;
  std::int64_t local_bytes = 0;
  for (int slot = 0; slot < lanes.size(); ++slot) {
    const bool stages = is_transposed(problem, slot, crossing);
    lanes[slot] = (stages ? Vectors{width, x - 1} : Vectors{width, x, shifts ? output : none})
                      .lanes(problem, launch.axes, slot);
    if (stages) staged |= std::int64_t{1} << slot;
    local_bytes += (stages ? (tile_x + halo) * tile_y : width) * problem.slots[slot].bytes;
  }
  if (local_bytes > device.local_memory_bytes) return {};

  launch.axes[x].steps = divide_up(launch.axes[x].extent + halo, tile_x);
  launch.axes[x - 1].steps = divide_up(launch.axes[x - 1].extent, tile_y);
  for (const Axis& axis : launch.axes) launch.groups[0] *= axis.steps;
  // Neighbouring tiles share cache lines, and meet in the cache only along the shorter axis.
  const bool y_last = on_gpu && 2 * launch.axes[x - 1].steps < launch.axes[x].steps;
  if (y_last) std::swap(launch.axes[x - 1], launch.axes[x]);
  define_common(launch, problem, device, width, lanes);
  launch.define("Y_LAST", y_last);
  launch.variant += join({"#define STAGED ", staged, "L\n"});
  launch.define("HALO", halo);
  launch.define("ALIGNED_SLOT", output);
  launch.define("TILE_X", tile_x);
  launch.define("TILE_Y", tile_y);
  launch.define("UNROLL", on_gpu ? std::min(items, std::max(4, 16 / width)) : 1);
  launch.define("RAGGED",
                shifts || (launch.axes[x].extent | launch.axes[x - 1].extent) % width != 0);
  return {launch};
}

inline TileKnobs guess_tiled_map(const Problem& problem, const DeviceTraits& device) {
  const int last = problem.axes.size() - 1;
  const std::int64_t x = problem.axes[last].extent;
  const std::int64_t y = problem.axes[transposed_axis(problem)].extent;
  const bool on_gpu = device.schedules == Schedules::gpu;
  const int side = problem.widest_bytes() == 1 ? 128 : 64;
  int width =
      std::min({full_width(problem, device), floor_power_of_two(std::min(x, y)), on_gpu ? 8 : 16});
  // A GPU splits an unaligned store into elements, which are then better spread over work-items.
  while (on_gpu && x <= side &&
         !Vectors{width, last}.is_aligned(problem, problem.axes, problem.first_output())) {
    width /= 2;
  }
  TileKnobs knobs{width, std::min(side, ceil_power_of_two(x)), std::min(side, ceil_power_of_two(y)),
                  1};
  // Where one side is short, the other makes up for it.
  knobs.x = std::min(side * side / knobs.y, ceil_power_of_two(x));
  knobs.y = std::min(side * side / knobs.x, ceil_power_of_two(y));
  for (;; (knobs.x > knobs.y ? knobs.x : knobs.y) /= 2) {
    knobs.width = std::min({knobs.width, knobs.x, knobs.y});
    if (on_gpu) {
      knobs.group = floor_power_of_two(
          std::min({256, device.max_group_size, knobs.x * knobs.y / knobs.width}));
    }
    if (!configure_tiled_map(problem, knobs, device).empty()) return knobs;
  }
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
