// The skeletons for products: matrix multiplication and convolution.
#pragma once

#include "clfuse/kernels/skeleton.hpp"
#include "clfuse/kernels/text/teams.hpp"

namespace clfuse::detail {

/// result[batch, m, n] is the sum over k of a[batch, m, k] * b[batch, k, n]. Each of the four is a
/// group of axes, from FIRST_K, FIRST_M and FIRST_N on, and is counted as if its last axis were
/// padded to whole vectors where vectors lie along it. The hook gives a in pass A_PASS, b in the
/// other of the first two, and the outputs in the third.
inline constexpr std::string_view factors_source = R"cl(
  // A group sums SPAN values of k for a tile of TILE_M by TILE_N.
  enum { M, N, K, SPAN, TILES_M, TILES_N, SPLITS, BATCHES };
  enum { A, B };

  // Each is symmetric, and 0 where both sides are.
#define TERM_sum(a, b) a* b
#define TERM_squared_distance(a, b) (a - b) * (a - b)
#define TERM_absolute_distance(a, b) fabs(a - b)

#define NAME_FACTOR(n, its_pass, reducer, T, Total, exclusive) \
    JOIN(NAME_FACTOR_, its_pass)(n, reducer, T)
#define NAME_FACTOR_0(n, reducer, T) \
    typedef T Real; \
    typedef T##N RealN; \
    INLINE RealN zero_unless(const boolN flags, const RealN x) { return choose_##T(flags, x, 0); } \
    INLINE RealN* first_factor(Work* work) { return &work->term##n; }
#define NAME_FACTOR_1(n, reducer, T) \
    INLINE RealN plus_term(const RealN sum, const RealN a, const RealN b) { \
      return sum + TERM_##reducer(a, b); \
    } \
    INLINE RealN* second_factor(Work* work) { return &work->term##n; } \
    INLINE RealN* product(Work* work) { return &work->total##n; }
  REDUCTIONS(NAME_FACTOR)

  typedef struct {
    Index batch, m, n, split;
  } Tile;

  // Groups that run together cover a compact patch of the result, and so share what they read.
  INLINE Tile tile_of_group(const Arguments* args) {
    const Index down = args->size[TILES_M], across = args->size[TILES_N];
    const Index number = (Index)get_group_id(0) % (down * across), top = number / (8 * across) * 8;
    const Index height = min(down - top, (Index)8), within = number - top * across;
    const Tile tile = {(Index)get_group_id(0) / (down * across), (top + within % height) * TILE_M,
                       within / height * TILE_N, get_group_id(1)};
    return tile;
  }

  // A vector along `axis`. It is not live if any coordinate lies in the padding. RAGGED has a bit
  // for each of k, m and n that has any.
  INLINE Position locate(const Arguments* args, Index batch, Index m, Index n, Index k,
                         const int axis, bool exists) {
    Position p;
    unravel(args->axis, 0, FIRST_K - 1, batch, p.at);
    unravel(args->axis, FIRST_K, FIRST_M - 1, k, p.at);
    unravel(args->axis, FIRST_M, FIRST_N - 1, m, p.at);
    unravel(args->axis, FIRST_N, RANK - 1, n, p.at);
    exists &= m < args->size[M] && n < args->size[N];
    if (RAGGED >> 0 & 1) exists &= p.at[FIRST_M - 1] < args->axis[FIRST_M - 1].extent;
    if (RAGGED >> 1 & 1) exists &= p.at[FIRST_N - 1] < args->axis[FIRST_N - 1].extent;
    if (RAGGED >> 2 & 1) exists &= p.at[RANK - 1] < args->axis[RANK - 1].extent;
    p.axis = axis;
    clip(&p, p.at[axis], args->axis[axis].extent, exists,
         RAGGED >> (axis < FIRST_M   ? 0
                    : axis < FIRST_N ? 1
                                     : 2) &
             1);
    return p;
  }

  INLINE bool lies_along_k(const int side) { return side == A ? A_ALONG_K : B_ALONG_K; }

  // A vector of a or b, from `own` in m or n. Past the end of k it is zero.
  INLINE RealN fetch(OPERANDS, const int side, const Tile tile, const Index own, const Index k,
                     const Index k_end) {
    const int axis = lies_along_k(side) ? FIRST_M - 1 : side == A ? FIRST_N - 1 : RANK - 1;
    const Position at = locate(args, tile.batch, side == A ? tile.m + own : 0,
                               side == B ? tile.n + own : 0, k, axis, k < k_end);
    const int pass = side == A ? A_PASS : 1 - A_PASS;
    Work work = {.passes = 1 << pass};
    evaluate(PASS_OPERANDS, at, &work);
    return zero_unless(at.ragged ? lane_flags(at.live) : splat(at.live),
                       pass == 0 ? *first_factor(&work) : *second_factor(&work));
  }

  // If k is SPLIT among groups, phase 0 leaves their sums in scratch memory and phase 1 adds them.
#if SPLIT
#define SCRATCH global RealN *partials,
#else
#define SCRATCH
#define partials ((global RealN*)0)
#endif

  INLINE size_t place_of(const Arguments* args, Index split, Index batch, Index m, Index n) {
    return (((size_t)split * args->size[BATCHES] + batch) * args->size[M] + m) *
               (args->size[N] / WIDTH) +
           n / WIDTH;
  }

  // Stores the sums of COUNT rows from m on.
  enum { COUNT = SIMT && PHASE == 0 ? 4 : 1 };
  INLINE void finish(OPERANDS, global RealN* sums_out, const Tile tile, Index m, const Index n,
                     const RealN* sums) {
    Work works[COUNT];
    UNROLLED for (int i = 0; i < COUNT; ++i) {
      if (SPLIT && PHASE == 0) {
        if (m + i < args->size[M] && n < args->size[N])
          sums_out[place_of(args, tile.split, tile.batch, m + i, n)] = sums[i];
        continue;
      }
      works[i] = (Work){.passes = 1 << 2};
      *product(&works[i]) = sums[i];
      evaluate(PASS_OPERANDS, locate(args, tile.batch, m + i, n, 0, RANK - 1, true), &works[i]);
    }
    UNROLLED for (int i = 0; i < COUNT && (!SPLIT || PHASE == 1); ++i) {
      const Position at = locate(args, tile.batch, m + i, n, 0, RANK - 1, true);
      const Work* work = &works[i];
      OUTPUTS(STORE)
    }
  }

#if PHASE == 1
  KERNEL run(BUFFERS SCRATCH const Arguments arguments) {
    const Arguments* args = &arguments;
    const Index per_row = args->size[N] / WIDTH, row = get_global_id(0) / per_row;
    const Tile tile = {row / args->size[M], row % args->size[M], get_global_id(0) % per_row * WIDTH,
                       0};
    if (tile.batch >= args->size[BATCHES]) return;
    RealN sum = 0;
    for (Index split = 0; split < args->size[SPLITS]; ++split)
      sum += partials[place_of(args, split, tile.batch, tile.m, tile.n)];
    finish(PASS_OPERANDS, partials, tile, tile.m, tile.n, &sum);
  }
#endif
)cl";

// A group brings TILE_K of both factors into local memory, and each work-item multiplies them into
// OWN_M by OWN_N sums in registers while the next step is on its way. WIDTH is 4.
inline constexpr std::string_view tiled_product_body =
    R"cl(
#if PHASE == 0
  enum { ACROSS = TILE_N / OWN_N, DOWN = TILE_M / OWN_M };
  // One more vector in each row of k spreads its columns over the banks.
  enum { PITCH_A = TILE_M / 4 + 1, PITCH_B = TILE_N / 4 + 1, STAGE = TILE_K * (PITCH_A + PITCH_B) };
  enum {
    FETCHES_A = (TILE_M * TILE_K / 4 + GROUP - 1) / GROUP,
    FETCHES_B = (TILE_N * TILE_K / 4 + GROUP - 1) / GROUP
  };

  // Where in a step a work-item's i-th vector of a factor starts: x in m or n, and y in k.
  INLINE int2 spot(const int side, const int i) {
    const uint vector = i * GROUP + get_local_id(0);
    const int per_run = (lies_along_k(side) ? TILE_K : side == A ? TILE_M : TILE_N) / 4;
    const int2 along_across = (int2)(vector % per_run * 4, vector / per_run);
    return lies_along_k(side) ? along_across.yx : along_across;
  }

  INLINE bool has_share(const int side, const int i) {
    const int vectors = (side == A ? TILE_M : TILE_N) * TILE_K / 4;
    return (i + 1) * GROUP <= vectors || get_local_id(0) < vectors;
  }

  INLINE void fetch_step(OPERANDS, const Tile tile, const Index k, const Index k_end,
                         RealN* fetched) {
    UNROLLED for (int i = 0; i < FETCHES_A + FETCHES_B; ++i) {
      const int side = i < FETCHES_A ? A : B, own = i - side * FETCHES_A;
      fetched[i] = fetch(PASS_OPERANDS, side, tile, spot(side, own).x, k + spot(side, own).y,
                         has_share(side, own) ? k_end : 0);
    }
  }

  INLINE void stage_step(local RealN* stage, const RealN* fetched) {
    UNROLLED for (int i = 0; i < FETCHES_A + FETCHES_B; ++i) {
      const int side = i < FETCHES_A ? A : B, own = i - side * FETCHES_A,
                pitch = side == A ? PITCH_A : PITCH_B;
      const int2 here = spot(side, own);
      local RealN* row = stage + (side == A ? 0 : TILE_K * PITCH_A) + here.y * pitch;
      if (!has_share(side, own)) continue;
      if (lies_along_k(side)) {
        FOR_LANES((local Real*)(row + lane * pitch))[here.x] = LANE(Real, fetched[i]);
      } else {
        row[here.x / 4] = fetched[i];
      }
    }
  }

  KERNEL run(BUFFERS SCRATCH const Arguments arguments) {
    const Arguments* args = &arguments;
    local RealN stages[2 * STAGE];
    const Tile tile = tile_of_group(args);
    const Index k_start = tile.split * args->size[SPAN],
                k_end = min(k_start + args->size[SPAN], args->size[K]);
    // Neighbouring work-items form patches of 8 by 4, which read few different vectors.
    const uint id = get_local_id(0), wide = ACROSS < 8 ? ACROSS : 8,
               high = DOWN < 32 / wide ? DOWN : 32 / wide;
    const int x = id % wide + id / (wide * high) % (ACROSS / wide) * wide;
    const int y = id / wide % high + id / (high * ACROSS) * high;

    RealN sums[OWN_N / 4][OWN_M];
    UNROLLED for (int i = 0; i < OWN_M * OWN_N / 4; ++i) sums[i / OWN_M][i % OWN_M] = 0;
    RealN fetched[FETCHES_A + FETCHES_B];
    fetch_step(PASS_OPERANDS, tile, k_start, k_end, fetched);
    int turn = 0;
    _Pragma("nounroll") for (Index k = k_start; k < k_end; k += TILE_K, turn ^= 1) {
      local RealN* stage = stages + turn * STAGE;
      stage_step(stage, fetched);
      barrier(CLK_LOCAL_MEM_FENCE);
      fetch_step(PASS_OPERANDS, tile, k + TILE_K, k_end, fetched);
      local const RealN *from_a = stage + y, *from_b = stage + TILE_K * PITCH_A + x;
      FOR_ITEMS (step, TILE_K) {
        RealN a[OWN_M / 4], b[OWN_N / 4];
        UNROLLED for (int i = 0; i < OWN_M / 4; ++i) a[i] = from_a[step * PITCH_A + i * DOWN];
        UNROLLED for (int j = 0; j < OWN_N / 4; ++j) b[j] = from_b[step * PITCH_B + j * ACROSS];
        UNROLLED for (int i = 0; i < OWN_M; ++i) {
          UNROLLED for (int j = 0; j < OWN_N / 4; ++j) sums[j][i] =
              plus_term(sums[j][i], LANE_AT(Real, a[i / 4], i % 4), b[j]);
        }
      }
    }

    FOR_ITEMS (patch, OWN_M / 4 * OWN_N / 4) {
      const int i = patch / (OWN_N / 4), j = patch % (OWN_N / 4);
      finish(PASS_OPERANDS, partials, tile, tile.m + (i * DOWN + y) * 4,
             tile.n + (j * ACROSS + x) * 4, &sums[j][4 * i]);
    }
  }
#endif
    )cl";

// One work-item packs TILE_K of both factors into panels that stay in its cache, and runs over them
// with OWN_M by OWN_N sums in registers.
inline constexpr std::string_view packed_product_body =
    R"cl(
#if PHASE == 0
  enum { STRIPS = TILE_N / OWN_N, PER_STRIP = OWN_N / WIDTH };
  // Whichever way a lies in memory, it is packed without being transposed. The odd vector keeps the
  // rows of a panel from sharing a set of the cache.
  enum { A_ROWS = A_ALONG_K ? TILE_M : TILE_K, A_PITCH = (A_ALONG_K ? TILE_K : TILE_M) + WIDTH };
#define A_AT(m, k) (A_ALONG_K ? (m)*A_PITCH + (k) : (k)*A_PITCH + (m))
#define B_AT(k, n) (((n) / OWN_N * TILE_K + (k)) * OWN_N + (n) % OWN_N)

  INLINE void pack(OPERANDS, const int side, const Tile tile, int count, Index k_start, int depth,
                   Index k_end, local Real* panel) {
    const bool along_k = lies_along_k(side);
    for (int outer = 0; outer < (along_k ? count : depth); ++outer) {
      for (int inner = 0; inner < (along_k ? depth : count); inner += WIDTH) {
        const uint own = along_k ? outer : inner, k = along_k ? inner : outer;
        const RealN value = fetch(PASS_OPERANDS, side, tile, own, k_start + k, k_end);
        if (side == B && along_k) {
          FOR_LANES panel[B_AT(k, own) + lane * OWN_N] = LANE(Real, value);
        } else {
          *(local RealN*)(panel + (side == A ? A_AT(own, k) : B_AT(k, own))) = value;
        }
      }
    }
  }

  INLINE void multiply(local const Real* a, local const RealN* b, const int depth,
                       const bool is_first, local RealN* sums) {
    RealN own[OWN_M * PER_STRIP];
    UNROLLED for (int i = 0; i < OWN_M * PER_STRIP; ++i) own[i] = 0;
    _Pragma("unroll 4") for (int k = 0; k < depth; ++k) {
      UNROLLED for (int i = 0; i < OWN_M * PER_STRIP; ++i) own[i] =
          plus_term(own[i], a[A_AT(i / PER_STRIP, k)], b[k * PER_STRIP + i % PER_STRIP]);
    }
    UNROLLED for (int i = 0; i < OWN_M * PER_STRIP; ++i) sums[i] =
        is_first ? own[i] : sums[i] + own[i];
  }

  KERNEL run(BUFFERS SCRATCH const Arguments arguments) {
    const Arguments* args = &arguments;
    local RealN a[A_ROWS * A_PITCH / WIDTH], b[TILE_K * TILE_N / WIDTH],
        sums[STRIPS][TILE_M * PER_STRIP];
    const Tile tile = tile_of_group(args);
    const Index k_start = tile.split * args->size[SPAN],
                k_end = min(k_start + args->size[SPAN], args->size[K]);
    const int rows = min((Index)TILE_M, args->size[M] - tile.m),
              columns = min((Index)TILE_N, args->size[N] - tile.n);
    const int strips = (columns + OWN_N - 1) / OWN_N,
              packed_rows = (rows + OWN_M - 1) / OWN_M * OWN_M;

    for (Index k = k_start; k < k_end || k == k_start; k += TILE_K) {
      const int depth = min((Index)TILE_K, k_end - k);
      pack(PASS_OPERANDS, A, tile, packed_rows, k, depth, k_end, (local Real*)a);
      pack(PASS_OPERANDS, B, tile, strips * OWN_N, k, depth, k_end, (local Real*)b);
      for (int strip = 0; strip < strips; ++strip) {
        for (int m = 0; m < rows; m += OWN_M) {
          multiply((local Real*)a + A_AT(m, 0), b + strip * TILE_K * PER_STRIP, depth, k == k_start,
                   sums[strip] + m * PER_STRIP);
        }
      }
    }
    for (int m = 0; m < rows; ++m) {
      for (int n = 0; n < columns; n += WIDTH) {
        const RealN sum = sums[n / OWN_N][m * PER_STRIP + n % OWN_N / WIDTH];
        finish(PASS_OPERANDS, partials, tile, tile.m + m, tile.n + n, &sum);
      }
    }
  }
#endif
    )cl";

inline constexpr Skeleton tiled_product_skeleton{
    "tiled product", {factors_source, "", ""}, rows_head, tiled_product_body};
inline constexpr Skeleton packed_product_skeleton{
    "packed product", {factors_source, "", ""}, rows_head, packed_product_body};

}  // namespace clfuse::detail
