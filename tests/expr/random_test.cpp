#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "support/host_reductions.hpp"
#include "support/operator_cases.hpp"
#include "support/program.hpp"

namespace {

namespace cf = clfuse;
using namespace test;
using Catch::Matchers::WithinAbs;
using Words = std::array<std::uint32_t, 4>;

constexpr std::uint64_t seed = 0xfedc'ba98'7654'3210;

/// Philox4x32-10 of the counter (block, stream), low words first.
Words philox(std::uint64_t block, std::uint64_t stream, std::uint64_t key) {
  const auto low = [](std::uint64_t x) { return static_cast<std::uint32_t>(x); };
  const auto high = [](std::uint64_t x) { return static_cast<std::uint32_t>(x >> 32); };
  Words x{low(block), high(block), low(stream), high(stream)};
  for (std::uint32_t round = 0; round < 10; ++round) {
    const std::uint64_t a = 0xd251'1f53ULL * x[0], b = 0xcd9e'8d57ULL * x[2];
    x = {high(b) ^ x[1] ^ (low(key) + round * 0x9e37'79b9U), low(b),
         high(a) ^ x[3] ^ (high(key) + round * 0xbb67'ae85U), low(a)};
  }
  return x;
}

/// The leading bits of one word for a float, and of two for a double.
template <std::floating_point T>
double host_uniform(std::int64_t position, int stream) {
  constexpr int per_block = sizeof(Words) / sizeof(T);
  const Words words = philox(position / per_block, stream, seed);
  const std::int64_t at = position % per_block;
  if (std::same_as<T, float>) return std::ldexp(words[at] >> 8, -24);
  return std::ldexp((std::uint64_t{words[2 * at]} << 32 | words[2 * at + 1]) >> 11, -53);
}

/// Box and Muller's transform of each pair of uniforms.
template <std::floating_point T>
double host_normal(std::int64_t position, int stream) {
  const Exact radius = std::sqrt(-2 * std::log(1.0L - host_uniform<T>(position & ~1, stream)));
  const Exact angle = 2 * std::numbers::pi_v<Exact> * host_uniform<T>(position | 1, stream);
  return radius * (position % 2 == 0 ? std::cos(angle) : std::sin(angle));
}

HostArray host_draw(double (*element)(std::int64_t, int), int stream, std::int64_t count,
                    std::int64_t first = 0) {
  return tabulate({count}, [&](const Dims& at) { return element(first + at[0], stream); });
}

// The vectors are from tests/kat_vectors of Random123, by D. E. Shaw Research.
TEST_CASE("Philox4x32-10 gives its published answers, on the device and on the host") {
  struct Vector {
    std::uint64_t block, stream, key;
    Words answer;
  };
  const Vector vectors[] = {{0, 0, 0, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
                            {~0ULL, ~0ULL, ~0ULL, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
                            {0x85a308d3'243f6a88,
                             0x03707344'13198a2e,
                             0x299f31d0'a4093822,
                             {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}}};

  using Uniform = decltype(cf::uniform(std::declval<cf::Rng&>(), 1));
  const cl::Program program = build(std::string(cf::kernel_source<Uniform>) + R"cl(
    kernel void answer(global uint4* words, ulong block, ulong stream, ulong key) {
      *words = philox(block, key, stream);
    })cl");
  cl::KernelFunctor<cl::Buffer, cl_ulong, cl_ulong, cl_ulong> kernel(program, "answer");
  cl::CommandQueue queue = context().opencl_queue();
  const cl::Buffer buffer(context().opencl_context(), CL_MEM_READ_WRITE, sizeof(Words));

  for (const auto& [block, stream, key, answer] : vectors) {
    CHECK(philox(block, stream, key) == answer);
    Words words{};
    kernel(cl::EnqueueArgs(queue, cl::NDRange(1)), buffer, block, stream, key);
    queue.enqueueReadBuffer(buffer, CL_TRUE, 0, sizeof words, words.data());
    CHECK(words == answer);
  }
}

TEMPLATE_TEST_CASE("Each draw is the next Philox stream of its seed", "[kernels][oclgrind]", float,
                   double) {
  constexpr int count = 203;
  cf::Rng rng(context(), seed);
  for (int stream = 0; stream < 4; stream += 2) {
    const auto uniform = cf::uniform<TestType>(rng, count);
    const auto normal = cf::normal<TestType>(rng, count);
    const auto [uniforms, normals] = cf::eval(cf::tuple(uniform, normal));
    CHECK_THAT(download(uniforms), equals(host_draw(host_uniform<TestType>, stream, count)));
    // OpenCL allows cospi 4 ulps, and log and sqrt 3.
    CHECK_THAT(download(normals), equals(host_draw(host_normal<TestType>, stream + 1, count),
                                         8 * std::numeric_limits<TestType>::epsilon()));
  }
}

TEST_CASE("Positions past 2^32 draw from their own blocks") {
  constexpr std::int64_t first = (std::int64_t{1} << 40) - 13;
  cf::Rng rng(context(), seed);
  CHECK_THAT(download(cf::slice<0>(cf::uniform(rng, first + 50), first, first + 50)),
             equals(host_draw(host_uniform<float>, 0, 50, first)));
}

TEST_CASE("Draws of one type in one statement differ, and a copy of an Rng repeats them") {
  cf::Rng rng(context(), seed);
  cf::Rng copy = rng;
  const auto first = cf::uniform(rng, 40), second = cf::uniform(rng, 40);
  const HostArray gap =
      host_draw(host_uniform<float>, 0, 40) - host_draw(host_uniform<float>, 1, 40);
  CHECK_THAT(download(first - second), equals(gap));
  CHECK_THAT(download(cf::uniform(copy, 40) - second), equals(gap));
  CHECK_THAT(download(cf::uniform(copy, 40) - second), equals(gap * 0));
}

TEMPLATE_TEST_CASE("Normals have the same bits at every vector width", "", float, double) {
  cf::Rng rng(context(), seed);
  auto normal = cf::normal<TestType>(rng, 10'001);
  const HostArray expected = download(normal);
  for (const int width : {1, 2}) {
    CAPTURE(width);
    const cf::Tensor<TestType, 1> y(context(), normal.shape());
    run_at_width(width, cf::detail::recipe_of<cf::Tuple<decltype(normal)>>,
                 {{input_of(y), input_of(normal)}});
    CHECK_THAT(download(y), equals(expected));
  }
}

TEST_CASE("Normals have the same bits through views and in a reduction", "[kernels]") {
  cf::Rng rng(context(), seed);
  const auto normal = cf::normal(rng, 37, 51);
  const HostArray stored = download(normal);
  const auto view = [](const auto& x) { return transpose(pad<0>(slice<1>(x, -2, 0, -3), 1, 0)); };
  CHECK_THAT(download(view(normal)), equals(view(stored)));
  CHECK_THAT(download(cf::max<1>(normal)), equals(max<1>(stored)));
}

TEST_CASE("Draws have the moments of their distributions") {
  constexpr int count = 1 << 20;
  cf::Rng rng(context(), 1);
  // Within four standard errors, which follow from the moment of twice the power.
  const auto check_moments = [](const HostArray& x, const std::vector<double>& moments) {
    for (const int power : {1, 2, 3, 4}) {
      double total = 0;
      for (const double value : x.values) total += std::pow(value, power);
      const double error = std::sqrt((moments[2 * power] - std::pow(moments[power], 2)) / count);
      CHECK_THAT(total / count, WithinAbs(moments[power], 4 * error));
    }
  };
  check_moments(download(cf::uniform(rng, count)), (1 / (counting({9}) + 1)).values);
  check_moments(download(cf::normal(rng, count)), {1, 0, 1, 0, 3, 0, 15, 0, 105});
}

TEMPLATE_TEST_CASE("Narrow uniforms round down, and so stay below 1", "", cf::half, cf::bfloat16) {
  constexpr int count = 1 << 15;
  const double step = format_of<TestType>.ulp(0.5);
  cf::Rng rng(context(), seed);
  const HostArray drawn = download(cf::uniform<TestType>(rng, count));
  CHECK_THAT(drawn, equals(map(host_draw(host_uniform<float>, 0, count),
                               [&](double x) { return x - std::fmod(x, step); })));
  CHECK(std::ranges::max(drawn.values) == 1 - step);
}

TEST_CASE("A draw may have no axes, or no elements") {
  cf::Rng rng(context(), seed);
  CHECK(cf::uniform(rng).item() == host_uniform<float>(0, 0));
  CHECK(cf::normal<cf::half>(rng, 0).to_vector().empty());
  CHECK_THROWS_WITH(cf::normal(rng, -1), Catch::Matchers::StartsWith("normal: "));
}

}  // namespace
