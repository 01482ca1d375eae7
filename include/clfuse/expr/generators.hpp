// Expressions that have no storage.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "clfuse/expr/arithmetic.hpp"
#include "clfuse/expr/math.hpp"
#include "clfuse/expr/views.hpp"

namespace clfuse {
namespace detail {

/// Each element's row-major position.
template <Type type, std::integral... I>
auto counter(const char* operation, const Context& context, I... extents) {
  check_rank<sizeof...(I)>();
  const Operand operand(checked(operation, {extents...}));
  return make_leaf<Tree<Leaf<Kind::counter, type, std::min<int>(sizeof...(I), max_rank)>>>(
      context, operand, operand.numbers);
}

template <Element T, std::integral... I>
auto filled(const char* operation, const Context& context, T value, I... extents) {
  checked(operation, {extents...});
  return broadcast_to(make_scalar<type_of<T>>(operation, context, Number(value)), extents...);
}

/// How many steps from `begin` stay short of `end`.
template <Scalar T>
std::int64_t count_steps(T begin, T end, T step) {
  if (step == 0) fail({"arange: the step must not be 0"});
  if constexpr (std::integral<T>) {
    if (step > 0 ? end <= begin : end >= begin) return 0;
    const auto distance = [](T low, T high) {
      return static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
    };
    return Integer(step > 0 ? (distance(begin, end) - 1) / distance(0, step) + 1
                            : (distance(end, begin) - 1) / distance(step, 0) + 1);
  } else {
    const double count = __builtin_ceil((end - begin) / step);
    if (!(count <= static_cast<double>(max_elements)))
      fail({"arange: the bounds must be finite and at most 2^59 steps apart"});
    return count > 0 ? static_cast<std::int64_t>(count) : 0;
  }
}

}  // namespace detail

/// Its element type is that of `value`.
template <Element T, std::integral... I>
auto full(const Context& context, T value, I... extents) {
  return detail::filled("full", context, value, extents...);
}

template <Element T = float, std::integral... I>
auto zeros(const Context& context, I... extents) {
  return detail::filled("zeros", context, T(0), extents...);
}

template <Element T = float, std::integral... I>
auto ones(const Context& context, I... extents) {
  return detail::filled("ones", context, T(1), extents...);
}

/// 0, 1, ..., count - 1.
template <Element T = std::int64_t>
auto arange(const Context& context, Integer count) {
  return detail::counter<detail::type_of<T>>("arange", context, count.value);
}

/// begin, begin + step, ..., short of end.
template <Element T, class Bound = std::conditional_t<FloatingElement<T>, double, std::int64_t>>
auto arange(const Context& context, std::type_identity_t<Bound> begin,
            std::type_identity_t<Bound> end, std::type_identity_t<Bound> step = 1) {
  return arange<T>(context, detail::count_steps(begin, end, step)) * step + begin;
}

/// `count` evenly spaced values. The first and the last are exact.
template <FloatingElement T = float>
auto linspace(const Context& context, double first, double last, Integer count) {
  constexpr Type type = detail::type_of<T>;
  // The one step between two values is never taken, and might overflow, as might the distance.
  const double step = count > 2 ? (last / 2 - first / 2) / static_cast<double>(count - 1) * 2 : 0;
  return let(detail::counter<Type::int64>("linspace", context, count.value), [&](const auto& i) {
    const auto from = [&](double end, const auto& steps) {
      return cast<detail::HostType<detail::computed_as(type)>>(steps) * step + end;
    };
    return cast<T>(where(i < (count + 1) / 2, from(first, i), from(last, i - (count - 1))));
  });
}

/// Ones on the diagonal of a matrix, and zeros elsewhere.
template <Element T = float>
auto eye(const Context& context, Integer rows, Integer columns) {
  detail::checked("eye", {rows, columns});
  return cast<T>(detail::counter<Type::int64>("eye", context, rows.value, 1) ==
                 detail::counter<Type::int64>("eye", context, columns.value));
}

template <Element T = float>
auto eye(const Context& context, Integer size) {
  return eye<T>(context, size, size);
}

}  // namespace clfuse
