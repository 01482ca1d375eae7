// Dense row-major storage on a device.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <utility>
#include <vector>

#include "clfuse/expr/assign.hpp"
#include "clfuse/expr/host_values.hpp"

namespace clfuse {
namespace detail {

template <bool matches>
void check_extent_count() {
  static_assert(matches, "Tensor: the number of extents must equal the rank");
}

template <bool element, bool rank_in_range>
constexpr bool check_tensor_type() {
  static_assert(element,
                "Tensor: elements must be float, double, half, bfloat16, bool or integers");
  static_assert(rank_in_range, "Tensor: the rank must be from 0 to 8");
  return true;
}

template <bool same_rank>
void check_initial_rank() {
  static_assert(same_rank, "Tensor: the expression must have the tensor's rank");
}

/// The part of a tensor that is the same for every type and rank.
class TensorBase {
 public:
  const Shape& shape() const { return operand_.numbers; }
  /// The number of elements.
  std::int64_t size() const { return operand_.storage ? shape().elements() : 0; }
  /// @throws Error if the tensor is default-constructed or moved from.
  const Context& context() const { return storage().context(); }

  [[gnu::noinline]] friend Input input_of(const TensorBase& x) {
    return {&x.context(), &x.shape(), &x.operand_, 1};
  }
  friend bool has_storage(const TensorBase& x) { return x.operand_.storage != nullptr; }

 protected:
  explicit TensorBase(int rank) noexcept { operand_.numbers = Shape::filled(rank, 0); }

  /// The elements are left undefined.
  [[gnu::noinline]] TensorBase(const Context& context, const Shape& shape, Type type) {
    const std::int64_t count = checked("Tensor", shape).elements();
    if (type == Type::float64 && !context.device().has_double) {
      fail({"Tensor: the device has no double: ", context.device().name});
    }
    try {
      operand_.storage =
          std::make_shared<Storage>(context, static_cast<std::size_t>(count * traits(type).bytes));
    } catch (const Error& error) {
      fail({"Tensor: cannot hold ", traits(type).name, shape, ": ", error.what()});
    }
    operand_.numbers = shape;
  }

  TensorBase(TensorBase&& other) noexcept : TensorBase(other.shape().rank()) {
    std::swap(operand_, other.operand_);
  }
  TensorBase& operator=(TensorBase&& other) noexcept {
    TensorBase taken(std::move(other));
    std::swap(operand_, taken.operand_);
    return *this;
  }
  ~TensorBase() = default;

  /// Writes in place if the shapes are equal, so that views of this tensor see the copy.
  [[gnu::noinline]] void copy_elements(const TensorBase& other, Type type) {
    if (!has_storage(other)) {
      *this = TensorBase(shape().rank());
      return;
    }
    if (has_storage(*this)) {
      common_context("assign", {input_of(*this), input_of(other)});
      if (shape() == other.shape()) return copy(other.storage(), storage());
    }
    TensorBase fresh(other.context(), other.shape(), type);
    copy(other.storage(), fresh.storage());
    *this = std::move(fresh);
  }

  Storage& storage() const {
    if (!operand_.storage)
      fail({"Tensor: it has no storage: it is default-constructed or moved from"});
    return *operand_.storage;
  }

 private:
  Operand operand_;
};

/// Asks for a tensor whose elements are about to be written.
struct Unwritten {};

}  // namespace detail

/// The extents of a tensor: a braced list of integers, an array, or the shape of an expression.
template <int Rank>
struct Extents : Shape {
  template <std::convertible_to<Integer>... I>
  Extents(I... extents) : Shape{Integer(extents)...} {
    detail::check_extent_count<sizeof...(I) == Rank>();
  }
  template <std::integral I, std::size_t count>
  Extents(const std::array<I, count>& extents)
      : Extents(std::apply([](auto... each) { return Extents(each...); }, extents)) {}
  Extents(const Shape& shape) : Shape(shape) {
    if (shape.rank() != Rank)
      detail::fail({"Tensor: the rank is ", Rank, ", but the shape is ", shape});
  }
};

/// A value: a copy is deep, and a move hands over the storage. Work on it is asynchronous.
template <class T, int Rank>
class Tensor : public detail::TensorBase {
  static_assert(detail::check_tensor_type<Element<T>, (Rank >= 0 && Rank <= max_rank)>());
  static constexpr Type type = detail::type_of<T>;

