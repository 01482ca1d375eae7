// The skeleton for steps with reductions, and its schedule.
#pragma once

#include "clfuse/kernels/teams.hpp"

namespace clfuse::detail {

// Each team makes PASSES reducing passes over ROWS rows, and one more that stores. A work-item
// keeps its first ITEMS vectors of a row from pass to pass; if STREAM, there are more, which it
// reads again for each. If rows are SPLIT among groups, each pass is a launch: PHASE says which.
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
#define PLUS_ONE(T, name) +1
  enum { FIRST_OUTPUT = 0 INPUTS(PLUS_ONE) };

  // One pass over UNROLL vectors of a row. They are kept from `item` on, unless that is negative.
  INLINE void visit(OPERANDS, const int pass, Row* row, const Index column, const Index end,
                    const int item) {
    Position positions[UNROLL];
    Work works[UNROLL];
    UNROLLED for (int k = 0; k < UNROLL; ++k) {
      const Position at = positions[k] =
          locate(args, row->row, column + k * THREADS, column + k * THREADS < end);
      works[k] = row->totals;
      if (item >= 0) {
        resume(PASS_OPERANDS, at, pass, &row->kept[item + k], &works[k]);
      } else {
        replay(PASS_OPERANDS, at, pass, &works[k]);
      }
    }
    UNROLLED for (int k = 0; k < UNROLL; ++k) {
      const Position at = positions[k];
      const Work* work = &works[k];
      if (pass < PASSES) {
        row->run = add_terms(row->run, work, places(args, at), at);
      } else {
        OUTPUTS(STORE_ELEMENTS)
      }
    }
  }

  // One pass over this work-item's share of the columns from `start` to `end`.
  INLINE void sweep(OPERANDS, const int pass, Row* rows, const Index start, const Index end) {
    FOR_ITEMS (r, ROWS) rows[r].run = begin();
    FOR_ITEMS (batch, ITEMS / UNROLL) {
      if (!SIMT && start + batch * STEP >= end) break;
      FOR_ITEMS (r, ROWS)
        visit(PASS_OPERANDS, pass, &rows[r], start + batch * STEP + member(), end, batch * UNROLL);
    }
    FOR_ITEMS (r, ROWS) rows[r].state = rows[r].run;
    if (!STREAM) return;

    const Index rest = start + ITEMS * THREADS;
    const Index steps = (end - rest + STEP - 1) / STEP;
    for (Index done = 0; done < steps; done += RUN) {
      FOR_ITEMS (r, ROWS) rows[r].run = begin();
      _Pragma("nounroll") for (Index step = done; step < steps && step < done + RUN; ++step) {
        // The last pass starts with what the one before it has left in a GPU's cache.
        const Index column = rest + (SIMT && pass == PASSES ? steps - 1 - step : step) * STEP;
        FOR_ITEMS (r, ROWS) visit(PASS_OPERANDS, pass, &rows[r], column + member(), end, -1);
      }
      FOR_ITEMS (r, ROWS) rows[r].state = merge(pass, rows[r].state, rows[r].run);
    }
  }

  // The outputs that have one element for each row.
  INLINE void store_row(OPERANDS, const Row* row, const bool is_first) {
    Position at = locate(args, row->row, 0, is_first);
    if (!ACROSS) {
      at.at[RANK - 1] = 0;
      at.ragged = true;
      at.live = is_first && row->row < args->size[ROW_COUNT];
    }
    Work results = row->totals;
    const Work* work = &results;
    replay(PASS_OPERANDS, at, PASSES, &results);
    OUTPUTS(STORE_ROWS)
  }

  // Phases take turns in direction, for the same reason as passes do.
  INLINE Index group_along(const int axis) {
    return SIMT && SPLIT && PHASE % 2 ? get_num_groups(axis) - 1 - get_group_id(axis)
                                      : get_group_id(axis);
  }

