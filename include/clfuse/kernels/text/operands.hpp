// Turns a kernel's generated lists into its parameters, and into the words that its hook uses.
#pragma once

#include <string_view>

namespace clfuse::detail {

/// Needs ACCESS: how each input, output and index is laid out along a vector.
/// launch/dispatch.hpp packs the struct Arguments.
inline constexpr std::string_view operands_source =
    R"cl(
#ifndef INPUTS
#define INPUTS(X)
#endif
#ifndef INDICES
#define INDICES(X)
#endif
#ifndef SCALARS
#define SCALARS(X)
#endif
#ifndef LIMITS
#define LIMITS(X)
#endif
#ifndef STRIDES
#define STRIDES(X)
#endif
#ifndef FAULTS
#define FAULTS(X)
#endif

#define SLOT(T, name) slot_##name,
  enum { INPUTS(SLOT) OUTPUTS(SLOT) INDICES(SLOT) SLOTS };

  static constant int accesses[SLOTS] = {ACCESS};
#define access_of(slot) accesses[slot]

#define WORD(T, name) T name __attribute__((aligned(8)));
  typedef struct {
    SCALARS(WORD)
    LIMITS(WORD)
    STRIDES(WORD)
    Index size[8] __attribute__((aligned(8)));  // each skeleton names its own
    Axis axis[RANK];
    Layout layout[SLOTS];
  } Arguments;

#define READ(T, name) global const T *name,
#define WRITTEN(T, name) global T *name,
#define NAME(T, name) name,
#ifdef IMAGE_SLOT
#define IMAGE_PARAMETER read_only image2d_t input_image,
#define IMAGE_NAME input_image,
#define LOAD_SLOT(T, name, address) \
    (slot_##name == IMAGE_SLOT && sizeof(T) <= 4 \
         ? load_pixels_##T(input_image, address) \
         : LOAD_AS(T, access_of(slot_##name), name, address))
#else
#define IMAGE_PARAMETER
#define IMAGE_NAME
#define LOAD_SLOT(T, name, address) LOAD_AS(T, access_of(slot_##name), name, address)
#endif
#define BUFFERS \
    INPUTS(READ) \
    OUTPUTS(WRITTEN) \
    FAULTS(WRITTEN) IMAGE_PARAMETER
#define OPERANDS BUFFERS const Arguments* args
#define PASS_OPERANDS \
    INPUTS(NAME) \
    OUTPUTS(NAME) \
    FAULTS(NAME) IMAGE_NAME args
#define FIELD(T, name) T##N name;
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void

  // Arrays indexed in an unrolled loop stay in a GPU's registers. A CPU keeps them in its cache.
#if ON_CPU || !SIMT
#define FOR_ITEMS(k, count) for (int k = 0; k < (count); ++k)
#else
#define FOR_ITEMS(k, count) UNROLLED for (int k = 0; k < (count); ++k)
#endif

  // Of a set with one bit for each slot.
#define IS_IN(set, name) (slot_##name < 63 && ((set) >> slot_##name % 63 & 1))
#define ADDRESS(name) address_of(&args->layout[slot_##name], access_of(slot_##name), &at)
#define LOAD_DIRECT(T, name) LOAD_SLOT(T, name, ADDRESS(name))
  // Beneath a gather the shift is a vector, whose lanes may break up a run.
#define IS_RUN(mode) (mode % EXACT != EMPTY && mode % EXACT != STRIDED)
#define LOAD_SHIFTED(T, name, address, shift) \
    (sizeof(shift) > sizeof(int) && IS_RUN(access_of(slot_##name)) && !lanes_agree(shift) \
         ? load_lanes_##T(name, address) \
         : LOAD_SLOT(T, name, address))
#define LOAD_WHERE(T, name, mask, shift) \
    LOAD_SHIFTED(T, name, masked(ADDRESS(name), mask, shift), shift)
#define STORE(T, name) store_##T(name, access_of(slot_##name) % EXACT, ADDRESS(name), work->name);
#define INDEX_DIRECT(T, name) offsets_of(&args->layout[slot_##name], access_of(slot_##name), &at)
#define SCALAR(T, name) (T##N)(args->name)
    )cl";

}  // namespace clfuse::detail
