# Finds OpenCL-CLHPP, the C++ bindings, as CLHPP::CLHPP. Many distributions and SDKs ship the header
# without a CMake package.
find_path(CLHPP_INCLUDE_DIR CL/opencl.hpp HINTS ${OpenCL_INCLUDE_DIRS})
mark_as_advanced(CLHPP_INCLUDE_DIR)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(CLHPP
  REQUIRED_VARS CLHPP_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "CL/opencl.hpp is missing: on Debian or Ubuntu, install opencl-clhpp-headers")

if(CLHPP_FOUND AND NOT TARGET CLHPP::CLHPP)
  add_library(CLHPP::CLHPP INTERFACE IMPORTED)
  target_include_directories(CLHPP::CLHPP INTERFACE "${CLHPP_INCLUDE_DIR}")
endif()
