// What clfuse and its peers share: a case's inputs, and the form of an entry to the race.
// This header is C++17, for ViennaCL's sake.
#pragma once

#include <CL/cl.h>

#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

namespace bench {

using Index = std::int64_t;

/// The host's view of an input: one random block, repeated. Large inputs are thus quick to make,
/// and as the block's length is prime, no two rows are alike.
struct HostInput {
  static constexpr Index period = 262'139;

  std::vector<Index> shape;
  std::vector<float> block;

  Index size() const {
    return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies<>());
  }

  float operator[](Index position) const { return block[position % period]; }

  std::vector<float> to_vector() const {
    std::vector<float> values(size());
    for (Index i = 0; i < static_cast<Index>(values.size()); ++i) values[i] = (*this)[i];
    return values;
  }
};

struct Problem {
  /// The case's name up to its slash: "softmax" for "softmax/rows_of_10". Peers go by this.
  std::string operation;
  std::vector<HostInput> inputs;
  cl_context context;
  cl_device_id device;
  cl_command_queue queue;
  int compute_units;
};

/// An element of a result, by its position in row-major order.
using Result = std::function<double(Index)>;

/// One implementation of a case. A call may return with work pending on the problem's queue.
struct Contender {
  std::string name;
  std::function<void()> call;
  Result result;
};

}  // namespace bench
