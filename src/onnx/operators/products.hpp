// Matrix products.
#pragma once

#include "elementwise.hpp"

namespace clfuse::detail::importer {

inline Symbol lower_gemm(Call& c) {
  if (c[0].rank() != 2 || c[1].rank() != 2)
    fail({"its factors must be matrices: ", c[0].shape(), " and ", c[1].shape()});
  const auto scaled = [&](const Symbol& x, std::string_view name) {
    return c.real(name, 1) == 1 ? x : as_type(x * c.real(name, 1), x.type());
  };
  const Symbol product = scaled(
      matmul(c.flag("transA") ? transpose(c[0]) : c[0], c.flag("transB") ? transpose(c[1]) : c[1]),
      "alpha");
  if (c.has(2) && !broadcasts_to(c[2].shape(), product.shape()))
    fail({"its third input, ", c[2].shape(), ", does not broadcast to ", product.shape()});
  return c.has(2) && c.real("beta", 1) != 0 ? product + scaled(c[2], "beta") : product;
}

inline Symbol input_to(const Symbol& x, int at) { return x.beside(x.node().input[at]); }
inline bool applies(const Symbol& x, const Operator& f) { return *x.node().op == f; }

/// Looks beneath conversions between floats.
inline Symbol uncast(Symbol x) {
  for (const ValueGraph& graph = x.draft().graph; graph[x.id()].converts();) {
    const Symbol from = input_to(x, 0);
    if (!is_floating(x.type()) || !is_floating(from.type())) break;
    x = from;
  }
  return x;
}

/// The scores, if a value is PyTorch's `where(isnan(softmax(scores)), 0, softmax(scores))`.
inline std::optional<Symbol> scores_of_safe_softmax(const Call& c, const Symbol& given) {
  const auto input = [](const Symbol& x, int at) { return uncast(input_to(x, at)); };
  const Symbol choice = uncast(given);
  if (!applies(choice, op::where) || !applies(input(choice, 0), op::isnan)) return {};
  const Symbol weights = input(choice, 2);
  if (input(input(choice, 0), 0).id() != weights.id() || literal(c, input_to(choice, 1)) != 0 ||
      weights.shape() != choice.shape() || weights.rank() < 2)
    return {};
  // A sketch holds each value once, so a guess at the scores is checked by their softmax.
  Symbol scores = weights;
  for (const Operator* f : {&op::multiply, &op::exp, &op::subtract}) {
    if (!applies(scores, *f)) return {};
    scores = input_to(scores, 0);
  }
  if (uncast(softmax(scores, -1)).id() != weights.id()) return {};
  return scores;
}

/// PyTorch multiplies both queries and keys by the root of attention's scale. Matrix units take
/// plain factors faster, so the product is scaled instead, before it is rounded.
inline Symbol product_of(const Call& c, const Symbol& a, const Symbol& b) {
  if (!applies(a, op::multiply) || !applies(b, op::multiply) || !is_floating(a.type()))
    return matmul(a, b);
  const Symbol root = input_to(a, 1), first = input_to(a, 0), second = input_to(b, 0);
  const Exact number = literal(c, root).value_or(0);
  // Without a smaller one, the product might overflow.
  if (root.id() != input_to(b, 1).id() || !(number > 1.0 / 16 && number <= 1) ||
      first.info() != a.info() || second.info() != b.info())
    return matmul(a, b);
  const Symbol product = matmul(first, second);
  return convert(
      op::retype, product.type(),
      as_type(product, computed_as(product.type())) * static_cast<double>(number * number));
}

inline Symbol lower_matmul(Call& c) {
  const std::optional<Symbol> scores = scores_of_safe_softmax(c, c[0]);
  if (!scores) return product_of(c, c[0], c[1]);
  const std::int64_t keys = scores->shape()[-1];
  const Symbol weights =
      guarded_softmax(*scores, c.positions(keys), filled(c.sketch, Type::int64, {}, keys));
  return matmul(convert(op::retype, c[0].type(), weights), c[1]);
}

/// An equation of Einsum, with a letter for each axis. Digits stand for the axes of an ellipsis.
struct Equation {
  std::vector<std::string> inputs;
  std::string output, summed;
  std::map<char, int> last_use;  ///< The last input with each letter.

