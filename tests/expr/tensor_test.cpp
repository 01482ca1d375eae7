#include <array>
#include <cstdint>
#include <list>
#include <numeric>
#include <span>
#include <sstream>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/twin.hpp"

namespace {

namespace cf = clfuse;
using namespace test;
using Floats = std::vector<float>;
using Vector = cf::Tensor<float, 1>;
using Matrix = cf::Tensor<float, 2>;

static_assert(std::is_nothrow_move_constructible_v<Matrix>);
static_assert(std::is_nothrow_move_assignable_v<Matrix>);
static_assert(std::is_nothrow_default_constructible_v<Matrix>);
static_assert(std::copyable<Matrix>);
static_assert(cf::Expression<const Matrix&> && !cf::Expression<float>);
static_assert(cf::rank<Matrix> == 2 && std::same_as<cf::element_t<Matrix>, float>);

template <cf::Expression E>
std::string printed(const E& e) {
  std::ostringstream out;
  out << e;
  return out.str();
}

TEST_CASE("A new tensor reads as zeros, even in memory that another has used") {
  Vector(context(), {1000}, Floats(1000, 7)).to_vector();
  CHECK(Vector(context(), {1000}).to_vector() == Floats(1000, 0));
}

TEST_CASE("Extents come as any mix of integers, an array, or a shape") {
  const cf::Tensor<int, 3> x(context(), {std::size_t{2}, short{3}, 4LL});
  CHECK(shape_of(x) == Dims{2, 3, 4});
  CHECK(x.shape()[1] == 3);
  CHECK(x.size() == 24);
  CHECK(x.context() == context());
  CHECK(shape_of(Matrix(context(), std::array<unsigned, 2>{5, 6})) == Dims{5, 6});
  CHECK(cf::Tensor<float, 3>(context(), x.shape()).shape() == x.shape());
}

TEST_CASE("Values come from any sized range") {
  const Floats values{1, 2, 3};
  const auto check = [&](const auto& range) {
    CHECK(Vector(context(), {3}, range).to_vector() == values);
    Vector x(context(), {3});
    x.copy_from(range);
    CHECK(x.to_vector() == values);
  };
  const float plain[] = {1, 2, 3};
  check(values);
  check(plain);
  check(std::array{1.0F, 2.0F, 3.0F});
  check(std::span(values));
  check(std::list(values.begin(), values.end()));

  Vector x(context(), {3}, {1, 2, 3});
  CHECK(x.to_vector() == values);
  x.copy_from({4, 5, 6});
  CHECK(x.to_vector() == Floats{4, 5, 6});
}

TEST_CASE("The host's values may change as soon as the constructor returns") {
  Floats values(1 << 20, 1);
  const Vector x(context(), {values.size()}, values);
  values.assign(values.size(), 2);
  CHECK_THAT(download(x), equals({{1 << 20}, std::vector<double>(1 << 20, 1)}));
}

TEMPLATE_TEST_CASE("Every element type survives the round trip", "", bool, std::int8_t,
                   std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t,
                   std::int64_t, std::uint64_t, cf::half, cf::bfloat16, float, double) {
  const HostArray values = Random(1).integers({3, 7}, 0, std::same_as<TestType, bool> ? 1 : 127);
  const auto x = upload<TestType, 2>(values);
  CHECK_THAT(download(x), equals(values));
  CHECK(x.read_async().get() == x.to_vector());
}

TEST_CASE("Rank 0 holds one element, and broadcasts") {
  cf::Tensor<float, 0> s(context(), {});
  CHECK(s.size() == 1);
  CHECK(s.item() == 0);
  s = cf::Tensor<float, 0>(context(), {}, {2.5F}) + 1;
  CHECK(s.item() == 3.5F);
  CHECK((Vector(context(), {2}, {1, 2}) + s).to_vector() == Floats{4.5F, 5.5F});
  CHECK(Matrix(context(), {1, 1}, {9}).item() == 9);
}

TEST_CASE("Empty tensors work, and launch nothing") {
  Matrix none(context(), {0, 3}, Floats());
  const Vector row(context(), {3});
  CHECK(launches_of([&] { none = none + row; }) == 0);
  CHECK(shape_of(cf::eval(cf::transpose(none))) == Dims{3, 0});
  CHECK(Matrix(none).to_vector().empty());
  CHECK(none.read_async().get().empty());
  CHECK(none.size() == 0);
}

TEST_CASE("A copy is deep") {
  Vector x(context(), {2}, {1, 2});
  const Vector copy = x;
  x.copy_from({3, 4});
  CHECK(copy.to_vector() == Floats{1, 2});

  const Vector& same = x;
  x = same;
  CHECK(x.to_vector() == Floats{3, 4});
}

TEST_CASE("Earlier views see a copy of equal shape, and keep their storage otherwise") {
  Vector x(context(), {2}, {1, 2});
  const auto view = cf::slice<0>(x, 0, 2);
  const Vector equal(context(), {2}, {3, 4});
  const Vector longer(context(), {3}, {5, 6, 7});
  x = equal;
  CHECK(view.to_vector() == Floats{3, 4});

  SECTION("a copy of another shape") { x = longer; }
  SECTION("a move") { x = Vector(longer); }
  CHECK(x.to_vector() == Floats{5, 6, 7});
  CHECK(view.to_vector() == Floats{3, 4});
}

TEST_CASE("Swapping views exchanges their elements") {
  Vector x(context(), {4}, {1, 2, 3, 4});
  auto front = cf::slice<0>(x, 0, 2), back = cf::slice<0>(x, 2, 4);
  std::swap(front, back);
  CHECK(x.to_vector() == Floats{3, 4, 1, 2});
  swap(front, back);
  CHECK(x.to_vector() == Floats{1, 2, 3, 4});
}

TEST_CASE("Moves and swaps hand over the storage") {
  std::vector<Vector> tensors;
  for (int size = 1; size <= 5; ++size) tensors.push_back({context(), {size}, Floats(size, size)});
  const auto allocations = context().stats().allocations;
  std::swap(tensors[1], tensors[4]);
  tensors.erase(tensors.begin());
  tensors.reserve(100);
  tensors.resize(5);
  CHECK(context().stats().allocations == allocations);
  CHECK(tensors[0].to_vector() == Floats(5, 5));
  CHECK(tensors[3].to_vector() == Floats(2, 2));

  tensors[4] = std::move(tensors[0]);
  CHECK(tensors[4].size() == 5);
  CHECK(tensors[0].size() == 0);
  tensors[0] = tensors[3];
  CHECK(tensors[0].to_vector() == Floats(2, 2));
}

TEST_CASE("A default-constructed tensor takes the shape of its first value") {
  Vector x;
  CHECK(x.size() == 0);
  CHECK(x.to_vector().empty());
  CHECK(Vector(x).size() == 0);

  const Vector source(context(), {2}, {1, 2});
  x = source + 1;
  CHECK(x.to_vector() == Floats{2, 3});
  CHECK(x.context() == context());
}

TEST_CASE("A tensor constructs from an expression, which may give its type") {
  const Vector x(context(), {2}, {1, 2});
  const cf::Tensor deduced = x + 1;
  static_assert(std::same_as<decltype(deduced), const Vector>);
  CHECK(deduced.to_vector() == Floats{2, 3});
  const cf::Tensor<cf::half, 1> converted = x;
  CHECK_THAT(download(converted), equals(download(x)));
}

TEST_CASE("Assignment keeps the shape, and broadcasts a scalar or a lower rank to it") {
  Matrix x(context(), {2, 2});
  x = 5;
  CHECK(x.to_vector() == Floats(4, 5));
  x = Vector(context(), {2}, {1, 2});
  CHECK(x.to_vector() == Floats{1, 2, 1, 2});
}

TEST_CASE("A future holds the values from when the read began, and outlives its tensor") {
  const auto future = [] {
    Vector x(context(), {2}, {1, 2});
    auto read = x.read_async();
    x = x + 1;
    return read;
  }();
  future.wait();
  CHECK(future.ready());
  CHECK(future.get() == Floats{1, 2});
  CHECK((Vector(context(), {2}, {1, 2}) + 1).read_async().get() == Floats{2, 3});
}

TEST_CASE("Tensors and expressions print as nested lists") {
  CHECK(printed(cf::Tensor<float, 0>(context(), {}, {1.5F})) == "1.5");
  CHECK(printed(Vector(context(), {2}, {1, 2}) + 1) == "[2, 3]");
  CHECK(printed(upload<std::uint8_t, 2>(counting({2, 2}) + 65)) == "[[65, 66],\n [67, 68]]");
  CHECK(printed(upload<cf::half, 3>(counting({2, 1, 2}) / 2)) == "[[[0, 0.5]],\n [[1, 1.5]]]");
  CHECK(printed(cf::Tensor<bool, 1>(context(), {2}, {true, false})) == "[1, 0]");
  CHECK(printed(upload<int, 2>(counting({2, 600}))) ==
        "[[0, 1, 2, ..., 597, 598, 599],\n [600, 601, 602, ..., 1197, 1198, 1199]]");
  CHECK(printed(Matrix(context(), {0, 3})) == "[]");
  CHECK(printed(Matrix()) == "[]");
}

}  // namespace
