// What the planner produces: steps, each the work of one kernel.
//
// A kernel runs over one index space. Views compute nothing: they only change the frame through
// which the nodes beneath them see that space, and at launch each frame folds into strides.
#pragma once

#include <cstdint>

#include "clfuse/graph/node.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// Maps a node's axes onto those of a scope, or of the kernel's space if the scope is none.
struct Frame {
  int scope = none;
  AxisMap axes{};

  constexpr bool operator==(const Frame&) const = default;
};

/// The input side of a reshape, slice, pad, gather or nested product, whose result lies in the
/// parent frame.
struct Scope {
  int view = none;
  Frame parent{};
  /// A reshape run backwards: the scope is its result and the parent holds its input. This lets a
  /// kernel keep the space of a reduction whose result is reshaped.
  bool inverse = false;
  int mask = none;      ///< The value that tells which lanes lie inside the input, if any may not.
  int position = none;  ///< The value that holds a gather's indices.
};

enum class Role : std::uint8_t {
  load,      ///< (mask, positions...) of a tensor or a temporary
  counter,   ///< (mask, positions...)
  inside,    ///< (mask, positions...): whether a pad is within its input
  scalar,    ///<
  position,  ///< (mask, indices): the indices of a gather, or -1 where they are bad or masked
  pick,      ///< (mask, indices): those of a gather that are sure to be good
  valid,     ///< (position, or none for always)
  choose,    ///< (condition, value, other value or none for 0)
  compute,   ///< (operands...)
  total,     ///< (term): the result of a reduction or a scan
  store,     ///< (value, position if it scatters) to a target or a temporary
};

/// One node seen through one frame: a variable of the kernel.
struct Value {
  Role role = Role::compute;
  int node = none;
  Frame frame{};
  Type type = Type::float32;
  int input[max_inputs] = {none, none, none, none};
  int pass = 0;       ///< The pass over a row that computes it; of a total, that sums its terms.
  int last_pass = 0;  ///< That uses it.

  /// Whether a later pass needs it. Scalars and totals are there for every pass anyway.
  constexpr bool is_kept() const {
    return last_pass > pass && role != Role::scalar && role != Role::total;
  }
};

/// A node whose shape, seen through a frame, must be the kernel's space. Types cannot promise it.
struct Assumption {
  int node = none;
  Frame frame{};
  bool is_output = false;  ///< If not, the node is a reduction or a scan and its input is meant.
};

/// Why a node is stored by a kernel of its own.
enum class Cut : std::uint8_t {
  no,
  other_rows,
  other_shape,
  tangled,
  arguments,
  costly,
  layout,
  aliasing
};

/// What the planner, or a launch that knows the shapes, has ruled out.
struct Choices {
  List<Cut> cut;              ///< For each node. A store that is cut goes through a temporary.
  List<int> part;             ///< For each node. Only outputs of one part share a kernel.
  int argument_bytes = 1024;  ///< The least that OpenCL's full profile promises.

  constexpr explicit Choices(int nodes) : cut(nodes), part(nodes) {}
};

/// One result of a step.
struct Output {
  int node = none;   ///< A store, or a node that is cut.
  int value = none;  ///< The node to compute.
  int into = none;   ///< The views of a target, or `node` for its temporary.
};

/// Each has a family of skeletons.
enum class Pattern : std::uint8_t { map, reduce, scan, sort, scatter, contract, attend };
inline constexpr int pattern_count = 7;

constexpr bool multiplies(Pattern pattern) { return pattern >= Pattern::contract; }

/// The pattern that a node imposes on the step that it anchors or that it is the store of.
constexpr Pattern pattern_of(const Node& node) {
  switch (node.kind) {
    case Kind::reduce: return Pattern::reduce;
    case Kind::contract: return Pattern::contract;
    case Kind::scan: return Pattern::scan;
    case Kind::sort: return Pattern::sort;
    default: return node.kind == Kind::store && node.along != 0 ? Pattern::scatter : Pattern::map;
  }
}

struct Step {
  Pattern pattern = Pattern::map;
  int anchor = none;  ///< The reduction or scan whose input is the space; else the first output is.
  int nested = none;  ///< A product within the first factor of the anchor.
  int passes = 0;     ///< Over each row, before the one that stores.
  Cut reason = Cut::no;
  List<Value> values;  ///< Each after its inputs; the stores come last.
  List<Assumption> assumptions;
};

struct Plan {
  List<Scope> scopes;
  List<Step> steps;
};

}  // namespace clfuse::detail
CLFUSE_END_COLD
