// The skeleton for writes through indices, and its schedule.
#pragma once

#include "clfuse/kernels/schedule.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

inline constexpr std::string_view scatter_head = R"cl(
#define LOAD LOAD_DIRECT
#define INDEX(name) INDEX_DIRECT(Index, name)
  typedef struct {
    Index cell;
    Term term;
    OUTPUTS(FIELD)
  } Work;
)cl";

// Each phase is a launch over the source, and uses only atomics whose order cannot matter. The last
// element for each cell of the target becomes its owner, and alone writes it. To add, the others
// first put their terms into the owner's tally, as integers: floats in fixed point, scaled to the
// largest of them.
inline constexpr std::string_view scatter_body = R"cl(
  enum { CLEAR, CLAIM, SCALE, ADD, COMMIT };
  enum { ELEMENTS, BLOCKS, CELLS, PHASE };

  // The largest term's top bit goes HEADROOM bits below the sign: room for 2^32 terms.
  enum { LIMBS = sizeof(Term) == 8 ? 4 : 3, HEADROOM = 32, POINT = 32 * LIMBS - 1 - HEADROOM };
  enum { HAS_NAN = 1, HAS_INFINITY = 2, HAS_MINUS_INFINITY = 4 };
  typedef struct {
    int exponent;
    uint specials;
    uint limb[4];
  } Tally;

  INLINE void negate(uint* limbs) {
    uint carry = 1;
    UNROLLED for (int k = 0; k < LIMBS; ++k) {
      limbs[k] = ~limbs[k] + carry;
      carry &= limbs[k] == 0;
    }
  }

  INLINE void add_limbs(global Tally* tally, const uint* limbs) {
    ulong carry = 0;
    UNROLLED for (int k = 0; k < LIMBS; ++k) {
      carry += limbs[k];
      if ((uint)carry != 0) carry += atomic_add(&tally->limb[k], (uint)carry);
      carry >>= 32;
    }
  }

#if FLOATING
  INLINE void note_scale(global Tally* tally, const Term term) {
    if (isfinite(term)) {
      if (term != 0) atomic_max(&tally->exponent, ilogb(term) + 1);
    } else {
      atomic_or(&tally->specials, isnan(term) ? HAS_NAN
                                  : term > 0  ? HAS_INFINITY
                                              : HAS_MINUS_INFINITY);
    }
  }

  INLINE void add_term(global Tally* tally, const Term term) {
    if (term == 0 || !isfinite(term)) return;
    uint limbs[4];
    Term rest = ldexp(fabs(term), POINT - tally->exponent - 32 * (LIMBS - 1));
    UNROLLED for (int k = LIMBS - 1; k >= 0; --k) {
      limbs[k] = rest;
      rest = (rest - limbs[k]) * 0x1p32f;
    }
    if (term < 0) negate(limbs);
    add_limbs(tally, limbs);
  }

  INLINE Term plus_tally(const Term old, Tally tally) {
    if (tally.specials != 0)
      return old + (tally.specials == HAS_INFINITY         ? INFINITY
                    : tally.specials == HAS_MINUS_INFINITY ? -INFINITY
                                                           : NAN);
    const bool negative = (int)tally.limb[LIMBS - 1] < 0;
    if (negative) negate(tally.limb);
    Term sum = 0;
    UNROLLED for (int k = 0; k < LIMBS; ++k) sum = sum * 0x1p-32f + tally.limb[k];
    return old + ldexp(negative ? -sum : sum, tally.exponent - POINT + 32 * (LIMBS - 1));
  }
#else
  INLINE void note_scale(global Tally* tally, const Term term) {}

  INLINE void add_term(global Tally* tally, const Term term) {
    const uint limbs[4] = {(uint)term, sizeof(Term) == 8 ? (uint)((ulong)term >> 32) : 0, 0, 0};
    add_limbs(tally, limbs);
  }

  INLINE Term plus_tally(const Term old, const Tally tally) {
    return old + upsample(tally.limb[1], tally.limb[0]);
  }
#endif

