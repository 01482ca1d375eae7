// What the skeletons for products share: where their factors and results lie.
#pragma once

#include "clfuse/kernels/skeleton.hpp"

namespace clfuse::detail {

/// A compiler puts each load just before its use, and so waits for one at a time. A skeleton can
/// therefore run the hook once for its loads alone, and later have it recall them. One that copies
/// a factor as it is takes only the `source` from that first run.
inline constexpr std::string_view factors_head = R"cl(
  typedef struct {
    global const uchar* data;
    uint lanes;  // one bit for each that is there
    int slot;
  } Source;

#define LOAD_FROM(T, name, address, shift) \
    (IS_IN(work->recalls, name) \
         ? work->name \
         : (work->source.data = (global const uchar*)(name + address.first), \
            work->source.lanes = address.wanted, work->source.slot = slot_##name, \
            work->name = LOAD_SHIFTED(T, name, address, shift)))

#define LOAD(T, name) LOAD_FROM(T, name, ADDRESS(name), 0)
#undef LOAD_WHERE
#define LOAD_WHERE(T, name, mask, shift) \
    LOAD_FROM(T, name, masked(ADDRESS(name), mask, shift), shift)
#define INDEX(name) INDEX_DIRECT(Index, name)
#define TERM_AND_TOTAL(n, its_pass, reducer, T, Total, exclusive) \
    T##N term##n; \
    Total##N total##n;
#define RUNS_PASS(number) (pass == number)
  typedef struct {
    ulong recalls;  // one bit for each input that is loaded already
    Source source;
    INPUTS(FIELD)
    REDUCTIONS(TERM_AND_TOTAL)
    OUTPUTS(FIELD)
  } Work;
)cl";

/// result[batch, m, n] is a sum over k. Each of the four is a group of axes, from FIRST_K, FIRST_M
/// and FIRST_N on, and is counted as if its last axis were padded to whole vectors where vectors
/// lie along it. The hook gives a factor in each pass but the last, which gives the outputs.
inline constexpr std::string_view factors_source = R"cl(
  // A group sums SPAN values of k for a tile of TILE_M by TILE_N.
  enum { M, N, K, SPAN, TILES_M, TILES_N, SPLITS, BATCHES };
  // The axes that vectors can lie along.
  enum { LAST_K = FIRST_M - 1, LAST_M = FIRST_N - 1, LAST_N = RANK - 1 };

  // Each is symmetric, and 0 where both sides are.
#define TERM_sum(a, b) a* b
#define TERM_squared_distance(a, b) (a - b) * (a - b)
#define TERM_absolute_distance(a, b) fabs(a - b)

  // All passes have the types of the first.
