// What the schedules for matrix units share: formats, crews, registers and local memory.
#pragma once

#include <algorithm>

#include "clfuse/kernels/factors.hpp"
#include "clfuse/kernels/text/emulated_units.hpp"
#include "clfuse/kernels/text/factors.hpp"
#include "clfuse/kernels/text/nvidia_units.hpp"
#include "clfuse/kernels/text/panels.hpp"
#include "clfuse/kernels/text/ring.hpp"
#include "clfuse/kernels/text/staging.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// One skeleton for each kind of unit. `own` and `body` follow all that the units define.
struct UnitSkeletons {
  Skeleton by_kind[3];

  constexpr UnitSkeletons(const std::string_view (&names)[3], std::string_view own,
                          std::string_view body)
      : by_kind{
            {names[0],
             {factors_source, panels_source, emulated_source, "", ring_source, staging_source, own},
             factors_head,
             body},
            {names[1],
             {factors_source, panels_source, nvidia_source, mma_source, ring_source, staging_source,
              own},
             factors_head,
             body},
            {names[2],
             {factors_source, panels_source, nvidia_source, wgmma_source, ring_source,
              staging_source, own},
             factors_head,
             body}} {}

  const Skeleton* operator[](MatrixUnits kind) const {
    return &by_kind[static_cast<int>(kind) - 1];
  }
};

/// How the units take a product's factors. They cannot if `parts` is 0.
struct UnitFormat {
  int parts = 0;              ///< That each element is split into.
  int bytes = 0;              ///< Of each.
  const char* names[2] = {};  ///< As in PTX, for the factors of passes 0 and 1.

  UnitFormat() = default;

  [[gnu::cold]] UnitFormat(const Problem& problem, const DeviceTraits& device) {
    if (device.matrix_units == MatrixUnits::none || problem.is_distance) return;
    const Type a = problem.factors[0].type, b = problem.factors[1].type;
    if (problem.type == Type::int32 && is_byte(a) && is_byte(b)) {
      set(1, 1, a == Type::int8 ? "s8" : "u8");
      names[1] = b == Type::int8 ? "s8" : "u8";
    } else if (computed_as(problem.type) != Type::float32) {
      return;
    } else if (problem.type != Type::float32 && a == problem.type && b == a) {
      set(1, 2, a == Type::float16 ? "f16" : "bf16");
    } else if (device.tf32) {
      set(1, 4, "tf32");
    } else {
      set(3, 2, "bf16");
    }
  }

  /// A vector is 16 bytes before it is split.
  int width() const { return parts > 1 ? 4 : 16 / bytes; }

  void define(Launch& launch, int a_pass) const {
    launch.variant +=
        join({"#define FORMAT_A ", names[a_pass], "\n#define FORMAT_B ", names[1 - a_pass], "\n"});
    launch.define("BYTES", bytes);
    launch.define("PARTS", parts);
  }

 private:
  void set(int part_count, int part_bytes, const char* name) {
    parts = part_count;
    bytes = part_bytes;
    names[0] = names[1] = name;
  }
};

/// NVIDIA's driver reports 48 KiB, but runs a kernel that declares all that the hardware has.
inline std::int64_t unit_local_bytes(const DeviceTraits& device) {
  if (device.matrix_units == MatrixUnits::emulated) return device.local_memory_bytes;
  const int target = device.ptx_target;
  return (target == 90 || target == 100 ? 227 : target == 80 || target == 87 ? 163 : 99) << 10;
}

/// The crews of a group, as in ring_source.
struct Crews {
  int sharing, turns, loaders;

  /// Emulated crews all work in step.
  Crews on(const DeviceTraits& device) const {
    return device.matrix_units == MatrixUnits::emulated ? Crews{sharing, 1, 0} : *this;
  }
  int multiplying() const { return sharing * turns; }
  int count() const { return multiplying() + loaders; }
};

