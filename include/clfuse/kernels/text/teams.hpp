// What the reduce and scan skeletons share: a team of THREADS work-items works on each row.
#pragma once

#include <string_view>

namespace clfuse::detail {

inline constexpr std::string_view rows_head = R"cl(
  // The skeleton loads an input beforehand if it is the same along a row (FIXED) or in all the rows
  // of a work-item (COMMON). So with an index: the compiler then computes once what follows from
  // it.
#define INDEX(name) (IS_IN(COMMON, name) ? work->name : INDEX_DIRECT(Index, name))
#define LOAD(T, name) \
    (IS_IN(FIXED, name) || IS_IN(COMMON, name) ? work->name : LOAD_DIRECT(T, name))
#define TERM_AND_TOTAL(n, its_pass, reducer, T, Total, exclusive) \
    T##N term##n; \
    Total##N total##n;
#define RUNS_PASS(pass) (work->passes >> pass & 1)
  typedef struct {
    ulong passes;  // one bit for each that the hook is to run
    INPUTS(FIELD)
    INDICES(FIELD)
    REDUCTIONS(TERM_AND_TOTAL)
    KEPT(FIELD)
    OUTPUTS(FIELD)
  } Work;
)cl";

/// Vectors lie along the rows, whose axes then come last, or ACROSS them. OUTER axes come first.
/// Rows and columns are counted in vectors or elements accordingly.
inline constexpr std::string_view teams_source = R"cl(
  // SPAN columns are one group's share of a row that is split. COUNT is a row's elements.
  enum { ROW_COUNT, COLUMNS, SPAN, SPLITS, COUNT, BLOCKS, ROW_STRIDE };
  // Neighbouring work-items read neighbouring memory.
  enum { TEAMS = GROUP / THREADS, MEMBER_STRIDE = ACROSS ? TEAMS : 1 };
  INLINE int team(void) { return ACROSS ? get_local_id(0) % TEAMS : get_local_id(0) / THREADS; }
  INLINE int member(void) { return ACROSS ? get_local_id(0) / TEAMS : get_local_id(0) % THREADS; }

  INLINE Position locate(const Arguments* args, const Index row, const Index column,
                         const bool exists) {
    Position p;
    unravel(args->axis, 0, OUTER - 1, ACROSS ? column : row, p.at);
    unravel(args->axis, OUTER, RANK - 1, ACROSS ? row : column, p.at);
    aim(&p, args->axis, args->layout, ALIGNED_SLOT, exists && row < args->size[ROW_COUNT], RAGGED);
    return p;
  }

  // Each lane's place in its row.
  INLINE IndexN places(const Arguments* args, const Position at) {
    Index place = 0;
    UNROLLED for (int k = ACROSS ? 0 : OUTER; k < (ACROSS ? OUTER : RANK); ++k) {
      place = place * args->axis[k].extent + at.at[k];
    }
    return ACROSS ? (IndexN)place : place + lane_numbers();
  }

  // Gives every lane the merge of all lanes of a vector that lies along a row.
  INLINE State fold_lanes(const int pass, State state) {
    if (ACROSS) return state;
    UNROLLED for (int by = WIDTH / 2; by > 0; by /= 2) state =
        merge(pass, state, rotate_lanes(state, by));
    return spread_lane(state, 0);
  }

#define FOR_WORDS UNROLLED for (int word = 0; word < WORDS; ++word)
#if PTX && GROUP >= 32
#define WARP 32
  INLINE uint shuffle_xor(uint word, const int distance) {
    asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(distance));
    return word;
  }
#elif SUBGROUP
#pragma OPENCL EXTENSION cl_intel_subgroups : enable
#define WARP SUBGROUP
#define shuffle_xor intel_sub_group_shuffle_xor
#undef KERNEL
#define KERNEL \
    kernel __attribute__((reqd_work_group_size(GROUP, 1, 1), intel_reqd_sub_group_size(WARP))) void
