// The schedules that find the largest elements of each row in order.
#pragma once

#include "clfuse/kernels/teams.hpp"
#include "clfuse/kernels/text/merge_sort.hpp"
#include "clfuse/kernels/text/serial_sort.hpp"
#include "clfuse/kernels/text/sort_entries.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

inline constexpr Skeleton merge_sort_skeleton{
    "sort", {sort_entries_source, merging_source}, rows_head, merge_sort_body};
inline constexpr Skeleton serial_sort_skeleton{
    "serial sort", {sort_entries_source}, rows_head, serial_sort_body};
inline constexpr Skeleton merge_runs_skeleton{
    "merge", {sort_entries_source, merging_source}, rows_head, merge_runs_body};

/// The first launch makes a sorted run of the best of each tile of a row. Until one is left, short
/// runs are then sorted again as a shorter row, and long ones are merged in pairs.
///
/// A GPU's knobs are the usual entries for a work-item, the largest group, and the usual depth of a
/// pile when sifting. A CPU's one knob is the most entries that are sorted at once, in thousands.
class SortSchedule {
 public:
  [[gnu::cold]] static Knobs guess(Problem& problem, const DeviceTraits& device) {
    problem.arrange_like(problem.first_output());
    if (device.schedules == Schedules::cpu) return {64};
    // More entries for each work-item take fewer merges, but leave fewer work-items to wait for
    // loads.
    const std::int64_t count = problem.elements(true);
    const int items = is_sifted(count, problem.wanted)             ? 4
                      : problem.elements(false) * count >= 1 << 19 ? 16
                                                                   : 8;
    return {items,
            floor_power_of_two(std::min<std::int64_t>(
                {512, device.max_group_size, local_entries(problem, device) / 5})),
            32};
  }

  [[gnu::cold]] static List<Launch> configure(const Problem& problem, const Knobs& knobs,
                                              const DeviceTraits& device) {
    if (device.schedules == Schedules::gpu && (knobs[0] > 16 || knobs[1] > device.max_group_size ||
                                               knobs[1] > local_entries(problem, device)))
      return {};
    return SortSchedule(problem, knobs, device).launches();
  }

 private:
  /// As in sort_entries_source.
  enum Size { row_count, columns, tiles, span, length, from, to, blocks };

  static bool is_packed(const Problem& problem) {
    return problem.term_bytes <= 4 && problem.elements(true) >> 32 == 0;
  }
  static bool is_sifted(std::int64_t count, std::int64_t wanted) { return count >= 16 * wanted; }
  static int entry_bytes(const Problem& problem) { return is_packed(problem) ? 8 : 16; }
  static std::int64_t local_entries(const Problem& problem, const DeviceTraits& device) {
    return (device.local_memory_bytes - 64) / entry_bytes(problem);
  }

  SortSchedule(const Problem& problem, const Knobs& knobs, const DeviceTraits& device)
      : problem_(problem),
        knobs_(knobs),
        device_(device),
        rows_(problem.elements(false)),
        wanted_(std::max<std::int64_t>(problem.wanted, 1)),
        count_(problem.elements(true)) {}

  [[gnu::cold]] List<Launch> launches() {
    List<Launch> all;
    std::int64_t halves[2] = {};  // Of scratch memory, which the launches write in turn.
    for (bool last = false; !last;) {
      Launch launch{.variant = {}, .axes = problem_.axes};
      if (!all.empty() && !wants_few()) {
        merge_pairs(launch, all.back().sizes[length]);
      } else if (is_serial()) {
        sort_serially(launch);
      } else {
        sort_in_teams(launch);
      }
      const std::int64_t* size = launch.sizes;
      last = size[tiles] == 1;
      count_ = (size[tiles] - 1) * size[length] +
               std::min(size[length], count_ - (size[tiles] - 1) * size[span]);
      if (!last) halves[all.size() % 2] = std::max(halves[all.size() % 2], rows_ * count_);
      define_common(launch, problem_, device_, 1, scalar_lanes(problem_));
      launch.variant += "#define FIXED 0\n#define COMMON 0\n";
      launch.define("OUTER", last_axis_outside_rows(problem_) + 1);
      launch.define("PACKED", is_packed(problem_));
      launch.define("FIRST", all.empty());
      launch.define("LAST", last);
      launch.is_main = all.empty();
      all.add(launch);
    }
    for (int at = 0; at < all.size(); ++at) {
      all[at].sizes[at % 2 == 0 ? to : from] = lists_;
      all[at].sizes[at % 2 == 0 ? from : to] = lists_ + halves[0];
      all[at].scratch_bytes = (lists_ + halves[0] + halves[1] + 1) * entry_bytes(problem_);
    }
    return all;
  }

  bool is_serial() const { return device_.schedules == Schedules::cpu; }