  // Gives each row the totals of one pass, or leaves this group's part of them for the next phase.
  INLINE void reduce(OPERANDS, const int pass, Row* rows, const Index split, const Index start,
                     const Index end, global Packed* partials, Exchange* exchange) {
    const bool is_done = SPLIT && pass < PHASE;
    if (!is_done) sweep(PASS_OPERANDS, pass, rows, start, end);
    FOR_ITEMS (r, ROWS) {
      const Index row = rows[r].row;
      const State own = is_done ? merge_splits(args, partials, pass, row, args->size[SPLITS])
                                : fold_lanes(pass, rows[r].state);
      const State state = merge_team(pass, own, exchange);
      if (SPLIT && !is_done) leave_partial(args, partials, pass, row, split, state);
      set_totals(pass, state, state, args->size[COUNT], &rows[r].totals);
    }
  }

#define CLEAR(pass) set_totals(pass, begin(), begin(), 1, &rows[r].totals);
#define REDUCE(pass) \
    if (pass <= PHASE) reduce(PASS_OPERANDS, pass, rows, split, start, end, scratch, &exchange);
  KERNEL run(BUFFERS SCRATCH const Arguments arguments) {
    const Arguments* args = &arguments;
    local uint shared[SHARED_WORDS];
    Exchange exchange = {shared, 0};
    const Index split = SPLIT ? group_along(1) : 0;
    const Index start = split * args->size[SPAN];
    const Index end =
        SPLIT ? min(start + args->size[SPAN], args->size[COLUMNS]) : args->size[COLUMNS];
    const Index blocks = SIMT ? 1 : args->size[BLOCKS];
    for (Index block = 0; block < blocks; ++block) {
      Row rows[ROWS];
      FOR_ITEMS (r, ROWS) {
        rows[r].row = ((group_along(0) * blocks + block) * ROWS + r) * TEAMS + team();
        EACH_PASS(CLEAR)
      }
      EACH_PASS(REDUCE)
      if (PHASE < PASSES) continue;
      if (PER_ROW)
        FOR_ITEMS (r, ROWS) store_row(PASS_OPERANDS, &rows[r], member() == 0 && split == 0);
      if (PER_ELEMENT) sweep(PASS_OPERANDS, PASSES, rows, start, end);
    }
  }
)cl";

inline constexpr Skeleton reduce_skeleton{
    "reduce", {reducers_source, states_source, teams_source}, rows_head, reduce_body};

struct ReduceKnobs {
  int width;
  int threads;  ///< In a team.
  int group;
  int keep;  ///< The most vectors of a row that a work-item holds.
  int rows;  ///< For each team at a time.
  int fill;  ///< Rows are split until each compute unit has about this many groups.
};

/// Counts such as 3 and 6 fit the usual row lengths better than powers of two alone.
constexpr int rounded_items(std::int64_t items) {
  const int power = ceil_power_of_two(items);
  return power >= 4 && items <= power / 4 * 3 ? power / 4 * 3 : power;
}

[[gnu::cold]] inline List<Launch> configure_reduce(const Problem& problem, const Knobs& knobs,
                                                   const DeviceTraits& device) {
  const auto [width, threads, group, keep, each, fill] =
      ReduceKnobs{knobs[0], knobs[1], knobs[2], knobs[3], knobs[4], knobs[5]};
  const bool on_gpu = device.schedules == Schedules::gpu;
  if (threads > group || keep * each > (on_gpu ? 32 : 4096) || (!on_gpu && group > 1)) return {};
  Rows rows(problem, width);
  const std::int64_t blocks = divide_up(rows.count, group / threads * each);
  const std::int64_t needed = divide_up(rows.columns, threads);
  const bool fits = needed <= keep;
  const bool elements = has_element_outputs(problem);
  const int unroll = !on_gpu ? 1 : fits ? rounded_items(needed) : std::min(keep, 4);
  const std::int64_t span = fits ? std::max<std::int64_t>(rows.columns, 1)
                                 : span_for(rows.columns, threads * unroll, threads, blocks,
                                            fill * device.compute_units, on_gpu ? 2 : 4096 / each);
  if (!rows.deal(problem, device, threads, group, span)) return {};

  Launch& launch = rows.launch;
  const bool split = launch.groups[1] > 1;
  const bool rereads = elements || problem.passes > 1;
  const int items = on_gpu && fits ? unroll : rereads && !split ? keep : 0;
  launch.skeleton = &reduce_skeleton;
  launch.sizes[5] = blocks_per_group(blocks, std::min(span, rows.columns) * width * each,
                                     launch.groups[1], device);
  launch.groups[0] = divide_up(blocks, launch.sizes[5]);
  std::int64_t per_row = 0;
  for (int slot = problem.slots.size() - 1; slot >= problem.first_output(); --slot) {
    per_row = 2 * per_row + (problem.slots[slot].per_row ? 1 : 0);
  }
  launch.define("ITEMS", items);
  launch.define("UNROLL", unroll);
  launch.define("STREAM", needed > items);
  launch.define("ROWS", each);
  launch.define("PER_ROW", per_row);
  launch.define("PER_ELEMENT", elements);
  launch.rereads = rereads && needed > items;

  List<Launch> launches;
  for (int phase = split ? 0 : problem.passes; phase <= problem.passes; ++phase) {
    Launch& next = launches[launches.add(launch)];
    next.define("PHASE", phase);
    if (phase == problem.passes && !elements) next.groups[1] = 1;
  }
  return launches;
}

