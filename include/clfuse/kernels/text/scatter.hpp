// Writes through indices, an element at a time.
#pragma once

#include <string_view>

namespace clfuse::detail {

inline constexpr std::string_view scatter_head = R"cl(
#define LOAD LOAD_DIRECT
#define INDEX(name) INDEX_DIRECT(Index, name)
  typedef struct {
    IndexN cell;
    VECTOR(Term) term;
    OUTPUTS(FIELD)
  } Work;
)cl";

inline constexpr std::string_view scatter_source = R"cl(
#define WRITE(T, name) name[cell] = work.name;

  INLINE void evaluate_at(OPERANDS, const Index element, Work* work) {
    Position at;
    unravel(args->axis, 0, RANK - 1, element, at.at);
    aim(&at, args->axis, args->layout, -1, true, false);
    evaluate(PASS_OPERANDS, at, work);
  }
)cl";

// A CPU has few cores and slow atomics. So each goes through all the elements in order, and writes
// those in its own SHARE of the target's cells. Floats go by way of a binned sum for each cell.
inline constexpr std::string_view ordered_scatter_body = R"cl(
  enum { ELEMENTS, SHARE, CELLS };
#if ADDS && FLOATING
#define SUMS global Sum *sums,
#define ADD(T, name) \
    Sum sum = sums[cell]; \
    add_term(&sum, work.term); \
    sums[cell] = sum;
#define COMMIT(T, name) \
    if (value != 0) name[cell] = to_element(from_element(name[cell]) + value);
#else
#define SUMS
#define ADD(T, name) \
    name[cell] = to_element((Term)((ulong)from_element(name[cell]) + (ulong)work.term));
#endif

  KERNEL run(BUFFERS SUMS const Arguments arguments) {
    const Arguments* args = &arguments;
    const Index first = (Index)get_group_id(0) * args->size[SHARE];
    const Index end = min(first + args->size[SHARE], args->size[CELLS]);
#if ADDS && FLOATING
    for (Index cell = first; cell < end; ++cell) sums[cell] = empty_sum();
#endif
    for (Index element = 0; element < args->size[ELEMENTS]; ++element) {
      Work work;
      evaluate_at(PASS_OPERANDS, element, &work);
      const Index cell = work.cell;
      if (cell < first || cell >= end) continue;
      if (ADDS) {
        OUTPUTS(ADD)
      } else {
        OUTPUTS(WRITE)
      }
    }
#if ADDS && FLOATING
    for (Index cell = first; cell < end; ++cell) {
      const Sum sum = sums[cell];
      const Term value = value_of(&sum);
      OUTPUTS(COMMIT)
    }
#endif
  }
)cl";

// Each phase is a launch, and uses only atomics whose order cannot matter. The last element for
// each cell of the target becomes its owner, and alone writes it. To add, the others first put
// their terms into the owner's tally. With more terms than cells there are no owners: each cell has
// COPIES tallies, so that groups seldom contend for one.
inline constexpr std::string_view scatter_body =
    R"cl(
  enum { CLEAR, CLAIM, SCALE, ADD, COMMIT, CLEAR_COPIES, SCALE_COPIES, COMMIT_COPIES };
  enum { ITEMS, BLOCKS, PHASE, OWNERS, TALLIES, COPIES, PITCH };

  INLINE Tally tally_at(const Arguments* args, global uint* owners, const Index place) {
    const Tally tally = {owners + args->size[OWNERS] + place, args->size[TALLIES]};
    return tally;
  }

#define ADD_SUM(T, name) \
    if (!is_zero(&sum)) name[cell] = to_element(plus_sum(from_element(name[cell]), sum));

  INLINE void visit_element(OPERANDS, global uint* owners, const Index element, const int phase) {
    Work work;
    evaluate_at(PASS_OPERANDS, element, &work);
    const Index cell = work.cell;
    if (cell < 0) return;
    if (phase == CLEAR) atomic_xchg(&owners[cell], 0);
    if (phase == CLEAR && ADDS) clear(tally_at(args, owners, element));
    if (phase == CLAIM) atomic_max(&owners[cell], (uint)element);
    if (phase == SCALE || phase == ADD) {
      const Index copy = (Index)get_group_id(0) & (args->size[COPIES] - 1);
      const Tally tally = tally_at(
          args, owners, args->size[OWNERS] > 0 ? owners[cell] : copy * args->size[PITCH] + cell);
      if (phase == SCALE) note_scale(tally, work.term);
      if (phase == ADD) add_term(tally, work.term);
    }
    if (phase != COMMIT || owners[cell] != (uint)element) return;
    if (ADDS) {
      Sum sum = {0, 0, {0, 0, 0, 0}};
      collect(&sum, tally_at(args, owners, element));
      OUTPUTS(ADD_SUM)
    } else {
      OUTPUTS(WRITE)
    }
  }

#define FOR_COPIES(place) \
    for (Index place = cell; place < args->size[TALLIES]; place += args->size[PITCH])

  INLINE void scale_copies(OPERANDS, global uint* owners, const Index cell) {
    uint largest = 0;
    FOR_COPIES(place) largest = max(largest, PART_OF(tally_at(args, owners, place), EXPONENT));
    FOR_COPIES(place) PART_OF(tally_at(args, owners, place), EXPONENT) = largest;
  }

  INLINE void commit_copies(OPERANDS, global uint* owners, const Index cell) {
    Sum sum = {0, 0, {0, 0, 0, 0}};
    FOR_COPIES(place) collect(&sum, tally_at(args, owners, place));
    OUTPUTS(ADD_SUM)
  }

  INLINE void run_phase(OPERANDS, global uint* owners, const int phase) {
    const Index blocks = SIMT ? 1 : args->size[BLOCKS];
    const Index first = (Index)get_group_id(0) * blocks * GROUP + (Index)get_local_id(0);
    for (Index item = first; item < min(first + blocks * GROUP, args->size[ITEMS]); item += GROUP) {
      if (phase <= COMMIT) visit_element(PASS_OPERANDS, owners, item, phase);
      if (phase == CLEAR_COPIES) clear(tally_at(args, owners, item));
      if (phase == SCALE_COPIES) scale_copies(PASS_OPERANDS, owners, item);
      if (phase == COMMIT_COPIES) commit_copies(PASS_OPERANDS, owners, item);
    }
  }

  // One program serves every phase, and each has its own copy of the loop without what it ignores.
  KERNEL run(BUFFERS global uint* owners, const Arguments arguments) {
    const Arguments* args = &arguments;
#define RUN_IF(applies, phase) \
    if (applies && args->size[PHASE] == phase) run_phase(PASS_OPERANDS, owners, phase)
    RUN_IF(true, CLEAR);
    RUN_IF(true, CLAIM);
    RUN_IF(ADDS && FLOATING, SCALE);
    RUN_IF(ADDS, ADD);
    RUN_IF(true, COMMIT);
    RUN_IF(ADDS, CLEAR_COPIES);
    RUN_IF(ADDS && FLOATING, SCALE_COPIES);
    RUN_IF(ADDS, COMMIT_COPIES);
  }
    )cl";

}  // namespace clfuse::detail
