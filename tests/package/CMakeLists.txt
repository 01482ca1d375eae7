# A user's project. CLFUSE_FROM says how it gets the library.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(CLFUSE_FROM STREQUAL "package")
  find_package(clfuse 0.1 REQUIRED)
elseif(CLFUSE_FROM STREQUAL "git")
  include(FetchContent)
  FetchContent_Declare(clfuse GIT_REPOSITORY "file://${CLFUSE_SOURCE}" GIT_TAG main)
  FetchContent_MakeAvailable(clfuse)
else()
  add_subdirectory("${CLFUSE_SOURCE}" clfuse)
endif()

add_executable(consumer consumer.cpp)
target_compile_options(consumer PRIVATE -Wall -Wextra -Werror)
target_link_libraries(consumer PRIVATE clfuse::clfuse)