#define NAME_TYPES(n, its_pass, reducer, T, Total, exclusive) NAME_TYPES_##its_pass(reducer, T)
#define NAME_TYPES_0(reducer, T) \
    typedef T Real; \
    typedef T##N RealN; \
    INLINE RealN zero_unless(boolN flags, RealN x) { return choose_##T(flags, x, 0); } \
    INLINE RealN plus_term(RealN sum, RealN a, RealN b) { return sum + TERM_##reducer(a, b); }
#define NAME_TYPES_1(reducer, T)
#define NAME_TYPES_2(reducer, T)
#define NAME_TYPES_3(reducer, T)
#define NAME_TYPES_4(reducer, T)
  REDUCTIONS(NAME_TYPES)

#define GIVE_TOTAL(n, its_pass, reducer, T, Total, exclusive) work->total##n = total;
#define TAKE_TERM(n, its_pass, reducer, T, Total, exclusive) \
    if (pass == its_pass) term = work->term##n;

  // Runs one pass of the hook, which may need the `total` of a product. Returns the pass's term.
  INLINE RealN run_pass(OPERANDS, const int pass, const Position at, const RealN total, Work* work) {
    REDUCTIONS(GIVE_TOTAL)
    evaluate(PASS_OPERANDS, pass, at, work);
    RealN term = 0;
    REDUCTIONS(TAKE_TERM)
    return term;
  }

  INLINE Work load_factor(OPERANDS, const int pass, const Position at) {
    Work work = {.recalls = 0};
    run_pass(PASS_OPERANDS, pass, at, 0, &work);
    work.recalls = ~0UL;
    return work;
  }

  // A vector of a factor, from its loads. It is zero where it is not live, as a whole load is.
  INLINE RealN factor_from(OPERANDS, const int pass, const Position at, Work loads) {
    const RealN value = run_pass(PASS_OPERANDS, pass, at, 0, &loads);
    if (at.ragged) return zero_unless(lane_flags(at.live), value);
    return VERBATIM >> pass & 1 ? value : zero_unless(splat(at.live), value);
  }

  INLINE RealN factor_at(OPERANDS, const int pass, const Position at) {
    return factor_from(PASS_OPERANDS, pass, at, load_factor(PASS_OPERANDS, pass, at));
  }

  // VARIES has, for each slot, a bit for each axis along which it may. What a bias or the bounds of
  // a pad do not depend on then costs no arithmetic.
  INLINE Arguments with_zero_strides(Arguments arguments) {
    const ulong varies[SLOTS] = {VARIES};
    UNROLLED for (int slot = 0; slot < SLOTS; ++slot) {
      UNROLLED for (int axis = 0; axis < RANK; ++axis) {
        if (!(varies[slot] >> axis & 1)) arguments.layout[slot].stride[axis] = 0;
      }
    }
    return arguments;
  }

  typedef struct {
    Index batch, m, n, split, k_start, k_end;
  } Tile;

  INLINE Index tile_count(const Arguments* args) {
    return args->size[TILES_M] * args->size[TILES_N] * args->size[BATCHES] * args->size[SPLITS];
  }

  // Tiles that are close in number cover a compact patch of the result, and so share what they
  // read.
  INLINE Tile tile_numbered(const Arguments* args, const Natural number) {
    const Natural down = args->size[TILES_M], across = args->size[TILES_N];
    const Natural plane = number / (down * across), in_plane = number - plane * down * across;
    const Natural top = in_plane / (8 * across) * 8, in_band = in_plane - top * across;
    const Natural height = min(down - top, (Natural)8);
    const Index split = SPLIT ? plane / args->size[BATCHES] : 0, k_start = split * args->size[SPAN];
    const Tile tile = {plane - split * args->size[BATCHES],
                       (top + in_band % height) * TILE_M,
                       in_band / height * TILE_N,
                       split,
                       k_start,
                       min(k_start + args->size[SPAN], args->size[K])};
    return tile;
  }

  // A vector along `axis`. It is not live if any coordinate lies in the padding. RAGGED has a bit
  // for each of k, m and n that has any.
  INLINE Position locate(const Arguments* args, Index batch, Index m, Index n, Index k,
                         const int axis, bool exists) {
    Position p;
    unravel(args->axis, 0, FIRST_K - 1, batch, p.at);
    unravel(args->axis, FIRST_K, LAST_K, k, p.at);
    unravel(args->axis, FIRST_M, LAST_M, m, p.at);
    unravel(args->axis, FIRST_N, LAST_N, n, p.at);

    if (RAGGED & 1) exists &= p.at[LAST_K] < args->axis[LAST_K].extent;
    if (RAGGED & 2) exists &= p.at[LAST_M] < args->axis[LAST_M].extent;
    if (RAGGED & 4) exists &= p.at[LAST_N] < args->axis[LAST_N].extent;
    p.axis = axis;
    const int bit = axis == LAST_K ? 1 : axis == LAST_M ? 2 : 4;
    clip(&p, p.at[axis], args->axis[axis].extent, exists, RAGGED & bit);
    return p;
  }

  INLINE Position locate_result(const Arguments* args, const Tile tile, const Index m,
                                const Index n) {
    return locate(args, tile.batch, m, n, 0, LAST_N, (m < args->size[M]) & (n < args->size[N]));
  }

  // If k is SPLIT among groups, phase 0 leaves their sums in scratch memory and phase 1 adds them.
#if SPLIT || BOXED
#define SCRATCH global RealN *partials,
#else
#define SCRATCH
#define partials ((global RealN*)0)
#endif

  INLINE size_t row_of(const Arguments* args, Index split, Index batch, Index m) {
    return ((size_t)split * args->size[BATCHES] + batch) * args->size[M] + m;
  }

  INLINE size_t place_of(const Arguments* args, Index split, Index batch, Index m, Index n) {
    return row_of(args, split, batch, m) * (args->size[N] / WIDTH) + n / WIDTH;
  }

  // Up to four vectors of the result, from m and n, in rows that lie `apart`.
  typedef struct {
    Index m, n;
    int count, apart;
    Work works[4];
  } Results;

#define FOR_RESULTS(results) UNROLLED for (int i = 0; i < 4; ++i) if (i < (results).count)
#define LOAD_EARLY(T, name) \
    if (IS_IN((ulong)EARLY, name)) work->name = LOAD_DIRECT(T, name);

  // Starts the loads of the last pass that cannot depend on the sums, which are the set EARLY.
  INLINE Results expect(OPERANDS, const Tile tile, const Index m, const Index n, const int count,
                        const int apart) {
    Results results = {m, n, count, apart};
    FOR_RESULTS (results) {
      const Position at = locate_result(args, tile, m + i * apart, n);
      Work* work = &results.works[i];
      work->recalls = EARLY;
      if (!SPLIT || PHASE == 1) {
        INPUTS(LOAD_EARLY)
      }
    }
    return results;
  }

  INLINE void finish(OPERANDS, global RealN* sums_out, const Tile tile, Results results,
                     const RealN* sums) {
    FOR_RESULTS (results) {
      const Index m = results.m + i * results.apart, n = results.n;
      if (!SPLIT || PHASE == 1) {
        const Position at = locate_result(args, tile, m, n);
        run_pass(PASS_OPERANDS, PASSES, at, sums[i], &results.works[i]);
      } else if (m < args->size[M] && n < args->size[N]) {
        sums_out[place_of(args, tile.split, tile.batch, m, n)] = sums[i];
      }
    }
    FOR_RESULTS (results) {
      const Position at = locate_result(args, tile, results.m + i * results.apart, results.n);
      const Work* work = &results.works[i];
      if (!SPLIT || PHASE == 1) {
        OUTPUTS(STORE)
      }
    }
  }

  INLINE void finish_vector(OPERANDS, global RealN* sums_out, const Tile tile, const Index m,
                            const Index n, const RealN sum) {
    finish(PASS_OPERANDS, sums_out, tile, expect(PASS_OPERANDS, tile, m, n, 1, 0), &sum);
  }

  // Of phase 1: the vector of the result that this work-item has, as a tile of one row.
  INLINE Tile own_vector(const Arguments* args, const Natural number) {
    const Natural per_row = args->size[N] / WIDTH, row = number / per_row;
    const Tile tile = {row / args->size[M], row % args->size[M], number % per_row * WIDTH};
    return tile;
  }
)cl";

/// The sum is of a[batch, m, k] * b[batch, k, n]. The hook gives a in pass A_PASS, and b in the
/// other.
inline constexpr std::string_view product_source = R"cl(
  enum { A, B };
  INLINE int pass_of(const int side) { return side == A ? A_PASS : 1 - A_PASS; }
  INLINE bool lies_along_k(const int side) { return side == A ? A_ALONG_K : B_ALONG_K; }

  // A vector of a or b, from `own` in the tile's m or n. Past their ends it repeats the last, which
  // needs no check at each step: those sums are never stored. But if m is THIN, less than a
  // tile, so many loads of one place would hold each other up.
  INLINE Position locate_factor(const Arguments* args, const int side, const Tile tile,
                                const Index own, const Index k, const bool exists) {
    const int axis = lies_along_k(side) ? LAST_K : side == A ? LAST_M : LAST_N;
    const Index last = args->size[side == A ? M : N] - (lies_along_k(side) ? 1 : WIDTH);
    const Index at = min((side == A ? tile.m : tile.n) + own, last);
    return locate(args, tile.batch, side == A ? at : 0, side == B ? at : 0, k, axis,
                  exists & (k < tile.k_end) & (!THIN || side == B || own <= last));
  }

  INLINE RealN fetch(OPERANDS, const int side, const Tile tile, const Index own, const Index k,
                     const bool exists) {
    return factor_at(PASS_OPERANDS, pass_of(side), locate_factor(args, side, tile, own, k, exists));
  }

#if PHASE == 1
  // SHARERS work-items add the splits of one vector, each a share of them, in a fixed order.
  KERNEL run(BUFFERS SCRATCH const Arguments arguments) {
    const Arguments* args = &arguments;
    enum { VECTORS = GROUP / SHARERS };
    const uint id = get_local_id(0);
    const Tile tile = own_vector(args, (Index)get_group_id(0) * VECTORS + id % VECTORS);
    const bool exists = tile.batch < args->size[BATCHES];
    RealN sum = 0;
    _Pragma("unroll 4") for (Index split = id / VECTORS; split < (exists ? args->size[SPLITS] : 0);
                             split += SHARERS) {
      sum += partials[place_of(args, split, tile.batch, tile.m, tile.n)];
    }
#if SHARERS > 1
    local RealN shares[GROUP];
    shares[id] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int other = 1; other < SHARERS && id < VECTORS; ++other) sum += shares[id + other * VECTORS];
#endif
    if (exists && id < VECTORS) finish_vector(PASS_OPERANDS, partials, tile, tile.m, tile.n, sum);
  }
#endif
)cl";

}  // namespace clfuse::detail
