// The skeleton for steps with reductions.
#pragma once

#include "clfuse/kernels/skeleton.hpp"
#include "clfuse/kernels/text/reducers.hpp"
#include "clfuse/kernels/text/teams.hpp"

namespace clfuse::detail {

// Each team makes PASSES reducing passes over ROWS rows, and one more that stores. A work-item
// keeps its first ITEMS vectors of a row from pass to pass; if STREAM, there are more, which it
// reads again for each. If rows are SPLIT among groups, each pass is a launch, and PHASE says
// which, unless the groups are CHAINED: then they wait for each other, and keep all of the row.
inline constexpr std::string_view reduce_body = R"cl(
  // Terms are added in runs, and runs to each other, so that a long float sum stays accurate.
  enum { RUN = 128 / UNROLL, STEP = THREADS * UNROLL, KEPT_ITEMS = ITEMS > 0 ? ITEMS : 1 };

  typedef struct {
    Index row;
    Work totals;
    State run, state;
    Kept kept[KEPT_ITEMS];
  } Row;

#define IS_PER_ROW(name) (PER_ROW >> (slot_##name - FIRST_OUTPUT) & 1)
#define STORE_ELEMENTS(T, name) \
    if (!IS_PER_ROW(name)) STORE(T, name)
#define STORE_ROWS(T, name) \
    if (IS_PER_ROW(name)) STORE(T, name)
  enum { FIRST_OUTPUT = 0 INPUTS(PLUS_ONE) };

#define LOAD_FIRST(T, name) \
    if (IS_IN(COMMON & ~FIXED, name)) work->name = LOAD_DIRECT(T, name);
#define FIND_FIRST(T, name) \
    if (IS_IN(COMMON, name)) work->name = INDEX_DIRECT(T, name);
#define LOAD_FIXED(T, name) \
    if (IS_IN(FIXED, name)) \
      work->name = IS_IN(COMMON, name) && r > 0 ? rows[0].totals.name : LOAD_DIRECT(T, name);
#define LOAD_COMMON(T, name) \
    if (IS_IN(COMMON & ~FIXED, name)) common[k].name = LOAD_DIRECT(T, name);
#define FIND_COMMON(T, name) \
    if (IS_IN(COMMON, name)) common[k].name = INDEX_DIRECT(T, name);
#define TAKE_COMMON(T, name) \
    if (IS_IN(COMMON & ~FIXED, name)) works[k].name = common[k].name;

#define EXPECT(n, its_pass, reducer, T, Total, exclusive) \
    if (pass == its_pass) { \
      T##N peak = LOWEST(T); \
      UNROLLED for (int k = 0; k < UNROLL; ++k) peak = \
          choose_##T(counted(positions[k]), maximum_##T(peak, works[k].term##n), peak); \
      row->run.r##n = EXPECTS_##reducer(n, row->run.r##n, peak); \
    }

  INLINE Position locate_column(const Arguments* args, Index row, Index column, Index end,
                                const bool inside) {
    Position at = locate(args, row, column, column < end);
    if (inside) at.live = ALL_LANES, at.ragged = false;
    return at;
  }

  // One pass over UNROLL vectors of a row. They are kept from `item` on, unless that is negative.
  INLINE void visit(OPERANDS, const int pass, Row* row, const Work* common, const Index column,
                    const Index end, const int item, const bool inside) {
    Position positions[UNROLL];
    Work works[UNROLL];
    UNROLLED for (int k = 0; k < UNROLL; ++k) {
      const Position at = positions[k] =
          locate_column(args, row->row, column + k * THREADS, end, inside);
      works[k] = row->totals;
      INPUTS(TAKE_COMMON)
      INDICES(TAKE_COMMON)
      run_pass(PASS_OPERANDS, at, pass, item >= 0 ? &row->kept[item + k] : 0, &works[k]);
    }
    REDUCTIONS(EXPECT)
    UNROLLED for (int k = 0; k < UNROLL; ++k) {
      const Position at = positions[k];
      const Work* work = &works[k];
      if (pass < PASSES) {
        row->run = add_terms(pass, row->run, work, places(args, at), at);
      } else {
        OUTPUTS(STORE_ELEMENTS)
      }
    }
  }

