// The kernel of the matrix-unit skeletons: some crews load panels into a ring of stages in local
// memory, while the others multiply them.
#pragma once

#include <string_view>

namespace clfuse::detail {

/// LOADERS crews load, and CREWS crews share each tile. If there are two TURNS, two such sets take
/// tiles alternately, so that one stores while the other multiplies. Without loaders, as in
/// emulation, all crews do both jobs in step. A skeleton defines `serve`.
inline constexpr std::string_view ring_source =
    R"cl(
  enum { LOADING = LOADERS ? LOADERS * CREW : GROUP };
  // After the stages lie HOME_BYTES that are the skeleton's own, and then each warp's spare memory.
  enum { HOME = STAGES * STAGE_BYTES, HOME_END = HOME + HOME_BYTES };

  typedef struct {
    local uchar* stages;
    local ulong *emptied, *filled;  // signals: one for each stage, and one for each turn and stage
    local uint* spare;              // SPARE_BYTES of this warp's own
    uint crew, turn;                // of a work-item that multiplies
    uint stage;
    uint parities;  // for each stage, that of the flip to wait for
  } Ring;

  INLINE local uchar* stage_of(const Ring* ring) { return ring->stages + ring->stage * STAGE_BYTES; }

  INLINE void await_empty(const Ring* ring) {
    await_signal(ring->emptied + ring->stage, ring->parities >> ring->stage & 1);
  }

  INLINE local ulong* filled_signal(const Ring* ring, const uint turn) {
    return ring->filled + turn * STAGES + ring->stage;
  }

  INLINE void await_full(const Ring* ring) {
    await_signal(filled_signal(ring, ring->turn), ring->parities >> ring->stage & 1);
  }

  INLINE void hand_over(const Ring* ring, const uint turn) {
    local ulong* signal = filled_signal(ring, turn);
    if (COPIES) raise_after_copies(signal);
    if (STORES) raise_signal(signal);
  }

  // The whole warp must be done with the stage.
  INLINE void release(const Ring* ring, const uint stage) {
    if (lane_in_warp() == 0) raise_signal(ring->emptied + stage);
  }

  INLINE uint stage_before(const Ring* ring) { return (ring->stage == 0 ? STAGES : ring->stage) - 1; }

  INLINE void advance(Ring* ring) {
    ring->parities ^= 1 << ring->stage;
    ring->stage = ring->stage == STAGES - 1 ? 0 : ring->stage + 1;
  }

  INLINE void serve(OPERANDS, global RealN* sums_out, Ring ring, bool loads, bool multiplies);

#if PHASE == 0
  KERNEL run(BUFFERS SCRATCH const Arguments arguments) {
    // A copy, which the compiler knows that the signals cannot change.
    const Arguments own = with_zero_strides(arguments), *args = &own;
    local ulong memory[(1024 + HOME_END + TURNS * CREWS * 4 * SPARE_BYTES) / 8];
    local ulong signals[(1 + TURNS) * STAGES];
    const uint id = get_local_id(0), warp = same_in_warp(id / 32) - 4 * LOADERS;
    if (id < (1 + TURNS) * STAGES)
      open_signal(signals + id, id < STAGES ? 4 * CREWS : BOXED ? 2 : (COPIES + STORES) * LOADING);
    barrier(CLK_LOCAL_MEM_FENCE);

    local uchar* stages = (local uchar*)memory + (-(uint)(size_t)memory & 1023);
    Ring ring = {stages,           signals,
                 signals + STAGES, (local uint*)(stages + HOME_END + warp * SPARE_BYTES),
                 warp / 4 % CREWS, warp / 4 / CREWS};
#if LOADERS
    if ((int)warp < 0) {
      keep_registers(LOADER_REGISTERS);
      ring.parities = ~0;  // Stages start empty.
      if (!BOXED || warp + 4 * LOADERS < 2) serve(PASS_OPERANDS, partials, ring, true, false);
      // Copies must not outlive the work-items that began them.
      asm volatile("cp.async.wait_all;" : : : "memory");
    } else {
      take_registers(CREW_REGISTERS);
      serve(PASS_OPERANDS, partials, ring, false, true);
    }
#else
    serve(PASS_OPERANDS, partials, ring, true, true);
#endif
  }
#endif
    )cl";

}  // namespace clfuse::detail
