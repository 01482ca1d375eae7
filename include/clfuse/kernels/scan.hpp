// The skeleton for steps with scans, and its schedule.
#pragma once

#include "clfuse/kernels/teams.hpp"

namespace clfuse::detail {

// A team goes along its row in tiles, of which each member takes ITEMS columns.
// If rows are SPLIT among groups, phase 0 leaves each split's total and phase 1 reads the row
// again. If they are CHAINED instead, each group takes one tile and waits for the totals before it,
// so the row is read once; phase 0 then only clears the scratch memory.
inline constexpr std::string_view scan_body = R"cl(
  enum { TILE = THREADS * ITEMS };

  typedef struct {
    Position at[ITEMS];
    Kept kept[ITEMS];
    State upto[ITEMS];    // each element and those before it among the near members
    State before[ITEMS];  // the same without the element
  } Tile;

  // Members that are NEAR each other take turns, so that their accesses are contiguous. Returns the
  // merge of the tile, and sets `before` to what precedes the columns of those members in it.
  INLINE State read_tile(OPERANDS, Tile* tile, const Index row, const Index start, const Index end,
                         State* before, Exchange* exchange) {
    Work works[ITEMS];
    UNROLLED for (int k = 0; k < ITEMS; ++k) {
      const Index column = start + (member() / NEAR * ITEMS + k) * NEAR + member() % NEAR;
      tile->at[k] = locate(args, row, column, column < end);
      set_totals(0, begin(), begin(), 1, &works[k]);
      resume(PASS_OPERANDS, tile->at[k], 0, &tile->kept[k], &works[k]);
    }
    State total = begin();
    UNROLLED for (int k = 0; k < ITEMS; ++k) {
      State upto = add_terms(begin(), &works[k], 0, tile->at[k]);
      UNROLLED for (int by = 1; by < WIDTH && !ACROSS; by *= 2) {
        upto = choose(convert(int, lane_numbers() >= by), merge(0, rotate_lanes(upto, -by), upto),
                      upto);
      }
      State prefix = begin();
      const State stripe = merge_near(0, ACROSS ? upto : spread_lane(upto, WIDTH - 1), &prefix);
      prefix = merge(0, total, prefix);
      upto = tile->upto[k] = merge(0, prefix, upto);
      tile->before[k] =
          ACROSS ? prefix
                 : choose(convert(int, lane_numbers() > 0), rotate_lanes(upto, -1), prefix);
      total = merge(0, total, stripe);
    }
    *before = begin();
    return merge_far(0, total, before, exchange);
  }

  INLINE void write_tile(OPERANDS, Tile* tile, const State prefix) {
    Work works[ITEMS];
    UNROLLED for (int k = 0; k < ITEMS; ++k) {
      set_totals(0, merge(0, prefix, tile->upto[k]), merge(0, prefix, tile->before[k]), 1, &works[k]);
      resume(PASS_OPERANDS, tile->at[k], 1, &tile->kept[k], &works[k]);
    }
    UNROLLED for (int k = 0; k < ITEMS; ++k) {
      const Position at = tile->at[k];
      const Work* work = &works[k];
      OUTPUTS(STORE)
    }
  }

#if !CHAINED
  KERNEL run(BUFFERS SCRATCH const Arguments arguments) {
    const Arguments* args = &arguments;
    local uint shared[SHARED_WORDS];
    Exchange exchange = {shared, 0};
    const Index split = SPLIT ? get_group_id(1) : 0;
    const Index end = min((split + 1) * args->size[SPAN], args->size[COLUMNS]);
    const Index blocks = SIMT ? 1 : args->size[BLOCKS];
    for (Index block = 0; block < blocks; ++block) {
      Index rows[ROWS];
      State earlier[ROWS], carried[ROWS];  // apart, so that each sum stays short
      FOR_ITEMS (r, ROWS) {
        rows[r] = (((Index)get_group_id(0) * blocks + block) * ROWS + r) * TEAMS + team();
        earlier[r] = carried[r] = begin();
        if (SPLIT && PHASE == 1)
          earlier[r] = merge_team(0, merge_splits(args, scratch, 0, rows[r], split), &exchange);
      }
      for (Index start = split * args->size[SPAN]; start < end; start += TILE) {
        FOR_ITEMS (r, ROWS) {
          Tile tile;
          State before;
          const State total =
              read_tile(PASS_OPERANDS, &tile, rows[r], start, end, &before, &exchange);
          if (PHASE == 1)
            write_tile(PASS_OPERANDS, &tile, merge(0, earlier[r], merge(0, carried[r], before)));
          carried[r] = merge(0, carried[r], total);
        }
      }
      if (PHASE == 0)
        FOR_ITEMS (r, ROWS) leave_partial(args, scratch, 0, rows[r], split, carried[r]);
    }
  }
#elif PHASE == 0
  KERNEL run(BUFFERS global ulong* mail, const Arguments arguments) { mail[get_global_id(0)] = 0; }
#else
  // Each word travels with its own flag, so no fence is needed.
  INLINE void post(volatile global ulong* box, const State state) {
    const Packed packed = pack(0, state);
    FOR_WORDS box[word] = upsample(1u, packed.word[word]);
  }

  INLINE State await(volatile global ulong* box) {
    Packed packed;
    FOR_WORDS {
      ulong letter;
      do letter = box[word];
      while (letter >> 32 == 0);
      packed.word[word] = letter;
    }
    return unpack(0, packed);
  }

