// Adds rows of floats through indices, by listing the source rows of each target row and summing
// the lists.
#pragma once

#include <string_view>

namespace clfuse::detail {

/// The first OUTER axes number the rows. The indices do not vary along the others.
inline constexpr std::string_view scatter_lists_source = R"cl(
  // A target row's key is the offset of its first element over UNIT. A list of more than CHUNK rows
  // is summed in parts, which a last launch adds up. There are at most MOST_JOBS parts and lists.
  enum { ROWS, VECTORS, KEYS, UNIT, CHUNK, MOST_JOBS, PART_WORDS, PHASE };

  typedef struct {
    uint first, count;  // of its rows among the members; or of a whole long list, and its parts
    uint part;          // where its sum goes, or its first part lies
  } Job;
#define NONE UINT_MAX

  typedef struct {
    uint members, jobs, parts, long_lists;
  } Counts;

  // Scratch memory, after the sums of parts, which take PART_WORDS for each vector of a row.
  typedef struct {
    global Counts* counts;
    global uint *keys, *places;  // of each source row: its list, and its place in that
    global uint* members;        // the rows, list by list
    global uint* lists;          // for each key: its length, and later its start among the members
    global Job *jobs, *long_lists;
  } Tables;

  INLINE Tables tables_in(global uint* scratch, const Arguments* args) {
    Tables t;
    t.counts = (global Counts*)(scratch + (size_t)args->size[PART_WORDS] * args->size[VECTORS]);
    t.keys = (global uint*)(t.counts + 1);
    t.places = t.keys + args->size[ROWS];
    t.members = t.places + args->size[ROWS];
    t.lists = t.members + args->size[ROWS];
    t.jobs = (global Job*)(t.lists + args->size[KEYS]);
    t.long_lists = t.jobs + args->size[MOST_JOBS];
    return t;
  }

  INLINE Position locate(const Arguments* args, const Index row, const Index vector) {
    Position at;
    if (OUTER > 0) unravel(args->axis, 0, OUTER - 1, row, at.at);
    unravel(args->axis, OUTER, RANK - 1, vector, at.at);
    aim(&at, args->axis, args->layout, -1, true, RAGGED);
    return at;
  }
)cl";

/// Each phase is a launch, unless ONE_GROUP runs them all. Atomics decide the order within the
/// lists and among them, which makes no difference to the sums.
inline constexpr std::string_view list_rows_body = R"cl(
  enum { CLEAR, COUNT, ALLOT, FILL };

  INLINE uint reserve(global uint* counter, const uint count) {
    return ONE_GROUP && GROUP == 1 ? (*counter += count) - count : atomic_add(counter, count);
  }

  INLINE void clear_list(OPERANDS, const Tables* t, const Index row) {
    if (row == 0) *t->counts = (Counts){0, 0, 0, 0};
    Work work;
    evaluate(PASS_OPERANDS, locate(args, row, 0), &work);
    const uint key = work.cell < 0 ? NONE : work.cell / args->size[UNIT];
    t->keys[row] = key;
    if (key == NONE) return;
    if (ONE_GROUP && GROUP == 1) {
      t->lists[key] = 0;
    } else {
      atomic_xchg(&t->lists[key], 0);
    }
  }

  INLINE void allot(const Tables* t, global uint* list, const uint chunk) {
    const uint length = *list, parts = length <= chunk ? 1 : (length - 1) / chunk + 1;
    const uint first = *list = reserve(&t->counts->members, length);
    const uint part = parts == 1 ? NONE : reserve(&t->counts->parts, parts);
    global Job* jobs = t->jobs + reserve(&t->counts->jobs, parts);
    for (uint k = 0; k < parts; ++k)
      jobs[k] = (Job){first + k * chunk, min(chunk, length - k * chunk), part + k};
    if (parts > 1) t->long_lists[reserve(&t->counts->long_lists, 1)] = (Job){first, parts, part};
  }

  INLINE void run_phase(OPERANDS, const Tables* t, const int phase) {
    if (!ONE_GROUP && phase != args->size[PHASE]) return;
    for (Index row = get_global_id(0); row < args->size[ROWS]; row += get_global_size(0)) {
      if (phase == CLEAR) clear_list(PASS_OPERANDS, t, row);
      if (phase == CLEAR || t->keys[row] == NONE) continue;
      global uint* list = &t->lists[t->keys[row]];
      if (phase == COUNT) t->places[row] = reserve(list, 1);
      if (phase == ALLOT && t->places[row] == 0) allot(t, list, args->size[CHUNK]);
      if (phase == FILL) t->members[*list + t->places[row]] = row;
    }
#if ONE_GROUP
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
  }

  KERNEL run(BUFFERS global uint* scratch, const Arguments arguments) {
    const Arguments* args = &arguments;
    const Tables tables = tables_in(scratch, args);
    run_phase(PASS_OPERANDS, &tables, CLEAR);
    run_phase(PASS_OPERANDS, &tables, COUNT);
    run_phase(PASS_OPERANDS, &tables, ALLOT);
    run_phase(PASS_OPERANDS, &tables, FILL);
  }
)cl";

