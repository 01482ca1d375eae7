// Computes small values of a sketch on the host, for the shapes and axes that a model computes.
//
// It reads the primitives, not ONNX's operators, so that each of those is lowered in one way only.
#pragma once

#include <cmath>
#include <map>
#include <set>

#include "elements.hpp"

namespace clfuse::detail::importer {

class HostValues {
 public:
  explicit HostValues(const Sketch& sketch) : graph_(sketch.draft().graph) {}

  /// `given` may be null.
  void add_input(const Symbol& input, const std::string& name, const DynamicTensor* given) {
    inputs_[input.id()] = {name, given};
  }

  /// The inputs whose values have been read.
  const std::set<std::string>& deciding_inputs() const { return deciding_; }

  /// @throws Error if it needs an input that was not given, a large value, or an unusual operator.
  const Elements& of(const Symbol& x) {
    for (std::vector<int> pending{x.id()}; !pending.empty();) {
      const int at = pending.back();
      if (graph_[at].elements() > most_elements)
        fail({"a shape or a setting depends on a tensor of over ", most_elements, " elements"});
      for (const int input : graph_[at].inputs()) {
        if (!known_.contains(input)) pending.push_back(input);
      }
      if (pending.back() != at) continue;
      if (!known_.contains(at)) known_.emplace(at, compute(at));
      pending.pop_back();
    }
    return known_.at(x.id());
  }

 private:
  static constexpr std::int64_t most_elements = 1 << 12;

  struct GivenInput {
    std::string name;
    const DynamicTensor* tensor = nullptr;
  };

  /// A place is a position along each axis.
  static Shape place_of(std::int64_t offset, Shape shape) {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const std::int64_t extent = shape.from_end(axis);
      shape.set_from_end(axis, offset % extent);
      offset /= extent;
    }
    return shape;
  }

