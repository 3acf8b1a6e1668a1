# Each NAME.cpp here is a libFuzzer target, fuzz_NAME. tests/fuzz/run builds and runs them.
cmake_minimum_required(VERSION 4.4)
project(ingot_fuzz LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
add_compile_options(-gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_subdirectory(../.. ingot EXCLUDE_FROM_ALL)

file(GLOB targets CONFIGURE_DEPENDS *.cpp)
foreach(source ${targets})
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE ingot_generator)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer,address,undefined)
endforeach()