/// How the factors get into local memory, with a bit for the pass of each.
struct Staging {
  int all = 0, copied = 0, crosswise = 0;
  bool can_box = false, is_boxed = false;  ///< Whether Hopper's copy engine takes them all.

  Staging(const Problem& problem, const UnitFormat& format, const List<Lanes>& lanes,
          std::initializer_list<int> passes) {
    for (const int pass : passes) {
      const auto [type, is_verbatim] = problem.factors[pass];
      bool can_copy = format.parts == 1 && is_verbatim && is_floating(type) == (format.bytes > 1);
      for (int slot = 0; slot < lanes.size(); ++slot) {
        const Slot& about = problem.slots[slot];
        if (about.pass != pass) continue;
        can_copy &= about.kind == ArgumentKind::index
                        ? lanes[slot] == Lanes::broadcast
                        : lanes[slot] == Lanes::aligned && about.bytes == format.bytes;
      }
      all |= 1 << pass;
      if (can_copy) copied |= 1 << pass;
      if (lanes[Factors::main_slot(problem, pass)] == Lanes::strided) crosswise |= 1 << pass;
    }
  }
};

/// What a skeleton needs of ring_source and staging_source.
struct RingNeeds {
  int registers;  ///< Of a work-item that multiplies.
  int stage_bytes, home_bytes;
  TileSize tile;
  int widest;  ///< The most columns of one instruction.
};

/// Defines all that those need. Returns false if the device cannot run it.
[[gnu::cold]] inline bool define_ring(Launch& launch, const UnitFormat& format, int a_pass,
                                      Crews crews, RingNeeds needs, const Staging& staging,
                                      const DeviceTraits& device) {
  const int piece = std::min(needs.tile.n & -needs.tile.n, format.width() == 4 ? 32 : 64);
  const int crew_size = 128, spare_bytes = 16 * 4 * piece;
  const bool is_emulated = device.matrix_units == MatrixUnits::emulated;
  const bool has_wgmma = device.matrix_units == MatrixUnits::wgmma;
  // Less what alignment and signals take.
  const std::int64_t room =
      unit_local_bytes(device) - 1280 - needs.home_bytes - 4 * crews.multiplying() * spare_bytes;
  const std::int64_t stages = std::min<std::int64_t>(room / needs.stage_bytes, is_emulated ? 2 : 8);
  if (stages < 2 || crews.count() > 5 || crews.turns > 2 ||
      crews.count() * crew_size > device.max_group_size)
    return false;

  // A compute unit has 512 registers for each place in a crew. One instruction must fit an even
  // share.
  const int even = std::min(512 / crews.count() / 8 * 8, 248);
  const int taken =
      has_wgmma && needs.registers > even ? static_cast<int>(round_up(needs.registers, 8)) : 0;
  const int kept =
      taken == 0 ? 0 : (even * crews.count() - taken * crews.multiplying()) / crews.loaders / 8 * 8;
  if (!is_emulated && (needs.widest / 2 + 32 > even ||
                       (taken == 0 ? needs.registers > even + 16 : kept < 32 || taken > 248)))
    return false;

  format.define(launch, a_pass);
  launch.define("CREWS", crews.sharing);
  launch.define("TURNS", crews.turns);
  launch.define("LOADERS", crews.loaders);
  launch.define("CREW_REGISTERS", taken);
  launch.define("LOADER_REGISTERS", kept);
  launch.define("STAGES", stages);
  launch.define("STAGE_BYTES", needs.stage_bytes);
  launch.define("HOME_BYTES", needs.home_bytes);
  launch.define("SPARE_BYTES", spare_bytes);
  launch.define("PIECE", piece);
  launch.define("COPIED", staging.copied);
  launch.define("CROSSWISE", staging.crosswise);
  launch.define("COPIES", staging.copied != 0);
  launch.define("STORES", staging.copied != staging.all);
  launch.define("BOXED", staging.is_boxed);
  launch.define("HIDES_PTX", has_wgmma);
  return true;
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
