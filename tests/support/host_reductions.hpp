// The reference for reductions, scans and what is composed of them, in the library's spellings.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "support/twin.hpp"

namespace test {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline HostArray exp(const HostArray& x) {
  return map(x, [](double value) { return std::exp(value); });
}
inline HostArray log(const HostArray& x) {
  return map(x, [](double value) { return std::log(value); });
}
inline HostArray rsqrt(const HostArray& x) {
  return map(x, [](double value) { return 1 / std::sqrt(value); });
}
inline HostArray square(const HostArray& x) { return x * x; }

template <std::same_as<HostArray>... Values>
std::vector<HostArray> tuple(const Values&... values) {
  return {values...};
}

// Reductions.

/// The terms of one result, in row-major order.
using Terms = std::vector<double>;

/// No axes means all of them.
inline HostArray reduction(const HostArray& x, const std::vector<int>& axes, bool keeps,
                           const std::function<double(const Terms&)>& total) {
  Dims kept = axes.empty() ? Dims(x.shape.size(), 1) : x.shape;
  std::vector<bool> reduced(kept.size(), axes.empty());
  for (const int axis : axes) {
    kept[x.axis(axis)] = 1;
    reduced[x.axis(axis)] = true;
  }
  std::vector<Terms> rows(count_of(kept));
  for (std::int64_t position = 0; position < std::ssize(x.values); ++position) {
    std::int64_t row = 0;
    std::int64_t rest = position;
    std::int64_t stride = 1;
    for (std::size_t axis = kept.size(); axis-- > 0; rest /= x.shape[axis], stride *= kept[axis]) {
      row += rest % x.shape[axis] % kept[axis] * stride;
    }
    rows[row].push_back(x.values[position]);
  }
  HostArray result({}, std::vector<double>(rows.size()));
  std::transform(rows.begin(), rows.end(), result.values.begin(), total);
  for (std::size_t axis = 0; axis < kept.size(); ++axis) {
    if (keeps || !reduced[axis]) result.shape.push_back(kept[axis]);
  }
  return result;
}

inline double sum_of(const Terms& terms) {
  return std::accumulate(terms.begin(), terms.end(), 0.0);
}
inline double product_of(const Terms& terms) {
  return std::accumulate(terms.begin(), terms.end(), 1.0, std::multiplies<>());
}
inline double mean_of(const Terms& terms) { return sum_of(terms) / std::ssize(terms); }

/// Whether `term` replaces `best` as the largest, or with a sign of -1 as the smallest.
template <int sign>
bool beats(double term, double best) {
  return !std::isnan(best) && (std::isnan(term) || sign * term > sign * best);
}

template <int sign>
double place_of_best(const Terms& terms) {
  std::size_t best = 0;
  for (std::size_t at = 0; at < terms.size(); ++at) {
    if (beats<sign>(terms[at], terms[best])) best = at;
  }
  return static_cast<double>(best);
}

template <int sign>
double better(double best, double term) {
  return beats<sign>(term, best) ? term : best;
}

template <int sign>
double best_of(const Terms& terms) {
  return std::accumulate(terms.begin(), terms.end(), -sign * infinity, better<sign>);
}

template <int... axes>
HostArray sum(const HostArray& x, clfuse::Keep auto... keep) {
  return reduction(x, {axes...}, sizeof...(keep), sum_of);
}
template <int... axes>
HostArray prod(const HostArray& x, clfuse::Keep auto... keep) {
  return reduction(x, {axes...}, sizeof...(keep), product_of);
}
template <int... axes>
HostArray mean(const HostArray& x, clfuse::Keep auto... keep) {
  return reduction(x, {axes...}, sizeof...(keep), mean_of);
}
template <int... axes>
HostArray var(const HostArray& x, clfuse::Keep auto... keep) {
  return mean<axes...>(square(x - mean<axes...>(x, clfuse::keepdims)), keep...);
}
template <int... axes>
HostArray max(const HostArray& x, clfuse::Keep auto... keep) {
  return reduction(x, {axes...}, sizeof...(keep), best_of<1>);
}
template <int... axes>
HostArray min(const HostArray& x, clfuse::Keep auto... keep) {
  return reduction(x, {axes...}, sizeof...(keep), best_of<-1>);
}
template <int... axes>
HostArray argmax(const HostArray& x, clfuse::Keep auto... keep) {
  return reduction(x, {axes...}, sizeof...(keep), place_of_best<1>);
}
template <int... axes>
HostArray argmin(const HostArray& x, clfuse::Keep auto... keep) {
  return reduction(x, {axes...}, sizeof...(keep), place_of_best<-1>);
}
template <int... axes>
HostArray any(const HostArray& x, clfuse::Keep auto... keep) {
  return reduction(x, {axes...}, sizeof...(keep), [](const Terms& terms) {
    return std::count(terms.begin(), terms.end(), 0.0) < std::ssize(terms);
  });
}
template <int... axes>
HostArray all(const HostArray& x, clfuse::Keep auto... keep) {
  return reduction(x, {axes...}, sizeof...(keep), [](const Terms& terms) {
    return std::count(terms.begin(), terms.end(), 0.0) == 0;
  });
}
template <int... axes>
HostArray logsumexp(const HostArray& x, clfuse::Keep auto... keep) {
  return reduction(x, {axes...}, sizeof...(keep), [](const Terms& terms) {
    const double top = best_of<1>(terms);
    if (std::isinf(top)) return top;
    double total = 0;
    for (const double term : terms) total += std::exp(term - top);
    return top + std::log(total);
  });
}

// Scans.

inline HostArray scan(HostArray x, int named, bool exclusive, double identity,
                      const std::function<double(double, double)>& combine) {
  const auto axis = x.shape.begin() + x.axis(named);
  const std::int64_t stride = count_of({axis + 1, x.shape.end()});
  std::vector<double> running(stride);
  for (std::int64_t position = 0; position < std::ssize(x.values); ++position) {
    double& total = running[position % stride];
    const double before = position / stride % *axis == 0 ? identity : total;
    total = combine(before, x.values[position]);
    x.values[position] = exclusive ? before : total;
  }
  return x;
}

template <int axis>
HostArray cumsum(const HostArray& x, clfuse::Exclude auto... exclude) {
  return scan(x, axis, sizeof...(exclude), 0, std::plus<>());
}
template <int axis>
HostArray cumprod(const HostArray& x, clfuse::Exclude auto... exclude) {
  return scan(x, axis, sizeof...(exclude), 1, std::multiplies<>());
}
template <int axis>
HostArray cummax(const HostArray& x, clfuse::Exclude auto... exclude) {
  return scan(x, axis, sizeof...(exclude), -infinity, better<1>);
}
template <int axis>
HostArray cummin(const HostArray& x, clfuse::Exclude auto... exclude) {
  return scan(x, axis, sizeof...(exclude), infinity, better<-1>);
}

// Rows.

template <int axis>
HostArray log_softmax(const HostArray& x) {
  const HostArray below = x - max<axis>(x, clfuse::keepdims);
  return below - logsumexp<axis>(below, clfuse::keepdims);
}
template <int axis>
HostArray softmax(const HostArray& x) {
  return exp(log_softmax<axis>(x));
}
inline HostArray rms_norm(const HostArray& x, const HostArray& gamma, double eps = 1e-6) {
  return x * rsqrt(mean<-1>(square(x), clfuse::keepdims) + eps) * gamma;
}
inline HostArray layer_norm(const HostArray& x, const HostArray& gamma, const HostArray& beta,
                            double eps = 1e-5) {
  return rms_norm(x - mean<-1>(x, clfuse::keepdims), gamma, eps) + beta;
}

// Checks.

/// For results that take a few dozen roundings to float.
inline constexpr double float_tolerance = 2e-6;

/// Some twins, on which to check generic functions that give an array or a tuple of them.
template <class... Twins>
class Given {
 public:
  explicit Given(const Twins&... twins) : twins_(twins...) {}

