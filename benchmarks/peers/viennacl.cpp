// ViennaCL's side of the CPU cases. It has no erf, and so no gelu.
#include <map>
#include <memory>
#include <mutex>
#include <viennacl/linalg/inner_prod.hpp>
#include <viennacl/linalg/sum.hpp>
#include <viennacl/matrix.hpp>
#include <viennacl/vector.hpp>

#include "peers/peers.hpp"

namespace bench {
namespace {

namespace vcl = viennacl::linalg;
using Vector = viennacl::vector<float>;

struct Workspace {
  explicit Workspace(const Problem& problem) : shape(problem.inputs[0].shape) {
    inputs.reserve(problem.inputs.size());
    for (const HostInput& input : problem.inputs) {
      viennacl::fast_copy(input.to_vector(), inputs.emplace_back(input.size()));
    }
  }

  viennacl::matrix<float> matrix(int input) const {
    return viennacl::matrix<float>(inputs[input].handle().opencl_handle().get(), shape[0],
                                   shape[1]);
  }

  std::vector<Index> shape;
  std::vector<Vector> inputs;
  /// Takes its size from the first assignment.
  Vector output;
  viennacl::scalar<float> total = 0;
};

const std::map<std::string, void (*)(Workspace&)> operations{
    {"fma",
     [](Workspace& w) { w.output = vcl::element_prod(w.inputs[0], w.inputs[1]) + w.inputs[2]; }},
    {"sum", [](Workspace& w) { w.total = vcl::sum(w.inputs[0]); }},
    {"squared_distance",
     [](Workspace& w) {
       const Vector difference = w.inputs[0] - w.inputs[1];
       w.total = vcl::inner_prod(difference, difference);
     }},
    {"row_sum", [](Workspace& w) { w.output = vcl::row_sum(w.matrix(0)); }},
    {"column_sum", [](Workspace& w) { w.output = vcl::column_sum(w.matrix(0)); }},
};

}  // namespace

std::optional<Contender> viennacl_peer(const Problem& problem) {
  const auto operation = operations.find(problem.operation);
  if (operation == operations.end()) return std::nullopt;

  static std::once_flag adopted;
  std::call_once(adopted, [&] {
    viennacl::ocl::setup_context(0, problem.context, problem.device, problem.queue);
  });

  const auto workspace = std::make_shared<Workspace>(problem);
  const auto result = [workspace](Index position) -> float {
    if (workspace->output.empty()) return workspace->total;
    return workspace->output[position];
  };
  return Contender{"viennacl", [workspace, run = operation->second] { run(*workspace); }, result};
}

}  // namespace bench
