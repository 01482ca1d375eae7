// CLFUSE_UPDATE_GOLDEN=1 rewrites the stored kernel instead of failing on a difference.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>

#include "runtime/fixtures.hpp"
#include "support/program.hpp"
#include "support/twin.hpp"

namespace {

namespace cf = clfuse;
using namespace test;
using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;
using Kind = cf::ArgumentKind;
using Matrix = cf::Tensor<float, 2>;
using Halves = cf::Tensor<cf::half, 1>;

constexpr auto layer = [](const auto& x, const auto& bias) {
  return pad<1>(transpose(x) * 2 + bias, 1, 1, -1);
};
using Layer = decltype(layer(Matrix(), Halves()));
using Sum = decltype(Matrix() + Halves() * 2);
using Pair = decltype(cf::tuple(Matrix() + 1, Matrix() > 0));
using MixedRanks = decltype(cf::tuple(Matrix() + 1, Halves() + 1));

static_assert(cf::kernel_count<Matrix> == 1);
static_assert(cf::kernel_count<const Layer&> == 1);
static_assert(cf::kernel_count<Pair> == 1);
static_assert(cf::kernel_count<MixedRanks> == 2);

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

static_assert(contains(cf::kernel_source<Sum>, "kernel "));
static_assert(cf::kernel_source<Sum>.size() > cf::kernel_hooks<Sum>.size());
static_assert(contains(cf::kernel_hooks<Sum>, "half"));
static_assert(!contains(cf::kernel_hooks<MixedRanks, 0>, "half"));
static_assert(contains(cf::kernel_hooks<MixedRanks, 1>, "half"));

template <cf::Evaluable E, class Field>
constexpr bool has_arguments(Field cf::Argument::*field, std::initializer_list<Field> expected) {
  return std::ranges::equal(cf::argument_layout<E>, expected, {}, field);
}

static_assert(has_arguments<Sum>(&cf::Argument::kind,
                                 {Kind::input, Kind::input, Kind::output, Kind::scalar}));
static_assert(has_arguments<Sum>(&cf::Argument::type, {cf::Type::float32, cf::Type::float16,
                                                       cf::Type::float32, cf::Type::float32}));
static_assert(has_arguments<Layer>(&cf::Argument::kind,
                                   {Kind::input, Kind::input, Kind::output, Kind::index,
                                    Kind::scalar, Kind::scalar, Kind::limit}));

TEST_CASE("kernel_source is a complete program") {
  CHECK(build(cf::kernel_source<Layer>).getInfo<CL_PROGRAM_KERNEL_NAMES>() == "run");
}

TEST_CASE("A kernel reads as its stored copy does, and computes what it says") {
  const auto golden = std::filesystem::path(__FILE__).replace_filename("golden/padded_layer.cl");
  const std::string hooks(cf::kernel_hooks<Layer>);
  if (std::getenv("CLFUSE_UPDATE_GOLDEN") != nullptr) runtime_test::write_file(golden, hooks);
  CHECK(hooks == runtime_test::read_file(golden));

  const Twin<float, 2> x(counting({3, 5}));
  const Twin<cf::half, 1> bias(counting({3}) / 4);
  CHECK_THAT(download(layer(x.device, bias.device)), equals(layer(x.host, bias.host)));
}

TEST_CASE("explain says what will run, and neither builds nor launches") {
  const Matrix a(context(), {32, 32});
  const Matrix b(context(), {32, 32});
  const cf::Stats before = context().stats();
  CHECK_THAT(cf::explain(a * b), StartsWith("1 launch on " + context().device().name) &&
                                     ContainsSubstring("planned at compile time") &&
                                     ContainsSubstring("float[32, 32]"));
  CHECK_THAT(cf::explain(cf::tuple(a + 1, cf::slice<0>(b, 0, 3))), StartsWith("2 launches"));
  CHECK_THAT(cf::explain(cf::slice<0>(b, 0, 0)), StartsWith("0 launches"));
  CHECK(context().stats().builds == before.builds);
  CHECK(context().stats().launches == before.launches);
}

TEST_CASE("What an expression holds twice is loaded and computed once") {
  const Matrix a(context(), {32, 32});
  const Matrix b(context(), {32, 32});
  CHECK_THAT(cf::explain(a * b), ContainsSubstring("loads 2, operations 1,"));
  CHECK_THAT(cf::explain(a * a), ContainsSubstring("loads 1, operations 1,"));
  const auto h = a + b * 2;
  CHECK_THAT(cf::explain(h * h), ContainsSubstring("loads 2, operations 3,"));
  const auto held = cf::let(a + b * 2, [](const auto& v) { return v * v; });
  CHECK_THAT(cf::explain(held), ContainsSubstring("loads 2, operations 3,") &&
                                    ContainsSubstring("planned at compile time"));
}

}  // namespace
