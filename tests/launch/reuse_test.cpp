// What a statement keeps from earlier runs: programs, memory, and the results of tuning.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <new>
#include <string>

#include "runtime/fixtures.hpp"
#include "support/twin.hpp"

namespace {

thread_local std::size_t heap_allocations = 0;

}  // namespace

// These serve the whole test program. Drivers launch through malloc, and so are not counted.
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  ++heap_allocations;
  if (void* memory = std::malloc(std::max<std::size_t>(bytes, 1))) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace {

namespace cf = clfuse;
using namespace test;

TEST_CASE("New scalars build nothing, and new extents only a few variants") {
  const cf::Context ctx({.cache_dir = ""});
  const auto check = [&](std::int64_t count, double scale, double shift) {
    const HostArray x = counting({count});
    const auto value = upload<float, 1>(x, ctx) * scale + shift;
    REQUIRE_THAT(download(value), equals(x * scale + shift));
  };
  for (const double scalar : {0.0, 1.0, -1.0, 0.5, 2.0}) check(100, scalar, 2);
  CHECK(ctx.stats().builds == 1);
  for (std::int64_t count = 1; count < 5000; count += 1 + count / 16) check(count, 3, 4);
  CHECK(ctx.stats().builds <= 3);
}

TEST_CASE("A repeated statement allocates nothing, on the host or the device") {
  Twin<float, 1> x(counting({1000}));
  const auto step = [](auto& a, int amount) { a = flip<0>(a) + amount; };
  step(x.device, 0);
  step(x.host, 0);
  constexpr int repeats = 100;
  const std::size_t device_before = context().stats().allocations;
  const std::size_t heap_before = heap_allocations;
  for (int amount = 0; amount < repeats; ++amount) step(x.device, amount);
  const std::size_t heap_after = heap_allocations;
  CHECK(heap_after == heap_before);
  CHECK(context().stats().allocations == device_before);
  for (int amount = 0; amount < repeats; ++amount) step(x.host, amount);
  x.check();
}

TEST_CASE("Tuning updates a tensor once, and serves later contexts") {
  const runtime_test::ScratchFolder folder;
  const HostArray values = counting({20'001});
  const auto update = [&](cf::Tune tune) {
    const cf::Context ctx({.cache_dir = folder.path(), .tune = tune});
    auto x = upload<float, 1>(values, ctx);
    x += 1;
    CHECK_THAT(download(x), equals(values + 1));
    return ctx.stats();
  };
  CHECK(update(cf::Tune::rapid).builds > 1);
  // Without their programs, a second search would have to build its candidates again.
  std::filesystem::remove_all(folder.path() / "programs");
  const cf::Stats second = update(cf::Tune::rapid);
  CHECK(second.builds == 1);
  CHECK(second.launches == 1);
  CHECK(update(cf::Tune::none).builds == 0);
}

}  // namespace
