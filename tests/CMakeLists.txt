find_package(doctest REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS *.cpp support/*.cpp)
add_executable(ingot_tests ${test_sources})
target_include_directories(ingot_tests PRIVATE .)
target_precompile_headers(ingot_tests PRIVATE support/network.h <doctest/doctest.h>)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(ingot_tests PROPERTIES UNITY_BUILD ON)
target_compile_options(ingot_tests PRIVATE -Og) # Their time goes to building networks.
target_link_libraries(ingot_tests PRIVATE ingot_generator doctest::doctest)
target_compile_definitions(
  ingot_tests PRIVATE INGOT_ROOT="${PROJECT_SOURCE_DIR}" INGOT_PROGRAM="$<TARGET_FILE:ingot>"
                      INGOT_BUILD="${PROJECT_BINARY_DIR}" INGOT_CMAKE="${CMAKE_COMMAND}" INGOT_CPACK="${CMAKE_CPACK_COMMAND}")

# The models of GPUs switch stacks, so they are built apart from the sanitized code that they run.
foreach(platform IN ITEMS cuda metal)
  file(GLOB model_sources CONFIGURE_DEPENDS gpu/${platform}/*.cpp)
  add_library(model_of_${platform} STATIC gpu/threads.cpp ${model_sources})
  set_target_properties(model_of_${platform} PROPERTIES UNITY_BUILD ON POSITION_INDEPENDENT_CODE ON)
endforeach()
target_compile_options(model_of_metal PRIVATE -Wno-attributes) # Clang's vectors, which only the kernels use

# GCC takes longer to read the intrinsics than to build a small network. It picks the copy that suits its flags, if any.
function(precompile_intrinsics header level)
  file(CONFIGURE OUTPUT ${header} CONTENT "#define _DEFAULT_SOURCE 1\n#ifdef __x86_64__\n#include <immintrin.h>\n#endif\n")
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${header}.gch)
  add_custom_command(OUTPUT ${header}.gch/${level} DEPENDS emulation/immintrin.h
                     COMMAND gcc -std=c99 -pthread -${level} ${ARGN} ${header} -o ${header}.gch/${level})
  target_sources(ingot_tests PRIVATE ${header}.gch/${level})
endfunction()

set(emulation -isystem ${CMAKE_CURRENT_SOURCE_DIR}/emulation -Wno-psabi -U__OPTIMIZE__)
precompile_intrinsics(intrinsics.h O0)
precompile_intrinsics(intrinsics.h O1 -U__OPTIMIZE__)
precompile_intrinsics(intrinsics.h O2)
precompile_intrinsics(emulated.h O0 ${emulation})
precompile_intrinsics(emulated.h O1 ${emulation})

find_file(DOCTEST_SCRIPT doctest.cmake HINTS ${doctest_DIR} REQUIRED)
include(${DOCTEST_SCRIPT})
doctest_discover_tests(ingot_tests PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED: " TIMEOUT 600)

# The importers are tested from Python, which has the libraries that write their files.
find_program(INGOT_PYTEST pytest)
file(GLOB python_tests CONFIGURE_DEPENDS python/test_*.py)
list(FILTER python_tests EXCLUDE REGEX "_full.py$")
foreach(file IN LISTS python_tests)
  cmake_path(GET file STEM name)
  add_test(NAME ${name} COMMAND ${INGOT_PYTEST} -q -p no:cacheprovider ${file} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT INGOT=$<TARGET_FILE:ingot> TIMEOUT 600)
endforeach()
