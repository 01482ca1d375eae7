// What a case is written with: it makes inputs, then gives an expression and a host reference.
#pragma once

#include <clfuse/clfuse.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "harness/check.hpp"
#include "harness/elements.hpp"
#include "harness/problem.hpp"
#include "harness/race.hpp"

namespace bench {

namespace cf = clfuse;

/// Random values are uniform in [low, high).
struct Range {
  double low;
  double high;
};

/// An input on both sides: `x.tensor` is on the device, and `x(i, j)` is an element on the host.
template <Element T, std::size_t Rank>
struct Input {
  cf::Tensor<T, Rank> tensor;
  HostInput host;

  template <std::integral... Indices>
  double operator()(Indices... indices) const {
    static_assert(sizeof...(indices) == Rank, "give one index for each axis");
    Index position = 0;
    std::size_t axis = 0;
    ((position = position * host.shape[axis++] + indices), ...);
    return host[position];
  }
};

/// Takes one index for each axis of a result, and gives the element that belongs there.
template <class F, std::size_t Rank>
concept Reference = requires(F reference, std::array<Index, Rank> index) {
  static_cast<double>(std::apply(reference, index));
};

class Bench {
 public:
  /// `from_onnx` is a saved workload with the same inputs, which races too if the file exists.
  Bench(benchmark::State& state, cf::Context& ctx, std::string_view case_name,
        std::filesystem::path from_onnx);

  /// An extent that fills a GPU, cut down for a CPU.
  Index scaled(Index extent) const { return ctx_.device().is_cpu ? extent / 4 : extent; }

  template <Element T, std::size_t Rank>
  Input<T, Rank> input(const Index (&shape)[Rank], Range range = default_range<T>) {
    HostInput host{{shape, shape + Rank}, random_block(range)};
    std::vector<T> values(host.block.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = static_cast<T>(host.block[i]);
      host.block[i] = static_cast<float>(values[i]);
    }
    add_input(host, element_info<T>.pytorch_name, range);
    bytes_read_ += host.size() * Index{sizeof(T)};

    const Index size = host.size();
    const cf::Tensor<T, 1> block(ctx_, {HostInput::period}, values);
    const auto blocks =
        cf::eval(cf::broadcast_to(block, size / HostInput::period + 1, HostInput::period));
    const auto flat = cf::slice<0>(cf::reshape(blocks, -1), 0, size);
    const auto shaped = [&](auto... extents) { return cf::eval(cf::reshape(flat, extents...)); };
    cf::Tensor<T, Rank> tensor = std::apply(shaped, std::to_array(shape));
    inputs_.emplace_back(tensor);
    return {std::move(tensor), std::move(host)};
  }

  /// For a case that need not read each of its inputs exactly once.
  void set_bytes_read(Index bytes) { bytes_read_ = bytes; }

  /// A tensor of zeros that can hold `expression`.
  template <cf::Expression E>
  auto output_for(const E& expression) {
    return [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
      return cf::Tensor<cf::element_t<E>, cf::rank<E>>(ctx_, {expression.shape()[Axis]...});
    }
    (std::make_index_sequence<cf::rank<E>>());
  }

  /// Says what the timed statement must leave in `output`, a tensor or a view.
  template <cf::Expression E, Reference<cf::rank<E>> F>
  void expect(E& output, const F& reference) {
    using T = cf::element_t<E>;
    const auto expected = [&](Index position) {
      std::array<Index, cf::rank<E>> index{};
      for (std::size_t axis = index.size(); axis-- > 0;) {
        index[axis] = position % output.shape()[axis];
        position /= output.shape()[axis];
      }
      return static_cast<double>(std::apply(reference, index));
    };
    const auto actual = [flat = cf::reshape(output, -1)](Index position) {
      return static_cast<double>(
          cf::eval(cf::slice<0>(flat, position, position + 1)).to_vector().front());
    };
    const auto overwrite = [&output](const cf::DynamicTensor& values) {
      output = values.as<const T, cf::rank<E>>();
    };
    const auto size = static_cast<Index>(output.size());
    outputs_.push_back({Expectation(expected, size), actual, element_info<T>.tolerance, overwrite,
                        cf::TensorInfo{cf::type_of<T>, output.shape()}});
    bytes_written_ += size * Index{sizeof(T)};
  }

  /// Races `statement` with its recording, the copy kernel and the peers, then checks what each has
  /// computed.
  void time(const std::function<void()>& statement);

  /// Times `y = expression`.
  template <cf::Expression E, Reference<cf::rank<E>> F>
  void time(const E& expression, const F& reference) {
    auto y = output_for(expression);
    expect(y, reference);
    time([&] { y = expression; });
  }

  /// The inputs, for a peer in another process to make alike: "float32[8,4]:-1:1 ...".
  const std::string& describe_inputs() const { return description_; }

 private:
  struct Output {
    Expectation expectation;
    Result result;
    double tolerance;
    std::function<void(const cf::DynamicTensor&)> overwrite;
    cf::TensorInfo info;
  };

  template <Element T>
  static constexpr Range default_range = std::integral<T> ? Range{0, 128} : Range{-1, 1};

  std::vector<float> random_block(Range range) const;
  void add_input(const HostInput& input, std::string_view type, Range range);
  double check_afresh(const Contender& own) const;
  void check_imported(const cf::Workload& imported) const;

  benchmark::State& state_;
  cf::Context& ctx_;
  Problem problem_;
  std::filesystem::path from_onnx_;
  std::string description_;
  std::vector<cf::DynamicTensor> inputs_;
  std::vector<Output> outputs_;
  Index bytes_read_ = 0;
  Index bytes_written_ = 0;
};

/// What a case must reach on each kind of device, in the words that targets.py reads.
struct Target {
  std::string_view gpu = {};
  std::string_view cpu = {};
  std::string_view portable = {};  ///< On a GPU without matrix units, if it differs.
};

struct Case {
  /// "operation" or "operation/variant".
  std::string name;
  Target target;
  std::function<void(Bench&)> run;
};

/// Each file in cases/ defines this, and so becomes a program.
std::vector<Case> cases();

}  // namespace bench