inline ReduceKnobs guess_reduce_on_cpu(const Problem& problem, const Rows& rows) {
  constexpr int cached_bytes = 256 << 10;
  const int width = rows.vectors.width;
  const bool rereads = has_element_outputs(problem) || problem.passes > 1;
  // Going down many columns at once keeps to whole pages.
  const int each = rows.across ? std::min(rereads ? 16 : 64, ceil_power_of_two(rows.count)) : 1;
  const int keep =
      floor_power_of_two(cached_bytes / (std::max(problem.kept_bytes, 4) * width * each));
  return {width, 1, 1, rereads ? std::min(keep, 4096 / each) : 1, each, 4};
}

inline ReduceKnobs guess_reduce_on_gpu(const Problem& problem, const Rows& rows,
                                       const DeviceTraits& device) {
  const int width = rows.vectors.width;
  const int largest = rows.largest_group(problem, device, 1024);
  const bool rereads = has_element_outputs(problem) || problem.passes > 1;
  // About 32 registers of kept values.
  const int keep =
      std::clamp(floor_power_of_two(128 / (std::max(problem.kept_bytes, 4) * width)), 1, 16);
  // A team is as small as gives each member a few loads, and as large as there are few rows.
  const std::int64_t busy = std::int64_t{1024} * device.compute_units;
  const int least_teams = rows.across
                              ? std::min(ceil_power_of_two(rows.count),
                                         std::max(128 / (width * problem.widest_bytes()), 4))
                              : 1;
  const int most_threads = std::max((rereads ? largest : std::min(largest, 256)) / least_teams, 1);
  int threads = ceil_power_of_two(divide_up(rows.columns, std::min(keep, 4)));
  if (!rereads)
    threads = std::min(
        threads, std::max(rows.across ? 1 : 32,
                          ceil_power_of_two(2 * busy / std::max<std::int64_t>(rows.count, 1))));
  if (!rows.across) threads = std::max(threads, std::min(ceil_power_of_two(rows.columns), 4));
  threads = std::min(threads, most_threads);
  const int group = std::min(largest, std::max(threads * least_teams, rows.across ? 256 : 128));
  const int each = rows.count * threads >= 4 * busy && threads <= 32
                       ? std::max(4 / ceil_power_of_two(divide_up(rows.columns, threads)), 1)
                       : 1;
  return {
      width, threads, group, each > 1 ? std::min(keep, 4) : keep, each, std::max(2048 / group, 1)};
}

[[gnu::cold]] inline Knobs guess_reduce(Problem& problem, const DeviceTraits& device) {
  problem.arrange_like(dominant_slot(problem));
  const Rows rows(problem, width_for_rows(problem, device));
  const ReduceKnobs k = device.schedules == Schedules::gpu
                            ? guess_reduce_on_gpu(problem, rows, device)
                            : guess_reduce_on_cpu(problem, rows);
  return {k.width, k.threads, k.group, k.keep, k.rows, k.fill};
}

inline constexpr Family reduce_family{guess_reduce, configure_reduce, &reduce_skeleton,
                                      general_rows};

}  // namespace clfuse::detail