  /// The largest odd number up to `most` for which a group's entries fit in local memory.
  int items_within(int most, int group) const {
    return static_cast<int>(
        (std::min<std::int64_t>(most, local_entries(problem_, device_) / group) - 1) | 1);
  }

  /// The most entries that are sorted at once.
  std::int64_t capacity() const {
    return is_serial() ? 1024 * knobs_[0] : knobs_[1] * items_within(2 * knobs_[0] + 1, knobs_[1]);
  }

  bool wants_few() const { return 4 * wanted_ <= capacity(); }

  void cut(Launch& launch, std::int64_t tile_span) const {
    launch.sizes[row_count] = rows_;
    launch.sizes[columns] = count_;
    launch.sizes[tiles] = divide_up(count_, tile_span);
    launch.sizes[span] = tile_span;
    launch.sizes[length] = std::min(tile_span, wanted_);
  }

  /// Into equal tiles of at most `longest`, and more of them if the device would else be idle.
  void cut_evenly(Launch& launch, std::int64_t longest) const {
    const std::int64_t to_fill = divide_up(2 * device_.compute_units, rows_);
    const std::int64_t worthwhile = count_ / std::max<std::int64_t>(16384, 64 * wanted_);
    const std::int64_t parts = std::max(divide_up(count_, longest), std::min(to_fill, worthwhile));
    cut(launch, divide_up(count_, parts));
  }

  [[gnu::cold]] void sort_serially(Launch& launch) {
    constexpr int list_gap = 8;  // Keeps the lists of two cores out of one cache line.
    cut_evenly(launch, wants_few() ? 1 << 30 : capacity());
    std::int64_t* size = launch.sizes;
    launch.skeleton = &serial_sort_skeleton;
    size[blocks] = blocks_per_group(rows_ * size[tiles], size[span], 1, device_);
    launch.groups[0] = divide_up(rows_ * size[tiles], size[blocks]);
    launch.define("LIST_GAP", list_gap);
    const std::int64_t room = std::min(2 * size[length], size[span]);
    lists_ = std::max(lists_, launch.groups[0] * 2 * (room + list_gap));
  }

  [[gnu::cold]] void sort_in_teams(Launch& launch) const {
    const bool sifts = wants_few() && is_sifted(count_, wanted_);
    cut_evenly(launch, capacity() * (sifts ? capacity() / wanted_ : 1));
    const std::int64_t entries = launch.sizes[span];
    std::int64_t cells = entries;
    if (sifts) {
      // The wanted piles must fit in the cells.
      cells = std::min(divide_up(entries, knobs_[2]), capacity());
      while (cells * (cells / wanted_) < entries) ++cells;
    }
    const std::int64_t room = local_entries(problem_, device_);
    int threads = std::min(knobs_[1], ceil_power_of_two(divide_up(cells, knobs_[0] + 1)));
    const auto items = [&] { return divide_up(cells, threads) | 1; };
    while (threads * items() > room) threads *= 2;
    launch.skeleton = &merge_sort_skeleton;
    launch.group_size = std::clamp(floor_power_of_two(std::min<std::int64_t>(128, room / items())),
                                   threads, knobs_[1]);
    launch.groups[0] = divide_up(rows_ * launch.sizes[tiles], launch.group_size / threads);
    launch.define("THREADS", threads);
    launch.define("ITEMS", items());
    launch.define("SIFTS", sifts);
  }

  [[gnu::cold]] void merge_pairs(Launch& launch, std::int64_t run_length) const {
    cut(launch, 2 * run_length);
    launch.skeleton = &merge_runs_skeleton;
    launch.group_size = is_serial() ? 1 : std::min(knobs_[1], 128);
    const int items = items_within(is_serial() ? 1024 : 17, launch.group_size);
    launch.sizes[blocks] = divide_up(launch.sizes[length], launch.group_size * items);
    launch.groups[0] = rows_ * launch.sizes[tiles] * launch.sizes[blocks];
    launch.define("ITEMS", items);
  }

  const Problem& problem_;
  const Knobs& knobs_;
  const DeviceTraits& device_;
  std::int64_t rows_, wanted_;
  std::int64_t count_;      // Of the entries that are left in each row.
  std::int64_t lists_ = 0;  // The entries at the start of scratch memory, for serial sorts.
};

inline constexpr Family sort_family{SortSchedule::guess, SortSchedule::configure,
                                    &merge_sort_skeleton, R"cl(
#undef WIDTH
#define WIDTH 1
#define FIXED 0
#define COMMON 0
#define OUTER 1
#define PACKED 0
#define THREADS 64
#define ITEMS 5
#define SIFTS 0
#define FIRST 1
#define LAST 1
                                    )cl"};

}  // namespace clfuse::detail
CLFUSE_END_COLD
