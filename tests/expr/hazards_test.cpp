// The ways in which expression libraries have gone wrong.
#include <array>
#include <clocale>
#include <cstdint>
#include <future>
#include <locale>
#include <string>
#include <vector>

#include "support/twin.hpp"

namespace {

namespace cf = clfuse;
using namespace test;
using Catch::Matchers::ContainsSubstring;
using Floats = std::vector<float>;
using Vector = cf::Tensor<float, 1>;

TEST_CASE("Operands of one type need not be the same") {
  const Vector a(context(), {2}, {1, 2});
  const Vector b(context(), {2}, {10, 20});
  CHECK((a + a).to_vector() == Floats{2, 4});
  CHECK((a + b).to_vector() == Floats{11, 22});
  CHECK((b + b).to_vector() == Floats{20, 40});

  const auto h = a * 3;
  CHECK((h + h).to_vector() == Floats{6, 12});
  CHECK((h + a * 5).to_vector() == Floats{8, 16});
}

TEST_CASE("An expression outlives its tensors, its scalars and its context's handle") {
  const auto expression = [] {
    const cf::Context ctx;
    const std::vector<float> scale{3};
    return Vector(ctx, {2}, {1, 2}) * scale[0];
  }();
  CHECK(expression.to_vector() == Floats{3, 6});
}

TEST_CASE("An expression reads its tensors when it is evaluated") {
  Vector a(context(), {2}, {1, 2});
  const auto tripled = a * 3;
  const Vector kept = cf::eval(tripled);
  a.copy_from({10, 20});
  CHECK(tripled.to_vector() == Floats{30, 60});
  CHECK(kept.to_vector() == Floats{3, 6});
}

/// CTest points LOCPATH at this locale.
class GermanLocale {
  // The C++ library's own loader ignores LOCPATH, so streams get their commas from this facet.
  struct Commas : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };

 public:
  GermanLocale() { REQUIRE(std::setlocale(LC_ALL, "de_DE.UTF-8") != nullptr); }
  GermanLocale(const GermanLocale&) = delete;
  ~GermanLocale() { std::locale::global(previous_); }

 private:
  std::locale previous_ = std::locale::global({std::locale(), new Commas});
};

TEST_CASE_METHOD(GermanLocale, "A decimal comma reaches neither kernels nor messages") {
  REQUIRE(std::to_string(0.5) == "0,500000");
  const cf::Context ctx({.cache_dir = ""});
  const Vector a(ctx, {2000}, Floats(2000, 1.5F));
  CHECK((a * a + 0.25).to_vector() == Floats(2000, 2.5F));
  CHECK_THROWS_WITH(a.item(), ContainsSubstring("[2000]"));
}

TEST_CASE("Threads share a context, a kernel and an input") {
  constexpr int rounds = 300;
  const Vector step(context(), {1}, {1});
  const auto count_up = [&](int thread) {
    Vector total(context(), {100 + thread % 2});
    for (int round = 0; round < rounds; ++round) total = cf::flip<0>(total) + step * thread;
    return total.to_vector();
  };
  std::array<std::future<Floats>, 6> totals;
  for (int thread = 0; thread < std::ssize(totals); ++thread) {
    totals[thread] = std::async(std::launch::async, count_up, thread);
  }
  for (int thread = 0; thread < std::ssize(totals); ++thread) {
    CHECK(totals[thread].get() == Floats(100 + thread % 2, rounds * thread));
  }
}

TEST_CASE("A statement that ran on aligned views runs at every offset", "[kernels][oclgrind]") {
  const Twin<std::uint8_t, 1> x(counting({200}));
  for (int offset = 0; offset <= 17; ++offset) {
    x.check_read([&](const auto& a) { return slice<0>(a, offset, offset + 183); });
  }
}

TEST_CASE("Positions past 2^31 and 2^32 do not wrap", "[kernels][oclgrind]") {
  constexpr std::int64_t side = 1'000'003;
  const auto positions = cf::reshape(cf::arange(context(), side * side), side, side);
  for (const std::int64_t top : {(1LL << 31) / side, (1LL << 32) / side, side - 41LL}) {
    const auto block = cf::slice<1>(cf::slice<0>(positions, top - 1, top + 40), -131, side);
    const HostArray expected =
        (counting({41, 1}) + (top - 1)) * side + counting({131}) + (side - 131);
    CHECK_THAT(cf::explain(block), ContainsSubstring("WIDE 1"));
    CHECK_THAT(download(block), equals(expected));
  }
}

TEST_CASE("Tensors are read with 64-bit indices beneath a huge pad", "[kernels][oclgrind]") {
  constexpr std::int64_t far = std::int64_t{1} << 33;
  const Twin<float, 2> x(counting({20, 37}));
  const auto padded = cf::slice<0>(cf::pad<0>(x.device, far, far, -1), far - 9, far + 28);
  const auto value = padded + cf::pad<0>(x.device, 17, 0);
  CHECK_THAT(cf::explain(value), ContainsSubstring("WIDE 1"));
  CHECK_THAT(download(value), equals(pad<0>(x.host, 9, 8, -1) + pad<0>(x.host, 17, 0)));
}

TEST_CASE("A tensor of more than 2^32 elements is written and read", "[.large]") {
  constexpr std::int64_t count = (std::int64_t{1} << 32) + 1001;
  cf::Tensor<std::uint8_t, 1> x = cf::cast<std::uint8_t>(cf::arange(context(), count) % 251);
  x += 1;
  for (const std::int64_t first : Dims{0, (1LL << 31) - 1000, count - 2000}) {
    const auto expected = [&](const Dims& at) { return (first + at[0]) % 251 + 1; };
    CHECK_THAT(download(cf::slice<0>(x, first, first + 2000)), equals(tabulate({2000}, expected)));
  }
}

}  // namespace
