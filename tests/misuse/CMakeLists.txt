# Code that must not compile. Each source here compiles as it stands, and holds cases of this form:
#   #ifdef CASE_NAME  // error: text of the message
#   ...
#   #endif
# With CASE_NAME defined, the compiler must give exactly one error, with that text.
set(compile "${CMAKE_CXX_COMPILER}" -std=c++20 "-I${PROJECT_SOURCE_DIR}/include"
  "-I${CLHPP_INCLUDE_DIR}" "-I${OpenCL_INCLUDE_DIR}")

# Parsing the library is most of a case's time, so the first test precompiles it for the others.
set(header "${CMAKE_CURRENT_BINARY_DIR}/library.hpp")
file(CONFIGURE OUTPUT "${header}" CONTENT "#include <clfuse/clfuse.hpp>\n")
add_test(NAME misuse/precompile COMMAND ${compile} -x c++-header "${header}" -o "${header}.gch")
set_tests_properties(misuse/precompile PROPERTIES LABELS misuse FIXTURES_SETUP precompiled)

function(add_misuse_test name)
  add_test(NAME misuse/${name} COMMAND ${ARGN})
  set_tests_properties(misuse/${name} PROPERTIES LABELS misuse FIXTURES_REQUIRED precompiled)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  set(check ${compile} -fsyntax-only -include "${header}" "${source}")
  add_misuse_test(${name} ${check})

  file(READ "${source}" text)
  string(REGEX MATCHALL "\n#ifdef [A-Za-z0-9_]+" cases "${text}")
  list(TRANSFORM cases REPLACE "\n#ifdef " "")
  foreach(case IN LISTS cases)
    add_misuse_test(${name}/${case}
      "${CMAKE_CURRENT_SOURCE_DIR}/expect-error" "${source}" ${case} ${check})
  endforeach()
endforeach()