/// Only the device knows how many jobs there are, so the groups share them out themselves.
inline constexpr std::string_view sum_lists_body = R"cl(
  enum { SUM_ROWS, SUM_PARTS };

#define ADD_TO_TARGET(T, name) \
    Address address = ADDRESS(name); \
    address.first = LANE_AT(Index, work.cell, 0); \
    address.each = work.cell; \
    const TermN sum = from_element(LOAD_AS(T, access_of(slot_##name), name, address)) + total; \
    store_##T(name, access_of(slot_##name) % EXACT, address, to_element(sum));

  INLINE void commit(OPERANDS, const Position at, const TermN total) {
    Work work;
    evaluate(PASS_OPERANDS, at, &work);
    OUTPUTS(ADD_TO_TARGET)
  }

  typedef struct {
    global const uint *next, *last;
    Index row, vector;
  } Reader;

  INLINE Reader reader_of(global const uint* rows, const uint count, const Index vector) {
    return (Reader){rows, rows + count - 1, *rows, vector};
  }

  // The number of the next row is loaded while this one is added.
  INLINE TermN read_term(OPERANDS, Reader* reader) {
    const Position at = locate(args, reader->row, reader->vector);
    reader->next += reader->next != reader->last;
    reader->row = *reader->next;
    Work work;
    evaluate(PASS_OPERANDS, at, &work);
    return work.term;
  }

  // Most lists of floats span so few binary places that a sum in double is exact, and much quicker
  // than bins. Returns whether this one does, which depends on its terms and not on their order.
  INLINE bool sum_narrow_list(OPERANDS, Reader reader, const uint count, TermN* total) {
#ifdef cl_khr_fp64
    if (sizeof(Term) > 4) return false;
    doubleN sum = 0;
    uintN largest = 0, smallest = UINT_MAX;
    for (uint k = 0; k < count; ++k) {
      const floatN term = convert(float, read_term(PASS_OPERANDS, &reader));
      const uintN size = as(uint, term) & INT_MAX;
      sum += convert(double, term);
      largest = max(largest, size);
      smallest = min(smallest, size - 1);  // A zero wraps round, and so does not count.
    }
    *total = convert(Term, sum);
    const intN high = as(int, largest >> 23), low = as(int, smallest >> 23);
    const int carries = 32 - clz(count - 1);
    return every((high < 255) & (high - low + carries + FLT_MANT_DIG <= DBL_MANT_DIG));
#else
    return false;
#endif
  }

  INLINE void run_job(OPERANDS, const Job job, global const uint* rows, global Sum* parts,
                      const Index vector) {
    const bool of_rows = args->size[PHASE] == SUM_ROWS, is_part = of_rows && job.part != NONE;
    const size_t vectors = args->size[VECTORS];
    Reader reader = reader_of(rows, job.count, vector);
    const Position first = locate(args, reader.row, vector);
    TermN total;
    if (job.part != NONE || !sum_narrow_list(PASS_OPERANDS, reader, job.count, &total)) {
      Sum sum = empty_sum();
      if (of_rows) {
        for (uint k = 0; k < job.count; ++k) add_term(&sum, read_term(PASS_OPERANDS, &reader));
      } else {
        for (uint k = 0; k < job.count; ++k) add_sum(&sum, parts[(job.part + k) * vectors + vector]);
      }
      if (is_part) {
        parts[job.part * vectors + vector] = sum;
        return;
      }
      total = value_of(&sum);
    }
    commit(PASS_OPERANDS, first, total);
  }

  KERNEL run(BUFFERS global uint* scratch, const Arguments arguments) {
    const Arguments* args = &arguments;
    const Tables t = tables_in(scratch, args);
    const bool of_rows = args->size[PHASE] == SUM_ROWS;
    const Index vectors = args->size[VECTORS], groups = get_num_groups(0);
    const Index items = (of_rows ? t.counts->jobs : t.counts->long_lists) * vectors;
    const Index share = (items + groups * GROUP - 1) / (groups * GROUP) * GROUP;
    const Index start = (Index)get_group_id(0) * share, end = min(start + share, items);
    for (Index item = start + (Index)get_local_id(0); item < end; item += GROUP) {
      const Job job = (of_rows ? t.jobs : t.long_lists)[item / vectors];
      run_job(PASS_OPERANDS, job, t.members + job.first, (global Sum*)scratch, item % vectors);
    }
  }
)cl";

}  // namespace clfuse::detail