#define WRITE(T, name) \
    name[work.cell] = \
        ADDS ? to_element(plus_tally(from_element(name[work.cell]), tallies[element])) \
             : work.name;

  INLINE void run_phase(OPERANDS, global uint* owners, const int phase) {
    global Tally* tallies = (global Tally*)(owners + args->size[CELLS]);
    const Index blocks = SIMT ? 1 : args->size[BLOCKS];
    const Index first = (Index)get_group_id(0) * blocks * GROUP + (Index)get_local_id(0);
    for (Index element = first; element < min(first + blocks * GROUP, args->size[ELEMENTS]);
         element += GROUP) {
      Position at;
      unravel(args->axis, 0, RANK - 1, element, at.at);
      aim(&at, args->axis, args->layout, -1, true, false);
      Work work;
      evaluate(PASS_OPERANDS, at, &work);
      if (work.cell < 0) continue;
      global uint* owner = owners + work.cell;
      if (phase == CLEAR) atomic_xchg(owner, 0);
      if (phase == CLEAR && ADDS) tallies[element] = (Tally){-2048, 0, {0, 0, 0, 0}};
      if (phase == CLAIM) atomic_max(owner, (uint)element);
      if (phase == SCALE) note_scale(&tallies[*owner], work.term);
      if (phase == ADD) add_term(&tallies[*owner], work.term);
      if (phase == COMMIT && *owner == (uint)element) {
        OUTPUTS(WRITE)
      }
    }
  }

  // One program serves every phase, and each has its own copy of the loop without what it ignores.
  KERNEL run(BUFFERS global uint* owners, const Arguments arguments) {
    const Arguments* args = &arguments;
#define RUN_IF(phase) \
    if (args->size[PHASE] == phase) run_phase(PASS_OPERANDS, owners, phase)
    RUN_IF(CLEAR);
    RUN_IF(CLAIM);
    if (ADDS) RUN_IF(SCALE);
    if (ADDS) RUN_IF(ADD);
    RUN_IF(COMMIT);
  }
)cl";

inline constexpr Skeleton scatter_skeleton{"scatter", {"", "", ""}, scatter_head, scatter_body};

/// The one knob is the group's size. The axes keep their order, which decides who is last.
[[gnu::cold]] inline Knobs guess_scatter(Problem& problem, const DeviceTraits& device) {
  if (problem.elements(false) >> 32 != 0) {
    fail({"scatter: the source must have fewer than 2^32 elements: it has ",
          problem.elements(false)});
  }
  return {device.schedules == Schedules::gpu
              ? floor_power_of_two(std::min(256, device.max_group_size))
              : 1};
}

[[gnu::cold]] inline List<Launch> configure_scatter(const Problem& problem, const Knobs& knobs,
                                                    const DeviceTraits& device) {
  constexpr int tally_bytes = 24, scale = 2, add = 3, commit = 4;
  if (knobs[0] > device.max_group_size) return {};
  Launch launch{
      .skeleton = &scatter_skeleton, .variant = {}, .axes = problem.axes, .group_size = knobs[0]};
  const std::int64_t elements = problem.elements(false);
  const std::int64_t cells = problem.slots[problem.first_output()].elements;
  const std::int64_t blocks = divide_up(elements, launch.group_size);
  launch.sizes[0] = elements;
  launch.sizes[1] = blocks_per_group(blocks, launch.group_size, 1, device);
  launch.sizes[2] = cells;
  launch.groups[0] = divide_up(blocks, launch.sizes[1]);
  launch.scratch_bytes = 4 * (cells + 1) + (problem.adds ? tally_bytes * elements : 0);
  define_common(launch, problem, device, 1, scalar_lanes(problem));

  List<Launch> launches;
  for (int phase = 0; phase <= commit; ++phase) {
    if (problem.adds || (phase != scale && phase != add))
      launches[launches.add(launch)].sizes[3] = phase;
  }
  return launches;
}

// No expression is a scatter, so kernel_source never asks for one.
inline constexpr Family scatter_family{guess_scatter, configure_scatter, &scatter_skeleton, ""};

}  // namespace clfuse::detail
CLFUSE_END_COLD