  /// Returns the number of launches.
  template <std::invocable<decltype(Twins::host)...> F>
  std::int64_t check(F function, double tolerance = 0, int line = __builtin_LINE()) const {
    CAPTURE(line);
    const auto [expression, expected] = std::apply(
        [&](const Twins&... twin) {
          return std::pair(function(twin.device...),
                           std::vector<HostArray>{function(twin.host...)});
        },
        twins_);
    const auto before = context().stats().launches;
    const std::vector<HostArray> actual = results(expression);
    for (std::size_t result = 0; result < expected.size(); ++result) {
      CAPTURE(result);
      CHECK_THAT(actual.at(result), equals(expected[result], tolerance));
    }
    return static_cast<std::int64_t>(context().stats().launches - before);
  }

  /// Also checks the number of kernels. The rows must be so short that no schedule splits them.
  template <int kernels, std::invocable<decltype(Twins::host)...> F>
  void check_kernels(F function, double tolerance = 0, int line = __builtin_LINE()) const {
    static_assert(
        clfuse::kernel_count<std::invoke_result_t<F, const decltype(Twins::device)&...>> ==
        kernels);
    const std::int64_t launches = check(function, tolerance, line);
    CAPTURE(line);
    CHECK(launches == kernels);
  }

 private:
  static std::vector<HostArray> results(const clfuse::Expression auto& e) { return {download(e)}; }

  template <clfuse::Expression... E>
  static std::vector<HostArray> results(const clfuse::Tuple<E...>& values) {
    return std::apply([](const auto&... each) { return std::vector{download(each)...}; },
                      clfuse::eval(values));
  }

  std::tuple<const Twins&...> twins_;
};

}  // namespace test
