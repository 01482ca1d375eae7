#pragma once

#include <clfuse/clfuse.hpp>
#include <string>
#include <string_view>

#include "support/catch.hpp"
#include "support/context.hpp"

namespace test {

/// Builds OpenCL C as a user of `kernel_source` would. A failure shows the build log.
inline cl::Program build(std::string_view source) {
  cl::Program program(context().opencl_context(), std::string(source));
  const cl_int status = program.build("-cl-std=CL1.2");
  INFO(program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(context().opencl_device()));
  REQUIRE(status == CL_SUCCESS);
  return program;
}

}  // namespace test
