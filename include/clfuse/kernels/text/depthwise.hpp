// The skeleton for products in which each channel has a small filter of its own.
#pragma once

#include "clfuse/kernels/text/factors.hpp"

namespace clfuse::detail {

/// In the terms of factors_source, n counts the channels and k the TAPS_Y by TAPS_X taps. m counts
/// patches of OWN_Y by OWN_X pixels, along its last two axes. A work-item has a vector of channels,
/// and takes each input of a patch once: along an axis, pixel p reads input p * STEP + tap * GAP.
/// A skeleton defines `input_of`.
inline constexpr std::string_view depthwise_source = R"cl(
  enum {
    IMAGE = A_PASS,
    FILTER = 1 ^ A_PASS,
    ACROSS = TILE_N / WIDTH,
    DOWN = GROUP / ACROSS
  };
  enum { Y = LAST_M - 1, X = LAST_M, TAP_Y = FIRST_K, TAP_X = FIRST_K + 1 };
  enum {
    INPUTS_Y = (OWN_Y - 1) * STEP_Y + (TAPS_Y - 1) * GAP_Y + 1,
    INPUTS_X = (OWN_X - 1) * STEP_X + (TAPS_X - 1) * GAP_X + 1
  };

  // A CPU too keeps a short row of a patch in registers. Longer ones would take long to build.
#if !SIMT && OWN_X * STEP_X + TAPS_X * GAP_X <= 16
#define ALONG_ROW(k, count) UNROLLED for (int k = 0; k < (count); ++k)
#else
#define ALONG_ROW FOR_ITEMS
#endif

  // The first pixel that reads an input, or -1.
  INLINE int first_reader(const int input, const int step, const int gap, const int taps,
                          const int own) {
    int first = -1;
    UNROLLED for (int tap = 0; tap < 16; ++tap) {
      const int rest = input - tap * gap;
      if (tap < taps && rest >= 0 && rest % step == 0 && rest / step < own) first = rest / step;
    }
    return first;
  }

  INLINE Position pixel_of(const Arguments* args, Position patch, const int y, const int x) {
    patch.at[Y] += y;
    patch.at[X] += x;
    if ((patch.at[Y] >= args->axis[Y].extent) | (patch.at[X] >= args->axis[X].extent)) patch.live = 0;
    return patch;
  }

  // `staged` is where the patch's inputs start, if they are in local memory.
  INLINE RealN input_of(OPERANDS, Position patch, local const uint4* staged, int row, int column);

  // Adds one row of a patch's inputs to the sums of all the pixels that read it.
  INLINE void add_row(OPERANDS, const Position patch, local const uint4* staged, const int row,
                      local const RealN* filter, RealN* sums) {
    if (first_reader(row, STEP_Y, GAP_Y, TAPS_Y, OWN_Y) < 0) return;
    RealN inputs[INPUTS_X];
    ALONG_ROW(column, INPUTS_X) {
      if (first_reader(column, STEP_X, GAP_X, TAPS_X, OWN_X) >= 0)
        inputs[column] = input_of(PASS_OPERANDS, patch, staged, row, column);
    }
    UNROLLED for (int y = 0; y < OWN_Y; ++y) {
      const int rest = row - y * STEP_Y;
      if (rest < 0 || rest % GAP_Y != 0 || rest / GAP_Y >= TAPS_Y) continue;
      UNROLLED for (int i = 0; i < TAPS_X * OWN_X; ++i) {
        const int tap = i / OWN_X, x = i % OWN_X;
        sums[y * OWN_X + x] +=
            inputs[x * STEP_X + tap * GAP_X] * filter[(rest / GAP_Y * TAPS_X + tap) * ACROSS];
      }
    }
  }

  INLINE void store_row(OPERANDS, const Position patch, const int y, const RealN* sums) {
    Work works[OWN_X];
    ALONG_ROW(x, OWN_X) {
      works[x].recalls = 0;
      run_pass(PASS_OPERANDS, PASSES, pixel_of(args, patch, y, x), sums[x], &works[x]);
    }
    ALONG_ROW(x, OWN_X) {
      const Position at = pixel_of(args, patch, y, x);
      const Work* work = &works[x];
      OUTPUTS(STORE)
    }
  }

