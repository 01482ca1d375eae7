// Several results from one statement: `tie(u, v) = tuple(e1, e2)`.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "clfuse/expr/tensor.hpp"

namespace clfuse {

/// Values to be computed together.
template <Operable... V>
struct Tuple {
  std::tuple<V...> values;
};

namespace detail {

template <bool matches>
void check_tie_size() {
  static_assert(matches, "tie: there must be as many values as targets");
}

template <Operable V>
auto hold_value(const V& value) {
  if constexpr (Scalar<V>) {
    return value;
  } else {
    return hold(value);
  }
}

template <class T>
concept AnyTensor = std::derived_from<T, TensorBase> && !std::is_const_v<T>;

/// Gives a default-constructed tensor the shape of its value, and takes it back unless committed.
template <Expression Target>
class Provision {
 public:
  template <Operable V>
  Provision(Target& target, const V& value) : target_(target) {
    if constexpr (AnyTensor<Target> && Expression<V> && tree_t<V>::node.rank == rank<Target>) {
      if (has_storage(target)) return;
      target = Target(Unwritten{}, value.context(), value.shape());
      provisional_ = true;
    }
  }
  Provision(const Provision&) = delete;
  ~Provision() {
    if constexpr (AnyTensor<Target>) {
      if (provisional_) target_ = Target();
    }
  }
  void commit() { provisional_ = false; }

 private:
  Target& target_;
  bool provisional_ = false;
};

template <AnyTree... Stores, Expression... Targets, Expression... Values>
void run_pairs(std::tuple<const Targets&, const Values&>... pairs) {
  std::apply([](const auto&... each) { run<Stores...>({input_of(each)...}); },
             std::tuple_cat(pairs...));
}

template <Expression... Targets, Operable... V>
void assign_all(const std::tuple<V...>& values, Targets&... targets) {
  if constexpr (sizeof...(Targets) != sizeof...(V)) {
    check_tie_size<sizeof...(Targets) == sizeof...(V)>();
  } else if constexpr (!(Assignment<Targets, V>::valid && ...)) {
    (Assignment<Targets, V>::check(), ...);
  } else {
    std::apply(
        [&](const V&... value) {
          [&](Provision<Targets>&&... provisions) {
            [&](const auto&... right) {
              run_pairs<typename Assignment<Targets, V>::Store...>(
                  std::tie(std::as_const(targets), right)...);
            }(Assignment<Targets, V>::right_side(targets, value)...);
            (provisions.commit(), ...);
          }(Provision<Targets>(targets, value)...);
        },
        values);
  }
}

}  // namespace detail

/// Targets to be written together, as if every value were computed before any write.
template <Expression... Targets>
class Tie {
 public:
  explicit Tie(Targets&&... targets) : targets_(std::forward<Targets>(targets)...) {}
  Tie(const Tie&) = default;
  Tie& operator=(const Tie&) = delete;

  /// @throws Error if two targets overlap.
  template <Operable... V>
  Tie& operator=(const Tuple<V...>& tuple) {
    std::apply([&](auto&... targets) { detail::assign_all(tuple.values, targets...); }, targets_);
    return *this;
  }

 private:
  std::tuple<Targets...> targets_;  // References to named ones, and temporary views themselves.
};

template <Expression... Targets>
Tie<Targets...> tie(Targets&&... targets) {
  return Tie<Targets...>(std::forward<Targets>(targets)...);
}

template <Operable... V>
auto tuple(const V&... values) {
  return Tuple<decltype(detail::hold_value(values))...>{{detail::hold_value(values)...}};
}

/// Computes the values into new tensors.
template <Expression... E>
std::tuple<Tensor<element_t<E>, rank<E>>...> eval(const Tuple<E...>& tuple) {
  std::tuple<Tensor<element_t<E>, rank<E>>...> results;
  std::apply([&](auto&... targets) { detail::assign_all(tuple.values, targets...); }, results);
  return results;
}

/// Exchanges the elements of two views.
template <detail::AnyTree Tree>
void swap(Expr<Tree, true>& a, Expr<Tree, true>& b) {
  clfuse::tie(a, b) = clfuse::tuple(b, a);
}

}  // namespace clfuse

// The general std::swap would go through a copy of one view, which is the same elements, and lose
// them.
namespace std {
using clfuse::swap;  // NOLINT(misc-unused-using-decls)
}  // namespace std