 public:
  using clfuse_tree = detail::TensorTree<type, Rank>;
  using value_type = T;
  static constexpr bool is_writable = true;

  /// Has no storage, and takes the context and shape of whatever is first assigned to it.
  Tensor() noexcept : TensorBase(Rank) {}

  /// Reads as zeros.
  Tensor(const Context& context, const Extents<Rank>& extents)
      : TensorBase(context, extents, type) {
    detail::fill_zero(storage());
  }

  /// `values` are in row-major order, and may be freed on return.
  template <SizedRange R>
  Tensor(const Context& context, const Extents<Rank>& extents, R&& values)
      : TensorBase(context, fitting(extents, std::size(values)), type) {
    detail::upload_values<T>(storage(), values);
  }
  Tensor(const Context& context, const Extents<Rank>& extents, std::initializer_list<T> values)
      : Tensor(context, extents, detail::Span<T>(values.begin(), static_cast<int>(values.size()))) {
  }

  Tensor(detail::Unwritten, const Context& context, const Shape& shape)
      : TensorBase(context, shape, type) {}

  template <Expression E>
  Tensor(const E& e) : Tensor(detail::Unwritten{}, e.context(), e.shape()) {
    if constexpr (rank<E> == Rank) {
      detail::assign(*this, e);
    } else {
      detail::check_initial_rank<rank<E> == Rank>();
    }
  }

  Tensor(const Tensor& other) : Tensor() { copy_elements(other, type); }
  Tensor(Tensor&&) noexcept = default;
  Tensor& operator=(const Tensor& other) {
    copy_elements(other, type);
    return *this;
  }
  Tensor& operator=(Tensor&&) noexcept = default;
  ~Tensor() = default;

  /// Writes in place. The value must broadcast to this tensor's shape.
  template <Operable V>
  Tensor& operator=(const V& value) {
    if constexpr (Expression<V> && detail::tree_t<V>::node.rank == Rank) {
      if (!has_storage(*this)) return *this = Tensor(value);
    }
    detail::assign(*this, value);
    return *this;
  }

  template <SizedRange R>
  void copy_from(R&& values) {
    detail::Storage& destination = storage();
    detail::expect_count("copy_from", shape(), std::size(values));
    detail::upload_values<T>(destination, values);
  }
  void copy_from(std::initializer_list<T> values) {
    copy_from(detail::Span<T>(values.begin(), static_cast<int>(values.size())));
  }

  /// Waits for the elements, in row-major order.
  std::vector<T> to_vector() const {
    if (!has_storage(*this)) return {};
    return detail::read_values<T>(storage().bytes() / sizeof(T), [&](void* data) {
      detail::download(storage(), data, storage().bytes());
    });
  }

  /// Waits for the one element.
  T item() const {
    if (size() != 1)
      detail::fail({"item: the tensor must have one element: its shape is ", shape()});
    T value{};
    detail::download(storage(), &value, sizeof value);
    return value;
  }

  auto read_async() const { return Future<T>(storage()); }

 private:
  static const Shape& fitting(const Shape& shape, std::size_t count) {
    detail::expect_count("Tensor", detail::checked("Tensor", shape), count);
    return shape;
  }
};

template <Expression E>
Tensor(const E&) -> Tensor<element_t<E>, rank<E>>;

/// Computes an expression into a new tensor.
template <Expression E>
Tensor<element_t<E>, rank<E>> eval(const E& e) {
  return e;
}

}  // namespace clfuse
