// Eigen's side of the CPU cases.
#include <array>
#include <cmath>
#include <map>
#include <memory>
#include <unsupported/Eigen/CXX11/Tensor>
#include <unsupported/Eigen/CXX11/ThreadPool>

#include "peers/peers.hpp"

namespace bench {
namespace {

template <int Rank>
using Map = Eigen::TensorMap<Eigen::Tensor<float, Rank, Eigen::RowMajor>>;

template <Eigen::Index... Axis>
using Axes = Eigen::IndexList<Eigen::type2index<Axis>...>;

class Workspace {
 public:
  explicit Workspace(const Problem& problem)
      : pool_(problem.compute_units),
        device_(&pool_, problem.compute_units),
        output_(problem.inputs[0].size()) {
    for (const HostInput& input : problem.inputs) {
      shapes_.push_back(input.shape);
      inputs_.push_back(input.to_vector());
    }
  }

  Map<1> vector(int input) { return {inputs_[input].data(), shapes_[input][0]}; }
  Map<2> matrix(int input) { return {inputs_[input].data(), shapes_[input][0], shapes_[input][1]}; }

  /// Evaluates `expression` into an output of the given extents.
  template <class Expression, class... Extents>
  void store(const Expression& expression, Extents... extents) {
    Map<sizeof...(extents)>(output_.data(), std::array<Index, sizeof...(extents)>{extents...})
        .device(device_) = expression;
  }

  /// An extent of the first input.
  Index extent(int axis) const { return shapes_[0][axis]; }
  double output(Index position) const { return output_[position]; }

 private:
  Eigen::ThreadPool pool_;
  Eigen::ThreadPoolDevice device_;
  std::vector<std::vector<Index>> shapes_;
  std::vector<std::vector<float>> inputs_;
  std::vector<float> output_;
};

const std::map<std::string, void (*)(Workspace&)> operations{
    {"fma", [](Workspace& w) { w.store(w.vector(0) * w.vector(1) + w.vector(2), w.extent(0)); }},
    {"gelu_fma",
     [](Workspace& w) {
       const Map<1> a = w.vector(0), b = w.vector(1), c = w.vector(2);
       w.store(0.5f * (a * b + c) * (1.0f + ((a * b + c) * std::sqrt(0.5f)).erf()), w.extent(0));
     }},
    {"tanh_chain",
     [](Workspace& w) { w.store((2.0f * w.vector(0).tanh() + w.vector(1)).tanh(), w.extent(0)); }},
    {"exp_chain",
     [](Workspace& w) { w.store((-w.vector(0).exp() * w.vector(1)).exp(), w.extent(0)); }},
    {"log_chain",
     [](Workspace& w) { w.store((1.0f + w.vector(0).exp()).log() * w.vector(1), w.extent(0)); }},
    {"transpose_add",
     [](Workspace& w) {
       w.store(w.matrix(1) + w.matrix(0).shuffle(std::array{1, 0}), w.extent(1), w.extent(0));
     }},
    {"sum", [](Workspace& w) { w.store(w.vector(0).sum()); }},
    {"squared_distance", [](Workspace& w) { w.store((w.vector(0) - w.vector(1)).square().sum()); }},
    {"row_sum", [](Workspace& w) { w.store(w.matrix(0).sum(Axes<1>()), w.extent(0)); }},
    {"column_sum", [](Workspace& w) { w.store(w.matrix(0).sum(Axes<0>()), w.extent(1)); }},
};

}  // namespace

std::optional<Contender> eigen_peer(const Problem& problem) {
  const auto operation = operations.find(problem.operation);
  if (operation == operations.end()) return std::nullopt;

  const auto workspace = std::make_shared<Workspace>(problem);
  return Contender{"eigen", [workspace, run = operation->second] { run(*workspace); },
                   [workspace](Index position) { return workspace->output(position); }};
}

}  // namespace bench