  explicit Equation(const Call& c) {
    const auto* attribute = c.attribute("equation", Call::Attribute::STRING);
    std::string text = attribute ? attribute->s() : "";
    std::erase(text, ' ');
    const std::size_t arrow = std::min(text.find("->"), text.size());
    std::size_t begin = 0, widest = 0;
    std::map<char, int> uses;
    for (int input = 0; input < c.count(); ++input) {
      const std::size_t end = input + 1 < c.count() ? text.find(',', begin) : arrow;
      if (end > arrow) fail({"its equation needs a term for each input"});
      const std::size_t axes = c[input].rank();
      const std::size_t unnamed = axes - std::min(axes, std::max<std::size_t>(end - begin, 3) - 3);
      inputs.push_back(letters(text.substr(begin, end - begin), unnamed));
      if (inputs.back().size() != axes) fail({"its equation does not fit ", c[input].shape()});
      for (const char letter : inputs.back()) {
        ++uses[letter];
        last_use[letter] = input;
        if (letter <= '9') widest = std::max(widest, unnamed);
      }
      begin = end + 1;
    }
    const bool is_implicit = arrow == text.size();
    output = letters(is_implicit ? "..." : text.substr(arrow + 2), widest);
    for (const char letter : output) {
      if (uses.erase(letter) == 0) fail({"the result in its equation has an unknown letter"});
    }
    for (const auto& [letter, count] : uses)
      (is_implicit && count == 1 ? output : summed) += letter;
  }

  static std::string letters(std::string term, std::size_t unnamed) {
    const std::size_t dots = term.find("...");
    if (dots != std::string::npos) term.erase(dots, 3);
    for (const char letter : term) {
      if ((letter | ' ') < 'a' || (letter | ' ') > 'z') fail({"its equation is malformed"});
      if (term.find(letter) != term.rfind(letter)) fail({"diagonals are not supported"});
    }
    if (dots != std::string::npos) term.insert(dots, std::string("01234567"), max_rank - unnamed);
    return term;
  }
};

/// The sum of `a * b` over some axes, which it keeps. The ranks are equal.
inline Symbol summed_product(Symbol a, Symbol b, const Ints& axes) {
  broadcast("equation", a.shape(), b.shape());
  Ints order = counting(0, a.rank()), shared;
  for (const std::int64_t axis : axes) {
    if (a.shape()[axis] == b.shape()[axis]) {
      shared.push_back(axis);
      std::erase(order, axis);
      order.push_back(axis);
    } else if (a.shape()[axis] == 1) {
      b = as_type(sum(b, axis, true), b.type());
    } else {
      a = as_type(sum(a, axis, true), a.type());
    }
  }
  if (shared.empty()) return a * b;
  const auto as_rows = [&](const Symbol& x) {
    if (shared[0] == x.rank() - 1) return x;
    const Symbol ordered = permute(x, order);
    Ints extents = extents_of(ordered);
    extents.resize(order.size() - shared.size());
    extents.push_back(elements_in(ordered, std::ssize(extents), x.rank()));
    return reshape(ordered, extents);
  };
  return unsqueeze(contract(as_rows(a), as_rows(b)), shared);
}

inline Symbol lower_einsum(Call& c) {
  if (c.count() == 0) fail({"it has no input"});
  const Equation equation(c);
  const std::string all = equation.output + equation.summed;
  const int kept = static_cast<int>(equation.output.size());
  const int axes = checked_rank("equation", static_cast<int>(all.size()));
  const auto aligned = [&](int input) {
    const std::string& term = equation.inputs[input];
    AxisMap map;
    for (int axis = 0; axis < std::ssize(term); ++axis)
      map.set(axis, axes - 1 - static_cast<int>(all.find(term[term.size() - 1 - axis])));
    return relabel(c[input], axes, map);
  };
  // Each axis is summed as soon as no later input has it, or the time would grow with them all.
  Symbol terms = aligned(0);
  for (int input = 1; input < c.count(); ++input) {
    const Symbol next = aligned(input);
    Ints finished;
    for (int axis = kept; axis < axes; ++axis) {
      if (std::max(equation.last_use.at(all[axis]), 1) == input) finished.push_back(axis);
    }
    terms = summed_product(terms, next, finished);
  }
  if (axes == kept) return terms;
  const Ints summed = counting(kept, axes);
  return c.count() > 1 ? squeeze(terms, summed) : as_type(sum(terms, summed), terms.type());
}

// clang-format off
inline constexpr Row product_rows[] = {
    {"Einsum", 12, many, "equation", lower_einsum},
    {"Gemm", 1, 3, "alpha beta transA transB", lower_gemm},
    {"MatMul", 1, 2, "", lower_matmul},
};
// clang-format on

}  // namespace clfuse::detail::importer
