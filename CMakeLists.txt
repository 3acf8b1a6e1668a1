cmake_minimum_required(VERSION 4.4)
project(ingot VERSION 0.1.0 LANGUAGES NONE DESCRIPTION "Ahead-of-time compiler for neural networks")

include(cmake/ingot_add_network.cmake)

string(COMPARE EQUAL "${PROJECT_SOURCE_DIR}" "${CMAKE_SOURCE_DIR}" top_level)
if(NOT top_level AND INGOT_HOST_PROGRAM)
  add_executable(ingot::ingot IMPORTED GLOBAL)
  set_target_properties(ingot::ingot PROPERTIES IMPORTED_LOCATION "${INGOT_HOST_PROGRAM}")
  return()
elseif(NOT top_level AND CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "A cross build needs an ingot that runs on this machine: set INGOT_HOST_PROGRAM to its path")
endif()

enable_language(C CXX)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Building ingot needs GCC 16 or later, but ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # which would turn off unity builds
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  # The generator's own speed hardly matters, and this level builds in half the time of -O3.
  string(APPEND CMAKE_CXX_FLAGS " -O1")
endif()

option(INGOT_TESTS "Define the tests" OFF)

find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Iconv REQUIRED)
find_package(Protobuf REQUIRED)
find_file(ONNX_SCHEMA onnx/onnx.proto REQUIRED)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

# The program carries every file of runtime/, templates/ and graphs/.
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} runtime/* templates/* graphs/*)
list(TRANSFORM embedded PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE embedded_paths)
add_custom_command(
  OUTPUT embedded_files.cpp
  COMMAND ${CMAKE_COMMAND} "-DFILES=${embedded}" -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=embedded_files.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${embedded_paths} cmake/embed.cmake
  VERBATIM)

# ONNX files are read through the format's own schema.
cmake_path(GET ONNX_SCHEMA PARENT_PATH onnx_folder)
add_custom_command(
  OUTPUT onnx.pb.cc onnx.pb.h
  COMMAND protobuf::protoc --proto_path=${onnx_folder} --cpp_out=. ${ONNX_SCHEMA}
  DEPENDS ${ONNX_SCHEMA}
  VERBATIM)
add_library(ingot_onnx_schema STATIC onnx.pb.cc)
target_include_directories(ingot_onnx_schema SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(ingot_onnx_schema PUBLIC protobuf::libprotobuf-lite)

file(GLOB_RECURSE generator_sources CONFIGURE_DEPENDS generator/*.cpp)
list(FILTER generator_sources EXCLUDE REGEX "/main.cpp$")
add_library(ingot_generator STATIC ${generator_sources} embedded_files.cpp)
target_include_directories(ingot_generator PUBLIC generator)
target_compile_definitions(ingot_generator PUBLIC INGOT_VERSION="${PROJECT_VERSION}" _GLIBCXX_ASSERTIONS)
target_link_libraries(ingot_generator PUBLIC fmt::fmt nlohmann_json::nlohmann_json PRIVATE Iconv::Iconv ingot_onnx_schema)

# Most of the build is spent in the libraries' headers, so those are precompiled, and a folder compiles as one unit, as it is linted.
target_precompile_headers(ingot_generator PRIVATE generator/support/libraries.h)
set_target_properties(ingot_generator PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS generator_sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

add_executable(ingot generator/main.cpp)
target_link_libraries(ingot PRIVATE ingot_generator CLI11::CLI11)
add_executable(ingot::ingot ALIAS ingot)

if(top_level)
  include(cmake/install.cmake)
endif()

if(INGOT_TESTS)
  enable_testing()
  add_subdirectory(examples/server)
  add_subdirectory(examples/mlp)
  add_subdirectory(tests)
endif()