  INLINE void visit_each(OPERANDS, const int pass, Row* rows, const Index column, const Index end,
                         const int item, const bool inside) {
    Work common[UNROLL];
    UNROLLED for (int k = 0; k < UNROLL; ++k) {
      const Position at = locate_column(args, rows[0].row, column + k * THREADS, end, inside);
      INPUTS(LOAD_COMMON)
      INDICES(FIND_COMMON)
    }
    FOR_ITEMS (r, ROWS) visit(PASS_OPERANDS, pass, &rows[r], common, column, end, item, inside);
  }

  // Away from the edges of long rows, a copy of the code that checks nothing is much quicker.
  INLINE void visit_rows(OPERANDS, const int pass, Row* rows, const Index column, const Index end,
                         const int item) {
    const Index last = column + (UNROLL - 1) * THREADS;
    const bool is_long = item < 0 || CHAINED, is_straight = !RAGGED || (!ACROSS && OUTER == RANK - 1);
    if (is_long && is_straight && last < end && rows[ROWS - 1].row < args->size[ROW_COUNT] &&
        (!RAGGED || (column > 0 && last + 2 < args->size[COLUMNS]))) {
      visit_each(PASS_OPERANDS, pass, rows, column, end, item, true);
    } else {
      visit_each(PASS_OPERANDS, pass, rows, column, end, item, false);
    }
  }

  INLINE void end_runs(const int pass, Row* rows) {
    FOR_ITEMS (r, ROWS) {
      rows[r].state = merge(pass, rows[r].state, rows[r].run);
      rows[r].run = begin();
    }
  }

  // One pass over this work-item's share of the columns from `start` to `end`.
  INLINE void sweep(OPERANDS, const int pass, Row* rows, const Index start, const Index end) {
    FOR_ITEMS (r, ROWS) rows[r].state = rows[r].run = begin();
    FOR_ITEMS (batch, ITEMS / UNROLL) {
      if (!SIMT && start + batch * STEP >= end) break;
      visit_rows(PASS_OPERANDS, pass, rows, start + batch * STEP + member(), end, batch * UNROLL);
      if (batch % RUN == RUN - 1) end_runs(pass, rows);
    }
    if (ITEMS / UNROLL < RUN) {
      FOR_ITEMS (r, ROWS) rows[r].state = rows[r].run;
    } else {
      end_runs(pass, rows);
    }
    if (!STREAM) return;

    const Index rest = start + ITEMS * THREADS;
    const Index steps = (end - rest + STEP - 1) / STEP;
    for (Index done = 0; done < steps; done += RUN) {
      FOR_ITEMS (r, ROWS) rows[r].run = begin();
      _Pragma("nounroll") for (Index step = done; step < steps && step < done + RUN; ++step) {
        // The last pass starts with what the one before it has left in a GPU's cache.
        const Index column = rest + (SIMT && pass == PASSES ? steps - 1 - step : step) * STEP;
        visit_rows(PASS_OPERANDS, pass, rows, column + member(), end, -1);
      }
      FOR_ITEMS (r, ROWS) rows[r].state = merge(pass, rows[r].state, rows[r].run);
    }
  }

  // Where the values that are the same along a row are read and written.
  INLINE Position locate_row(const Arguments* args, const Index row, const bool exists) {
    Position at = locate(args, row, 0, exists);
    if (!ACROSS) {
      // A check of indices keeps their load alive even here, so it must be aligned and in the row.
      at.at[RANK - 1] &= WIDTH - 1;
      at.ragged = true;
      at.live = exists && row < args->size[ROW_COUNT];
    }
    return at;
  }

#define CLEAR(pass) set_totals(pass, begin(), begin(), 1, work);
  INLINE void start_row(OPERANDS, Row* rows, const Index block, const int r) {
    Row* row = &rows[r];
    // Rows with inputs in COMMON lie ROW_STRIDE apart, along the outermost axis.
    const Index first = block * TEAMS + team(), stride = args->size[ROW_STRIDE];
    row->row = COMMON ? (first / stride * ROWS + r) * stride + first % stride
                      : (block * ROWS + r) * TEAMS + team();
    const Position at = locate_row(args, row->row, true);
    Work* work = &row->totals;
    INPUTS(LOAD_FIXED)
    EACH_PASS(CLEAR)
  }

