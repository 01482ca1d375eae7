// Sorting by one work-item, for a CPU.
#pragma once

#include <string_view>

namespace clfuse::detail {

/// A group takes BLOCKS tiles in turn. It gathers the entries that may be wanted in a list, which
/// it sorts and cuts back whenever it is twice too long. Most entries then cost one comparison.
inline constexpr std::string_view serial_sort_body =
    R"cl(
  enum { DIGITS = sizeof(Key), RADIX = 256, MOST_INSERTED = 12 * DIGITS };

  INLINE int digit_of(const Entry entry, const int digit) {
    return key_of(entry) >> 8 * digit & (RADIX - 1);
  }

  INLINE void sort_by_insertion(global Entry* list, const int count) {
    for (int next = 1; next < count; ++next) {
      const Entry entry = list[next];
      int at = next;
      for (; at > 0 && precedes(entry, list[at - 1]); --at) list[at] = list[at - 1];
      list[at] = entry;
    }
  }

  // Equal keys keep their order, which is that of their columns.
  INLINE void sort_by_digits(global Entry** list, global Entry** spare, const int count) {
    int places[DIGITS][RADIX] = {{0}};
    for (int at = 0; at < count; ++at) {
      const Entry entry = (*list)[at];
      UNROLLED for (int digit = 0; digit < DIGITS; ++digit)++ places[digit][digit_of(entry, digit)];
    }
    for (int digit = 0; digit < DIGITS; ++digit) {
      global Entry *from = *list, *to = *spare;
      int* place = places[digit];
      if (place[digit_of(from[0], digit)] == count) continue;
      for (int value = 0, before = 0; value < RADIX; ++value) {
        const int equals = place[value];
        place[value] = before;
        before += equals;
      }
      for (int at = 0; at < count; ++at) {
        const Entry entry = from[at];
        to[place[digit_of(entry, digit)]++] = entry;
      }
      *list = to;
      *spare = from;
    }
  }

  KERNEL run(BUFFERS global Entry* scratch, const Arguments arguments) {
    const Arguments* args = &arguments;
    const int room = min(2 * args->size[LENGTH], args->size[SPAN]);
    global Entry *list = scratch + get_group_id(0) * 2 * (room + LIST_GAP), *spare = list + room;
    for (Index block = 0; block < args->size[BLOCKS]; ++block) {
      const Tile tile = tile_at(args, scratch, (Index)get_group_id(0) * args->size[BLOCKS] + block);
      Entry worst = filler();
      for (int place = 0, count = 0; place < tile.count; count = tile.length) {
        for (; place < tile.count && count < room; ++place) {
          const Entry entry = stand_in(fetch(PASS_OPERANDS, &tile, place), place);
          if (precedes(entry, worst)) list[count++] = entry;
        }
        if (count <= MOST_INSERTED) {
          sort_by_insertion(list, count);
        } else {
          sort_by_digits(&list, &spare, count);
        }
        worst = list[tile.length - 1];
      }
      for (int place = 0; place < tile.length; ++place)
        put(PASS_OPERANDS, &tile, place, real_entry(&tile, list[place]));
    }
  }
    )cl";

}  // namespace clfuse::detail