  INLINE void convolve(OPERANDS, const Position patch, local const uint4* staged,
                       local const RealN* filter) {
#if PTX && WIDTH > 4
    asm volatile("" : : : "memory");  // Keeps the filter from moving into registers.
#endif
    RealN sums[OWN_Y * OWN_X];
    UNROLLED for (int i = 0; i < OWN_Y * OWN_X; ++i) sums[i] = 0;
    FOR_ITEMS (row, INPUTS_Y) add_row(PASS_OPERANDS, patch, staged, row, filter, sums);
    FOR_ITEMS (y, OWN_Y) store_row(PASS_OPERANDS, patch, y, sums + y * OWN_X);
  }

  INLINE void load_filters(OPERANDS, const Tile tile, local RealN* filters) {
    for (uint i = get_local_id(0); i < TAPS_Y * TAPS_X * ACROSS; i += GROUP) {
      const Index n = tile.n + i % ACROSS * WIDTH;
      Position at = locate(args, tile.batch, 0, n, 0, LAST_N, n < args->size[N]);
      at.at[TAP_Y] = i / ACROSS / TAPS_X;
      at.at[TAP_X] = i / ACROSS % TAPS_X;
      filters[i] = factor_at(PASS_OPERANDS, FILTER, at);
    }
  }
)cl";

inline constexpr std::string_view depthwise_body = R"cl(
  INLINE RealN input_of(OPERANDS, const Position patch, local const uint4* staged, const int row,
                        const int column) {
    const int top = first_reader(row, STEP_Y, GAP_Y, TAPS_Y, OWN_Y);
    const int left = first_reader(column, STEP_X, GAP_X, TAPS_X, OWN_X);
    // Where windows overlap, an input is found by its tap alone, which spares much arithmetic.
    const int y = STEP_Y < TAPS_Y ? top % GAP_Y : top, x = STEP_X < TAPS_X ? left % GAP_X : left;
    Position at = pixel_of(args, patch, y, x);
    at.live = pixel_of(args, patch, top, left).live;
    at.at[TAP_Y] = (row - y * STEP_Y) / GAP_Y;
    at.at[TAP_X] = (column - x * STEP_X) / GAP_X;
    Work work = {.recalls = 0};
    return run_pass(PASS_OPERANDS, IMAGE, at, 0, &work);
  }

  KERNEL run(BUFFERS const Arguments arguments) {
    const Arguments own = with_zero_strides(arguments), *args = &own;
    local RealN filters[TAPS_Y * TAPS_X * ACROSS];
    const Tile tile = tile_numbered(args, get_group_id(0));
    load_filters(PASS_OPERANDS, tile, filters);
    barrier(CLK_LOCAL_MEM_FENCE);

#if SIMT
    const uint id = get_local_id(0), own_n = id % ACROSS;
    const Index n = tile.n + own_n * WIDTH, end = min(tile.m + TILE_M, args->size[M]);
    if (n >= args->size[N]) return;
    _Pragma("nounroll") for (Index m = tile.m + id / ACROSS; m < end; m += DOWN) {
#else
    // One work-item takes the channels of a patch in turn, as they lie in memory.
    const uint vectors = min((Index)TILE_N, args->size[N] - tile.n) / WIDTH;
    const Index end = min(tile.m + TILE_M, args->size[M]);
    _Pragma("nounroll") for (Index m = tile.m; m < end; ++m)
        _Pragma("nounroll") for (uint own_n = 0; own_n < vectors; ++own_n) {
      const Index n = tile.n + own_n * WIDTH;
#endif
      Position patch = locate(args, tile.batch, m, n, 0, LAST_N, true);
      patch.at[Y] *= OWN_Y;
      patch.at[X] *= OWN_X;
      convolve(PASS_OPERANDS, patch, 0, filters + own_n);
    }
  }
)cl";

inline constexpr Skeleton depthwise_skeleton{
    "depthwise", {factors_source, depthwise_source}, factors_head, depthwise_body};

}  // namespace clfuse::detail