#else
#define WARP 1
#define shuffle_xor(word, distance) (word)
#endif
  enum { RADIX = 8, IN_WARP = MEMBER_STRIDE >= WARP ? 1 : WARP / MEMBER_STRIDE };
  // How many members can exchange states without local memory.
  enum { NEAR = THREADS < IN_WARP ? THREADS : IN_WARP };
  enum { SHARED_WORDS = (THREADS > NEAR) ? 2 * WORDS * GROUP : 1 };

  // Exchanges take turns between two halves of local memory, so one barrier each is enough.
  typedef struct {
    local uint* words;
    int turn;
  } Exchange;

  // The merges below give every member the same state, merged in an order that never changes. They
  // also merge the states of the members before it into `before`. The whole group must call them.
  INLINE State merge_near(const int pass, State state, State* before) {
    UNROLLED for (int level = 0; level < 5; ++level) {
      if (1 << level >= NEAR) continue;
      Packed packed = pack(pass, state);
      FOR_WORDS packed.word[word] = shuffle_xor(packed.word[word], MEMBER_STRIDE << level);
      const State other = unpack(pass, packed);
      *before = choose(splat(member() >> level & 1), merge(pass, other, *before), *before);
      state = merge(pass, state, other);
    }
    return state;
  }

  // Merges up to RADIX sets of `merged` members each.
  INLINE State merge_round(const int pass, State state, State* before, Exchange* exchange,
                           const int merged) {
    if (merged >= THREADS) return state;
    const int peers = THREADS / merged < RADIX ? THREADS / merged : RADIX;
    const int own = (uint)member() / merged % peers;
    local uint* mine = exchange->words + (exchange->turn ^= 1) * WORDS * GROUP + get_local_id(0);
    Packed packed = pack(pass, state);
    FOR_WORDS mine[word * GROUP] = packed.word[word];
    // Global too: in s += sum(x * s), one member goes on to write what all have read.
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    State earlier = begin();
    UNROLLED for (int peer = 0; peer < RADIX; ++peer) {
      if (peer >= peers) continue;
      FOR_WORDS packed.word[word] = mine[word * GROUP + (peer - own) * merged * MEMBER_STRIDE];
      if (peer > 0) earlier = choose(splat(peer == own), state, earlier);
      state = peer > 0 ? merge(pass, state, unpack(pass, packed)) : unpack(pass, packed);
    }
    *before = merge(pass, earlier, *before);
    return state;
  }

  // Completes merge_near. Written out, as compilers are slow to unroll a loop around a barrier.
  INLINE State merge_far(const int pass, State state, State* before, Exchange* exchange) {
    state = merge_round(pass, state, before, exchange, NEAR);
    state = merge_round(pass, state, before, exchange, NEAR * RADIX);
    state = merge_round(pass, state, before, exchange, NEAR * RADIX * RADIX);
    return merge_round(pass, state, before, exchange, NEAR * RADIX * RADIX * RADIX);
  }

  INLINE State merge_team(const int pass, const State state, Exchange* exchange) {
    State unused = begin();
    return merge_far(pass, merge_near(pass, state, &unused), &unused, exchange);
  }

  // A row that is split among groups leaves a Packed for each pass and split in scratch memory.
  // If the groups are CHAINED they pass these within one launch, and phase 0 only clears the
  // memory.
#if CHAINED
  // Each word travels with its own flag, so no fence is needed. The first box counts tickets.
  typedef struct {
    volatile ulong letter[WORDS];
  } Box;

  INLINE void post(global Box* box, const Packed packed) {
    FOR_WORDS box->letter[word] = upsample(1u, packed.word[word]);
  }

  INLINE Packed collect(global Box* box) {
    for (;;) {
      Packed packed;
      bool complete = true;
      FOR_WORDS {
        const ulong letter = box->letter[word];
        complete &= letter >> 32 != 0;
        packed.word[word] = letter;
      }
      if (complete) return packed;
#if PTX
      asm volatile("nanosleep.u32 100;");  // Asking too often holds up the answer.
#endif
    }
  }

  // Tickets are taken by running groups, so those with earlier ones are sure to be under way.
  INLINE Index take_ticket(global Box* boxes, local uint* ticket) {
    if (get_local_id(0) == 0) *ticket = atomic_inc((global uint*)boxes);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *ticket;
  }

  // Brings the inputs of the group AHEAD tickets later into the cache, so that memory stays busy
  // while groups wait. A prefetch never faults.