  /// Axes of extent 1 broadcast.
  static std::int64_t offset_of(const Shape& place, const Shape& shape) {
    std::int64_t offset = 0;
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      if (shape.from_end(axis) != 1) offset = offset * shape.from_end(axis) + place.from_end(axis);
    }
    return offset;
  }

  static Exact calculate(const Vertex& vertex, Exact a, Exact b, Exact c) {
    const Operator& f = *vertex.op;
    const auto truth = [](bool holds) { return holds ? 1 : 0; };
    if (vertex.converts()) return a;
    if (f == op::add || f == op::sum) return a + b;
    if (f == op::subtract) return a - b;
    if (f == op::multiply || f == op::prod) return a * b;
    if (f == op::divide) return a / b;
    if (f == op::fmod) return std::fmod(a, b);
    if (f == op::mod) return std::fmod(std::fmod(a, b) + b, b);
    if (f == op::minimum || f == op::min) return std::isnan(b) ? b : std::min(a, b);
    if (f == op::maximum || f == op::max) return std::isnan(b) ? b : std::max(a, b);
    if (f == op::pow) return std::pow(a, b);
    if (f == op::square) return a * a;
    if (f == op::sqrt) return std::sqrt(a);
    if (f == op::reciprocal) return 1 / a;
    if (f == op::negate) return -a;
    if (f == op::abs) return std::abs(a);
    if (f == op::floor) return std::floor(a);
    if (f == op::ceil) return std::ceil(a);
    if (f == op::rint) return std::rint(a);
    if (f == op::where) return a != 0 ? b : c;
    if (f == op::equal) return truth(a == b);
    if (f == op::not_equal) return truth(a != b);
    if (f == op::less) return truth(a < b);
    if (f == op::less_equal) return truth(a <= b);
    if (f == op::greater) return truth(a > b);
    if (f == op::greater_equal) return truth(a >= b);
    if (f == op::logical_not) return truth(a == 0);
    if (f == op::logical_and) return truth(a != 0 && b != 0);
    if (f == op::logical_or) return truth(a != 0 || b != 0);
    refuse(vertex);
  }

  [[noreturn]] static void refuse(const Vertex& vertex) {
    fail({"a shape or a setting depends on an operator that runs only on the device: ",
          vertex.kind == Kind::store ? "scatter" : vertex.op->name});
  }

  Elements compute(int at) {
    const Vertex& vertex = graph_[at];
    if (vertex.port != none) return read_input(inputs_.at(at));
    if (vertex.kind == Kind::tensor) return elements_of(DynamicTensor(vertex.own, vertex.type));
    Elements elements(vertex.elements());
    for (std::int64_t offset = 0; offset < vertex.elements(); ++offset)
      elements[offset] = element(vertex, offset);
    return elements;
  }

  Elements read_input(const GivenInput& input) {
    if (input.tensor == nullptr)
      fail({"a shape or a setting depends on the values of input ", in_quotes(input.name),
            ", which is not given"});
    deciding_.insert(input.name);
    return elements_of(*input.tensor);
  }

  Exact element(const Vertex& vertex, std::int64_t offset) const {
    const Numbers& numbers = vertex.own.numbers;
    Shape place = place_of(offset, vertex.shape);
    const auto read = [&](int input) -> Exact {
      if (input >= vertex.arity) return 0;
      const int source = vertex.input[input];
      return known_.at(source).at(offset_of(place, graph_[source].shape));
    };
    const auto moves_to = [&](Exact position) {
      if (position < 0 || position >= graph_[vertex.input[0]].shape.from_end(vertex.axis()))
        return false;
      place.set_from_end(vertex.axis(), static_cast<std::int64_t>(position));
      return true;
    };
    switch (vertex.kind) {
      case Kind::scalar: return element_at(computed_as(vertex.type), numbers.data());
      case Kind::counter: return rounded_to(vertex.type, offset);
      case Kind::target:
      case Kind::broadcast: return read(0);
      case Kind::store: return updated(vertex, place);
      case Kind::reshape: return known_.at(vertex.input[0])[offset];
      case Kind::relabel:
        place = relabelled(place, vertex.relabelling.inverse(), graph_[vertex.input[0]].rank);
        return read(0);
      case Kind::slice:
      case Kind::pad:
        return read(moves_to(numbers[0] + place.from_end(vertex.axis()) * numbers[2]) ? 0 : 1);
      case Kind::gather: {
        const Exact extent = graph_[vertex.input[0]].shape.from_end(vertex.axis());
        if (!moves_to(read(1) + (read(1) < 0 ? extent : 0))) fail({"an index is out of range"});
        return read(0);
      }
      case Kind::elementwise:
        return rounded_to(vertex.type, calculate(vertex, read(0), read(1), read(2)));
      case Kind::reduce: return reduce_all(vertex);
      default: refuse(vertex);
    }
  }

  /// A long Concat writes its parts to slices.
  Exact updated(const Vertex& update, Shape place) const {
    const Vertex& part = graph_[update.input[0]];
    if (part.kind != Kind::slice) refuse(update);
    const std::int64_t within = place.from_end(part.axis()) - part.own.numbers[0];
    const bool is_written = within >= 0 && within < part.shape.from_end(part.axis());
    if (is_written) place.set_from_end(part.axis(), within);
    const int source = is_written ? update.input[1] : part.input[0];
    return known_.at(source).at(offset_of(place, graph_[source].shape));
  }

  Exact reduce_all(const Vertex& vertex) const {
    const Elements& terms = known_.at(vertex.input[0]);
    if (vertex.elements() != 1) refuse(vertex);
    const bool picks = *vertex.op == op::min || *vertex.op == op::max;
    Exact total = picks ? terms.at(0) : *vertex.op == op::prod ? 1 : 0;
    for (const Exact term : terms) total = calculate(vertex, total, term, 0);
    return rounded_to(vertex.type, total);
  }

  const ValueGraph& graph_;
  std::map<int, GivenInput> inputs_;
  std::map<int, Elements> known_;
  std::set<std::string> deciding_;
};

}  // namespace clfuse::detail::importer
