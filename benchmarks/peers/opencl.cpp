// The hand-written kernels.
#include <clfuse/runtime/opencl.hpp>

#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "peers/peers.hpp"

namespace bench {
namespace {

using clfuse::detail::check;

constexpr std::size_t group_size = 256;
constexpr std::size_t bytes_per_group = group_size * sizeof(cl_float4);

/// Each operation's value at position i of the inputs a, b and c.
const std::map<std::string, std::string> formulas{
    {"fma", "a[i] * b[i] + c[i]"},
    {"gelu_fma", "gelu(a[i] * b[i] + c[i])"},
    {"tanh_chain", "tanh(2 * tanh(a[i]) + b[i])"},
    {"exp_chain", "exp(-exp(a[i]) * b[i])"},
    {"log_chain", "log(1 + exp(a[i])) * b[i]"},
};

constexpr const char* gelu_source = R"cl(
  float4 gelu(float4 x) {
    return 0.5f * x * (1 + erf(x * M_SQRT1_2_F));
  }
)cl";

/// y[i] = formula, over buffers of one size, which is padded to whole work-groups.
class MapKernel {
 public:
  MapKernel(const Problem& problem, const std::string& formula, std::size_t inputs,
            std::size_t bytes)
      : queue_(problem.queue, true), groups_((bytes + bytes_per_group - 1) / bytes_per_group) {
    std::string source = std::string(gelu_source) + "kernel void map(global float4* restrict y";
    for (std::size_t i = 0; i < inputs; ++i) {
      source += std::string(", global const float4* restrict ") + static_cast<char>('a' + i);
    }
    source += ") { const size_t i = get_global_id(0); y[i] = " + formula + "; }";

    const cl::Context context(problem.context, true);
    const cl::Program program(context, source);
    check(program.build("-w"), "clBuildProgram");
    kernel_ = cl::Kernel(program, "map");
    for (cl_uint argument = 0; argument <= inputs; ++argument) {
      buffers_.emplace_back(context, CL_MEM_READ_WRITE, padded_bytes());
      check(kernel_.setArg(argument, buffers_.back()), "clSetKernelArg");
    }
  }

  void fill_input(std::size_t input, float value) const {
    check(queue_.enqueueFillBuffer(buffers_[input + 1], value, 0, padded_bytes()),
          "clEnqueueFillBuffer");
  }

  void write_input(std::size_t input, const std::vector<float>& values) const {
    check(queue_.enqueueWriteBuffer(buffers_[input + 1], CL_TRUE, 0, values.size() * sizeof(float),
                                    values.data()),
          "clEnqueueWriteBuffer");
  }

  void operator()() const {
    const std::size_t items = groups_ * group_size;
    check(clEnqueueNDRangeKernel(queue_.get(), kernel_.get(), 1, nullptr, &items, &group_size, 0,
                                 nullptr, nullptr),
          "clEnqueueNDRangeKernel");
  }

  double output(Index position) const {
    float value = 0;
    check(queue_.enqueueReadBuffer(buffers_.front(), CL_TRUE, position * sizeof(float),
                                   sizeof(float), &value),
          "clEnqueueReadBuffer");
    return value;
  }

 private:
  std::size_t padded_bytes() const { return groups_ * bytes_per_group; }

  cl::CommandQueue queue_;
  std::size_t groups_;
  cl::Kernel kernel_;
  std::vector<cl::Buffer> buffers_;
};

}  // namespace

Contender copy_kernel(const Problem& problem, Index bytes) {
  constexpr float value = 0.3f;
  const MapKernel copy(problem, "a[i]", 1, bytes / 2);
  copy.fill_input(0, value);  // Pages that were never written would all read from one place.
  copy();
  if (copy.output(bytes / 2 / Index{sizeof(float)} - 1) != value) {
    throw std::runtime_error("the copy kernel stopped short");
  }
  return {"copy", copy, {}};
}

std::optional<Contender> raw_kernel(const Problem& problem) {
  const auto formula = formulas.find(problem.operation);
  if (formula == formulas.end()) return std::nullopt;

  const std::vector<HostInput>& inputs = problem.inputs;
  const MapKernel map(problem, formula->second, inputs.size(), inputs[0].size() * sizeof(float));
  for (std::size_t i = 0; i < inputs.size(); ++i) map.write_input(i, inputs[i].to_vector());
  return Contender{"raw", map, [map](Index position) { return map.output(position); }};
}

}  // namespace bench
