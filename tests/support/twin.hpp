// A tensor beside its reference, so that a test writes each statement once and runs it on both.
#pragma once

#include <clfuse/clfuse.hpp>
#include <concepts>
#include <cstdint>
#include <utility>

#include "support/host_array.hpp"

namespace test {

/// How many kernels `statements` launch on the shared context.
template <std::invocable Statements>
std::int64_t launches_of(Statements statements) {
  const auto before = context().stats().launches;
  statements();
  return static_cast<std::int64_t>(context().stats().launches - before);
}

/// A generic function of one array, which takes a tensor as well.
template <class F>
concept ArrayFunction = std::invocable<F, const HostArray&>;

/// The view that is the whole tensor.
inline constexpr auto whole = [](auto& x) -> auto& { return x; };

template <clfuse::Element T, int Rank>
struct Twin {
  HostArray host;
  clfuse::Tensor<T, Rank> device;

  explicit Twin(HostArray values) : host(std::move(values)), device(upload<T, Rank>(host)) {}

  /// Checks `value(*this)`, and the launches that it takes.
  template <ArrayFunction Value>
  void check_read(Value value, int launches = 1, int line = __builtin_LINE()) const {
    CAPTURE(line);
    HostArray actual;
    CHECK(launches_of([&] { actual = download(value(device)); }) == launches);
    CHECK_THAT(actual, equals(value(host)));
  }

  /// Checks `view(*this) = value(source)`: what it writes, what it leaves, and its launches.
  template <ArrayFunction View, int SourceRank, ArrayFunction Value>
  void check_write(View view, const Twin<T, SourceRank>& source, Value value, int launches = 1,
                   int line = __builtin_LINE()) {
    CAPTURE(line);
    CHECK(launches_of([&] { view(device) = value(source.device); }) == launches);
    expect(view, value(source.host));
    check();
  }

  /// Does `view(host) = value`.
  template <ArrayFunction View>
  void expect(View view, const HostArray& value) {
    const HostArray positions = counting(host.shape);
    write(host, view(positions), value);
  }

  void check() const { CHECK_THAT(download(device), equals(host)); }
};

}  // namespace test
