# What find_package(clfuse) reads. Every path is relative to this file, so the package can move.
include(CMakeFindDependencyMacro)
find_dependency(OpenCL)
find_dependency(Threads)

list(PREPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")
find_dependency(CLHPP)
list(POP_FRONT CMAKE_MODULE_PATH)

include("${CMAKE_CURRENT_LIST_DIR}/clfuse-targets.cmake")
