// Checks many elementwise expressions against host references in one statement, since building a
// kernel takes far longer than running it. A statement that names more than 48 tensors, counting
// results and repeats, is split, and takes four times as long to compile.
#pragma once

#include <array>
#include <clfuse/clfuse.hpp>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <iomanip>
#include <sstream>
#include <utility>
#include <vector>

#include "support/catch.hpp"
#include "support/context.hpp"
#include "support/numbers.hpp"
#include "support/schedules.hpp"

namespace test {

/// The operands of one element.
using Row = std::array<Exact, 3>;

/// The schedule's own choice. On a CPU it is wide, and takes much longer to build than 4.
inline constexpr int default_width = 0;

/// A function of the first one, two or three operands.
template <class F>
concept Reference = std::invocable<F, Exact> || std::invocable<F, Exact, Exact> ||
    std::invocable<F, Exact, Exact, Exact>;

template <clfuse::Expression E, Reference F>
struct Case {
  const char* name;
  E expression;
  F reference;
  Tolerance tolerance;

  /// An integer result wraps round.
  Exact operator()(const Row& row) const {
    using T = clfuse::element_t<E>;
    using Result = std::conditional_t<std::integral<T>, T, Exact>;
    if constexpr (std::invocable<F, Exact>) {
      return static_cast<Result>(reference(row[0]));
    } else if constexpr (std::invocable<F, Exact, Exact>) {
      return static_cast<Result>(reference(row[0], row[1]));
    } else {
      return static_cast<Result>(reference(row[0], row[1], row[2]));
    }
  }
};

/// States that an expression has elements of type T, and the values of `reference`.
template <clfuse::Element T, clfuse::Expression E, Reference F>
Case<E, F> gives(const char* name, const E& expression, F reference, Tolerance tolerance = {}) {
  static_assert(std::same_as<clfuse::element_t<E>, T>);
  return {name, expression, reference, tolerance};
}

/// Every pair of special values, and then random ones. The count is odd, so vectors leave a tail.
template <clfuse::Element A, clfuse::Element B, clfuse::Element C>
std::vector<Row> sample_rows() {
  std::mt19937_64 random;
  std::vector<Row> rows;
  const std::vector<Exact> seconds = special_values<B>(), thirds = special_values<C>();
  for (const Exact a : special_values<A>()) {
    for (const Exact b : seconds) rows.push_back({a, b, thirds[random() % thirds.size()]});
  }
  for (const std::size_t count = (rows.size() + 500) | 1; rows.size() < count;) {
    rows.push_back({random_value<A>(random), random_value<B>(random), random_value<C>(random)});
  }
  return rows;
}

/// Runs a statement without temporaries at a vector width that only the tuner might choose.
inline void run_at_width(int width, const clfuse::detail::Recipe& recipe,
                         std::initializer_list<TargetAndValue> stores) {
  using namespace clfuse::detail;
  const std::vector<const Operand*> operands = operands_of(stores);
  const clfuse::DeviceTraits& device = context().device();
  const BoundPlan plan(recipe, operands, device);
  for (const BoundStep& step : plan.steps()) {
    run_launches(plan, step,
                 configure_map(step.problem, {.width = width, .unroll = 1, .group = 1}, device));
  }
}

template <clfuse::Element T>
std::vector<Exact> exact_values(const clfuse::Tensor<T, 1>& tensor) {
  const std::vector<T> values = tensor.to_vector();
  return {values.begin(), values.end()};
}

/// One assertion, which shows the first few wrong elements. Integers have no `format`.
inline void report(const char* name, const std::vector<Row>& rows,
                   const std::vector<Exact>& results, const std::vector<Exact>& expected,
                   const Tolerance& tolerance, const Format* format) {
  REQUIRE(results.size() == rows.size());
  std::ostringstream examples;
  int wrong = 0;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const auto [a, b, c] = rows[at];
    const bool right = format != nullptr
                           ? is_close(results[at], expected[at], a, tolerance, *format)
                           : results[at] == expected[at];
    if (right || ++wrong > 4) continue;
    examples << std::setprecision(20) << "\n(" << a << ", " << b << ", " << c << ") gives "
             << results[at] << ", not " << expected[at];
  }
  INFO(name << examples.str());
  CHECK(wrong == 0);
}

/// Tensors a, b and c that hold the rows, and the checks of expressions over them.
template <clfuse::Element A, clfuse::Element B = A, clfuse::Element C = A>
class Samples {
  std::vector<Row> rows_;

 public:
  explicit Samples(std::vector<Row> rows = sample_rows<A, B, C>()) : rows_(std::move(rows)) {}

  const clfuse::Tensor<A, 1> a = column<A>(0);
  const clfuse::Tensor<B, 1> b = column<B>(1);
  const clfuse::Tensor<C, 1> c = column<C>(2);

  /// OpenCL C has other rules at width 1 than for vectors: true is 1, and small integers widen.
  template <int... widths, clfuse::Expression... E, Reference... F>
  void check(const Case<E, F>&... cases) const {
    static_assert(sizeof...(widths) > 0);
    for (const int width : {widths...}) {
      CAPTURE(width);
      [&](clfuse::Tensor<clfuse::element_t<E>, 1>... results) {
        if constexpr (((widths == default_width) || ...)) {
          if (width == default_width) clfuse::tie(results...) = clfuse::tuple(cases.expression...);
        }
        if (width != default_width) {
          run_at_width(width, clfuse::detail::recipe_of<clfuse::Tuple<E...>>,
                       {{input_of(results), input_of(cases.expression)}...});
        }
        (compare(cases, results), ...);
      }(clfuse::Tensor<clfuse::element_t<E>, 1>(context(), a.shape())...);
    }
  }

 private:
  template <clfuse::Element T>
  clfuse::Tensor<T, 1> column(int at) const {
    std::vector<T> values;
    values.reserve(rows_.size());
    for (const Row& row : rows_) values.push_back(saturated<T>(row[at]));
    return {context(), {values.size()}, values};
  }

  template <clfuse::Expression E, Reference F, clfuse::Element T>
  void compare(const Case<E, F>& one, const clfuse::Tensor<T, 1>& result) const {
    std::vector<Exact> expected(rows_.size());
    for (std::size_t at = 0; at < rows_.size(); ++at) expected[at] = one(rows_[at]);
    report(one.name, rows_, exact_values(result), expected, one.tolerance,
           std::integral<T> ? nullptr : &format_of<T>);
  }
};

}  // namespace test
