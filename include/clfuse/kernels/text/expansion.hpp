// The skeleton for a depthwise convolution whose image is itself a short product, kept on chip.
#pragma once

#include <string_view>

namespace clfuse::detail {

/// A group has 32 channels of TILE_Y by TILE_X pixels, and m counts those tiles. The matrix units
/// first compute all the inputs that it needs, 16 pixels to a warp. The inner sum runs along the
/// last axis of k, in CHUNKS of 32. Passes 0 and 1 give its factors, and pass 2 the image.
inline constexpr std::string_view expansion_body = R"cl(
  enum { PIXELS_PASS, WEIGHTS_PASS };
  enum { ROWS = (TILE_Y - 1) * STEP_Y + TAPS_Y, COLUMNS = (TILE_X - 1) * STEP_X + TAPS_X };
  enum { PIXELS = ROWS * COLUMNS, PER_ROUND = GROUP / 2 };
  enum { PATCHES_X = TILE_X / OWN_X, PATCHES = TILE_Y / OWN_Y * PATCHES_X };

#define widen_f16 from_half
#define widen_bf16 from_bfloat16
  INLINE RealN input_of(OPERANDS, const Position patch, local const uint4* staged, const int row,
                        const int column) {
    return JOIN(widen_, FORMAT_A)(as_ushort8(staged[(row * COLUMNS + column) * PITCH]));
  }

  // An input of the tile at `corner`. It exists if a window of the image covers it.
  INLINE Position locate_input(const Arguments* args, Position corner, const uint pixel,
                               bool* exists) {
    const uint row = pixel / COLUMNS, column = pixel % COLUMNS;
    *exists = (pixel < PIXELS) &
              ((Index)row < (args->axis[Y].extent - 1 - corner.at[Y]) * STEP_Y + TAPS_Y) &
              ((Index)column < (args->axis[X].extent - 1 - corner.at[X]) * STEP_X + TAPS_X);
    corner.at[Y] += row / STEP_Y;
    corner.at[X] += column / STEP_X;
    corner.at[TAP_Y] = row % STEP_Y;
    corner.at[TAP_X] = column % STEP_X;
    if (!*exists) corner.live = 0;
    return corner;
  }

  // The terms of a sum may come in any order that both factors agree on. So of each chunk a
  // work-item takes eight neighbours in memory, as its share of two slices.
  INLINE void load_shares(OPERANDS, const int pass, Position at, const bool exists, uint4* shares) {
    at.axis = LAST_K;
    at.ragged = false;
    at.live = exists ? ALL_LANES : 0;
    const Source source = load_factor(PASS_OPERANDS, pass, at).source;
    FOR_ITEMS (chunk, CHUNKS) {
      const int vector = 4 * chunk + lane_in_warp() % 4;
      shares[chunk] = 0;
      if (source.lanes & (chunk < CHUNKS - 1 || vector * WIDTH < args->axis[LAST_K].extent))
        shares[chunk] = ((global const uint4*)source.data)[vector];
    }
  }

  // The columns of four blocks are dealt out so that a work-item's sums are a vector of channels.
  INLINE void load_weights(OPERANDS, const Tile tile, Position at, uint4* weights) {
    const uint column = lane_in_warp() / 4;
    FOR_ITEMS (block, 4) {
      at.at[LAST_N] = tile.n + column / 2 * WIDTH + 2 * block + column % 2;
      load_shares(PASS_OPERANDS, WEIGHTS_PASS, at, at.at[LAST_N] < args->axis[LAST_N].extent,
                  weights + block * CHUNKS);
    }
  }

  // Of `pixel`, and of the one eight further on.
  INLINE void load_pixels(OPERANDS, const Position corner, const uint pixel, uint4* pixels) {
    FOR_ITEMS (i, 2) {
      bool exists;
      const Position at = locate_input(args, corner, pixel + 8 * i, &exists);
      load_shares(PASS_OPERANDS, PIXELS_PASS, at, exists, pixels + i * CHUNKS);
    }
  }

  INLINE void multiply_pixels(local uint* spare, const uint4* pixels, const uint4* weights,
                              RealN* sums) {
    FOR_ITEMS (block, 4) {
      Real four[4] = {0, 0, 0, 0};
      FOR_ITEMS (chunk, CHUNKS) {
        const uint4 upper = pixels[chunk], lower = pixels[CHUNKS + chunk];
        const uint4 b = weights[block * CHUNKS + chunk];
        multiply_words(spare, four, (uint4)(upper.x, lower.x, upper.y, lower.y), b.xy);
        multiply_words(spare, four, (uint4)(upper.z, lower.z, upper.w, lower.w), b.zw);
      }
      FOR_ITEMS (i, 4) LANE_AT(Real, sums[i / 2], 2 * block + i % 2) = four[i];
    }
  }

  INLINE void stage_input(OPERANDS, const Position corner, const uint pixel, const RealN sum,
                          local uint4* staged) {
    bool exists;
    Work work = {.recalls = 0};
    const RealN input =
        run_pass(PASS_OPERANDS, IMAGE, locate_input(args, corner, pixel, &exists), sum, &work);
    if (exists) staged[pixel * PITCH] = PAIRS_OF(input);
  }

  KERNEL run(BUFFERS const Arguments arguments) {
    const Arguments own = with_zero_strides(arguments), *args = &own;
    local RealN filters[TAPS_Y * TAPS_X * ACROSS];
    local uint4 image[PIXELS * PITCH];
    local uint spare[GROUP * SPARE_WORDS];
    const Tile tile = tile_numbered(args, get_group_id(0));
    const uint id = get_local_id(0), own_n = id % ACROSS;
    const Index n = tile.n + own_n * WIDTH;
    Position corner = locate(args, tile.batch, tile.m, n, 0, LAST_N, n < args->size[N]);
    corner.at[Y] *= TILE_Y;
    corner.at[X] *= TILE_X;

    uint4 weights[4 * CHUNKS], pixels[2 * CHUNKS];
    const uint own_pixel = id / 32 * 16 + lane_in_warp() / 4;
    load_weights(PASS_OPERANDS, tile, corner, weights);
    load_pixels(PASS_OPERANDS, corner, own_pixel, pixels);
    load_filters(PASS_OPERANDS, tile, filters);
    _Pragma("nounroll") for (uint first = 0; first < PIXELS; first += PER_ROUND) {
      RealN sums[2];
      multiply_pixels(spare + id / 32 * 32 * SPARE_WORDS, pixels, weights, sums);
      if (PIXELS > PER_ROUND)
        load_pixels(PASS_OPERANDS, corner, first + PER_ROUND + own_pixel, pixels);
      FOR_ITEMS (i, 2)
        stage_input(PASS_OPERANDS, corner, first + own_pixel + 8 * i, sums[i], image + own_n);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    _Pragma("nounroll") for (uint number = id / ACROSS; number < PATCHES; number += DOWN) {
      const uint y = number / PATCHES_X * OWN_Y, x = number % PATCHES_X * OWN_X;
      Position patch = corner;
      patch.at[Y] += y;
      patch.at[X] += x;
      convolve(PASS_OPERANDS, patch, image + (y * STEP_Y * COLUMNS + x * STEP_X) * PITCH + own_n,
               filters + own_n);
    }
  }
)cl";

}  // namespace clfuse::detail