  // Tiles come in bands of THREADS. A tile merges the totals of those before it in its band with
  // all that precedes the band, always in the same order. Tickets are taken by running groups, so
  // whatever a group waits for is under way.
  KERNEL run(BUFFERS global ulong* mail, const Arguments arguments) {
    const Arguments* args = &arguments;
    local uint shared[SHARED_WORDS], ticket;
    Exchange exchange = {shared, 0};
    if (get_local_id(0) == 0) ticket = atomic_inc((global uint*)mail);
    barrier(CLK_LOCAL_MEM_FENCE);
    const Index row = ticket % args->size[BLOCKS] * TEAMS + team();
    const Index split = ticket / args->size[BLOCKS];
    const int place = split % THREADS;
    const bool exists = row < args->size[ROW_COUNT];
    global ulong* boxes = mail + 1 + (size_t)row * args->size[SPLITS] * WORDS;

    Tile tile;
    State before, awaited = begin();
    const State total =
        read_tile(PASS_OPERANDS, &tile, row, split * TILE, args->size[COLUMNS], &before, &exchange);
    // The last tile of a band posts all that precedes the next band, instead of its own total.
    const bool is_last = place == THREADS - 1;
    if (exists && member() == 0 && !is_last) post(boxes + split * WORDS, total);
    if (exists && member() <= place && split > member())
      awaited = await(boxes + (split - 1 - member()) * WORDS);
    const State earlier = merge_team(0, awaited, &exchange);
    if (exists && member() == 0 && is_last) post(boxes + split * WORDS, merge(0, earlier, total));
    write_tile(PASS_OPERANDS, &tile, merge(0, earlier, before));
  }
#endif
)cl";

inline constexpr Skeleton scan_skeleton{
    "scan", {reducers_source, states_source, teams_source}, rows_head, scan_body};

/// Groups may wait for each other only where a started group keeps running and sees others' writes.
/// NVIDIA's GPUs promise that. So do CPUs, which lets the tests run this path without a GPU.
inline bool can_chain(const DeviceTraits& device) {
  return device.schedules == Schedules::gpu &&
         (device.ptx_target >= 70 || (device.is_cpu && !device.portable));
}

/// The knobs are width, threads in a team, group, items, and rows for each team.
[[gnu::cold]] inline List<Launch> configure_scan(const Problem& problem, const Knobs& knobs,
                                                 const DeviceTraits& device) {
  const int width = knobs[0], threads = knobs[1], group = knobs[2], items = knobs[3],
            each = knobs[4];
  const bool on_gpu = device.schedules == Schedules::gpu;
  if (threads > group || items * width > 64 ||
      (on_gpu ? items * each > 16 : group > 1 || each > 256))
    return {};
  Rows rows(problem, width);
  const int tile = threads * items;
  const std::int64_t blocks = divide_up(rows.count, group / threads * each);
  const int wanted = device.compute_units * (on_gpu ? std::max(1024 / group, 1) : 1);
  std::int64_t span =
      span_for(rows.columns, tile, threads, blocks, wanted, on_gpu ? 4 : 4096 / each);
  const bool chained = span < rows.columns && can_chain(device) && threads >= 128 && each == 1;
  if (chained) span = tile;
  if (!rows.deal(problem, device, threads, group, span)) return {};

  Launch& launch = rows.launch;
  const std::int64_t splits = launch.groups[1];
  launch.skeleton = &scan_skeleton;
  launch.sizes[5] =
      blocks_per_group(blocks, std::min(span, rows.columns) * width * each, splits, device);
  launch.groups[0] = divide_up(blocks, launch.sizes[5]);
  launch.define("ITEMS", items);
  launch.define("ROWS", each);
  launch.define("CHAINED", chained);
  if (chained) {
    launch.scratch_bytes = round_up(8 + 2 * launch.scratch_bytes, 8 * group);
    launch.sizes[5] = blocks;
    launch.groups[0] = blocks * splits;
    launch.groups[1] = 1;
  }

  List<Launch> launches;
  for (int phase = splits > 1 ? 0 : 1; phase <= 1; ++phase) {
    Launch& next = launches[launches.add(launch)];
    next.define("PHASE", phase);
    if (phase == 0 && chained) next.groups[0] = launch.scratch_bytes / (8 * group);
  }
  return launches;
}

[[gnu::cold]] inline Knobs guess_scan(Problem& problem, const DeviceTraits& device) {
  problem.arrange_like(dominant_slot(problem));
  const int width = width_for_rows(problem, device);
  const Rows rows(problem, width);
  if (device.schedules == Schedules::cpu) {
    return {width, 1, 1, rows.across ? 1 : std::min(2, ceil_power_of_two(rows.columns)),
            rows.across ? std::min(64, ceil_power_of_two(rows.count)) : 1};
  }
  const int group = rows.largest_group(problem, device, 256);
  const int least_teams = rows.across ? std::min({ceil_power_of_two(rows.count), 8, group}) : 1;
  const int items = rows.across                ? std::min(4, ceil_power_of_two(rows.columns))
                    : rows.columns > 2 * group ? 4
                    : rows.columns > 32        ? 2
                                               : 1;
  int threads = std::min(ceil_power_of_two(divide_up(rows.columns, items)), group / least_teams);
  if (rows.across)
    threads = std::min(threads,
                       ceil_power_of_two(std::int64_t{2048} * device.compute_units / rows.count));
  return {width, threads, group, items, 1};
}

inline constexpr Family scan_family{guess_scan, configure_scan, &scan_skeleton, general_rows};

}  // namespace clfuse::detail
