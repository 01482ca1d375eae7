// The graph of one statement, as plain constexpr data.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "clfuse/core/list.hpp"
#include "clfuse/core/shape.hpp"
#include "clfuse/core/types.hpp"
#include "clfuse/graph/axes.hpp"
#include "clfuse/graph/operators.hpp"

namespace clfuse::detail {

/// The primitives. What types do not know about a node comes at run time as its operand, whose
/// numbers are given here in braces.
enum class Kind : std::uint8_t {
  tensor,     ///< {shape}: reads dense storage.
  target,     ///< {shape}: dense storage that is written.
  scalar,     ///< {bits, serial number}
  counter,    ///< {shape}: each element's row-major position.
  broadcast,  ///< (x) {shape}
  reshape,    ///< (x) {shape}
  slice,      ///< (x) {start, count, step} along one axis.
  window,     ///< (x) {count, stride, taps, dilation} along one axis. The taps are a new last axis.
  sort,     ///< (x) {count}: positions along one axis, of the largest first. Only `count` are set.
  pad,      ///< (x, other) {start, count, 1}: a slice that gives `other`, or 0, outside x.
  relabel,  ///< (x): moves, drops or adds axes.
  gather,   ///< (x, indices) along one axis; the other axes broadcast.
  elementwise,  ///< (operands...)
  reduce,       ///< (x) along a set of axes, which keep extent 1.
  contract,     ///< (a * b): a sum whose two factors are computed apart, as in a matrix product.
  scan,         ///< (x) along one axis.
  store,        ///< (views of a target, value). If the outermost is a gather `along`, it scatters.
};

constexpr bool takes_operand(Kind kind) { return kind <= Kind::pad; }

/// Whether a node needs a pass over whole rows, and so shapes the kernel that holds it.
constexpr bool is_collective(Kind kind) {
  return kind == Kind::reduce || kind == Kind::contract || kind == Kind::scan || kind == Kind::sort;
}

inline constexpr int max_inputs = 4;
/// Stands where a position in a list is absent.
inline constexpr int none = -1;

struct Node {
  Kind kind = Kind::tensor;
  Type type = Type::float32;
  int rank = 0;
  const Operator* op = &op::none;
  Type operand_type = type;  ///< What the inputs are converted to.
  AxisSet along = 0;
  AxisMap relabelling{};   ///< From the input's axes to the node's.
  AxisSet single = 0;      ///< Axes known to have extent 1.
  bool exclusive = false;  ///< Of a scan: each result leaves out its own element.
  bool is_nested = false;  ///< Of a product: it may be computed within a factor of another.
  int arity = 0;
  int input[max_inputs] = {none, none, none, none};
  int operand = none;

  /// The one axis of a slice, pad, gather or scan.
  constexpr int axis() const { return __builtin_ctz(along); }
  /// The axes along which the value may change.
  constexpr AxisSet varying() const { return all_axes(rank) & ~single; }
};

inline Node with_inputs(Node node, std::initializer_list<int> inputs) {
  node.arity = 0;
  for (const int input : inputs) node.input[node.arity++] = input;
  return node;
}

/// Whether two nodes do the same to their inputs and operands.
constexpr bool same_operation(const Node& a, const Node& b) {
  return a.kind == b.kind && a.type == b.type && a.rank == b.rank && a.along == b.along &&
         a.relabelling == b.relabelling && a.exclusive == b.exclusive && *a.op == *b.op;
}

/// Each node comes after its inputs. The stores are the roots.
using Graph = List<Node>;

/// The run-time numbers of one operand.
using Numbers = Shape;

}  // namespace clfuse::detail