  // The outputs that have one element for each row.
  INLINE void store_row(OPERANDS, const Row* row, const bool is_first) {
    const Position at = locate_row(args, row->row, is_first);
    Work results = row->totals;
    Work* work = &results;
    INDICES(FIND_FIRST)
    INPUTS(LOAD_FIRST)
    run_pass(PASS_OPERANDS, at, PASSES, 0, work);
    OUTPUTS(STORE_ROWS)
  }

  // Phases take turns in direction, for the same reason as passes do.
  INLINE Index group_along(const int axis) {
    return SIMT && SPLIT && PHASE % 2 ? get_num_groups(axis) - 1 - get_group_id(axis)
                                      : get_group_id(axis);
  }

  // Gives each row the totals of one pass, or leaves this group's part of them for the next phase.
  INLINE void reduce(OPERANDS, const int pass, Row* rows, const Index split, const Index start,
                     const Index end, global Box* boxes, Exchange* exchange) {
    const bool sweeps = !SPLIT || CHAINED || pass == PHASE;
    if (sweeps) sweep(PASS_OPERANDS, pass, rows, start, end);
    FOR_ITEMS (r, ROWS) {
      const Index row = rows[r].row;
      State state = begin();
      if (sweeps) state = merge_team(pass, fold_lanes(pass, rows[r].state), exchange);
      if (sweeps && SPLIT) leave_partial(args, boxes, pass, row, split, state);
      if (!sweeps || CHAINED)
        state =
            merge_team(pass, merge_splits(args, boxes, pass, row, 0, args->size[SPLITS]), exchange);
      set_totals(pass, state, state, args->size[COUNT], &rows[r].totals);
    }
  }

#if !CLEARS
#define REDUCE(pass) \
    if (pass <= PHASE) reduce(PASS_OPERANDS, pass, rows, split, start, end, scratch, &exchange);
  KERNEL run(BUFFERS SCRATCH const Arguments arguments) {
    const Arguments* args = &arguments;
    local uint shared[SHARED_WORDS];
    Exchange exchange = {shared, 0};
#if CHAINED
    local uint ticket;
    const Index number = take_ticket(scratch, &ticket);
    const Index group = number / args->size[SPLITS], split = number % args->size[SPLITS];
    const Index later = number + AHEAD;
    fetch_ahead(PASS_OPERANDS, later / args->size[SPLITS], later % args->size[SPLITS]);
#else
    const Index group = group_along(0), split = SPLIT ? group_along(1) : 0;
#endif
    const Index start = split * args->size[SPAN];
    const Index end =
        SPLIT ? min(start + args->size[SPAN], args->size[COLUMNS]) : args->size[COLUMNS];
    const Index blocks = SIMT ? 1 : args->size[BLOCKS];
    for (Index block = 0; block < blocks; ++block) {
      Row rows[ROWS];
      FOR_ITEMS (r, ROWS) start_row(PASS_OPERANDS, rows, group * blocks + block, r);
      EACH_PASS(REDUCE)
      if (PHASE < PASSES) continue;
      if (PER_ROW)
        FOR_ITEMS (r, ROWS) store_row(PASS_OPERANDS, &rows[r], member() == 0 && split == 0);
      if (PER_ELEMENT) sweep(PASS_OPERANDS, PASSES, rows, start, end);
    }
  }
#endif
)cl";

inline constexpr Skeleton reduce_skeleton{
    "reduce", {reducers_source, states_source, teams_source}, rows_head, reduce_body};

}  // namespace clfuse::detail