#define FETCH(T, name) \
    if (at.live && access_of(slot_##name) != BROADCAST) \
      asm volatile("prefetch.global.L2 [%0];" \
                   : \
                   : "l"(name + offset_of(&args->layout[slot_##name], &at)));
  INLINE void fetch_ahead(OPERANDS, const Index block, const Index split) {
#if AHEAD
    UNROLLED for (int k = 0; k < ITEMS; ++k) {
      const Index column = split * args->size[SPAN] + k * THREADS + member();
      const Position at = locate(args, block * TEAMS + team(), column, column < args->size[COLUMNS]);
      INPUTS(FETCH)
    }
#endif
  }
#else
  typedef Packed Box;
  INLINE void post(global Box* box, const Packed packed) { *box = packed; }
  INLINE Packed collect(global Box* box) { return *box; }
#endif

#if SPLIT
#define SCRATCH global Box *scratch,
#else
#define SCRATCH
#define scratch ((global Box*)0)
#endif

  INLINE global Box* box_of(const Arguments* args, global Box* boxes, int pass, Index row,
                            Index split) {
    return boxes + CHAINED + ((size_t)pass * args->size[ROW_COUNT] + row) * args->size[SPLITS] +
           split;
  }

  // This member's share of some splits of a row.
  INLINE State merge_splits(const Arguments* args, global Box* boxes, int pass, Index row,
                            Index first, Index end) {
    State state = begin();
    if (row >= args->size[ROW_COUNT]) return state;
    _Pragma("nounroll") for (Index split = first + member(); split < end; split += THREADS) {
      state = merge(pass, state, unpack(pass, collect(box_of(args, boxes, pass, row, split))));
    }
    return state;
  }

  INLINE void leave_partial(const Arguments* args, global Box* boxes, int pass, Index row,
                            Index split, State state) {
    if (member() == 0 && row < args->size[ROW_COUNT])
      post(box_of(args, boxes, pass, row, split), pack(pass, state));
  }

#define CLEARS (CHAINED && PHASE == 0)
#if CLEARS
  KERNEL run(BUFFERS global ulong* letters, const Arguments arguments) {
    letters[get_global_id(0)] = 0;
  }
#endif

  typedef struct {
    char nothing;  // a struct cannot be empty
    KEPT(FIELD)
  } Kept;

#define RECALL(T, name) work->name = kept->name;
#define KEEP(T, name) kept->name = work->name;
#define PLUS_ONE(T, name) +1
#define SILENCE(T, name) name = 0;
  // Each pass has reported its bad indices when it first ran, and an empty row has none.
  INLINE void repeat_silently(OPERANDS, const Position at, const int passes, Work* work) {
    FAULTS(SILENCE)
    work->passes = (1UL << passes) - 1;
    evaluate(PASS_OPERANDS, at, work);
  }

  // Runs one pass on one vector, with what the passes before it have kept. If `kept` is null it
  // runs those again, and the compiler drops what it does not need of them.
  INLINE void run_pass(OPERANDS, const Position at, const int pass, Kept* kept, Work* work) {
    if (kept && pass > 0) {
      KEPT(RECALL)
    }
    enum { CHECKS_INDICES = 0 FAULTS(PLUS_ONE) };
    if (CHECKS_INDICES && !kept) repeat_silently(PASS_OPERANDS, at, pass, work);
    work->passes = CHECKS_INDICES || kept ? 1UL << pass : (2UL << pass) - 1;
    evaluate(PASS_OPERANDS, at, work);
    if (kept && pass < PASSES) {
      KEPT(KEEP)
    }
  }
)cl";

}  // namespace clfuse::detail
