cmake_minimum_required(VERSION 4.4)
project(mlp LANGUAGES C)

if(NOT COMMAND ingot_add_network)
  find_package(ingot REQUIRED)
endif()

# Random weights stand in for those that `ingot import` or `ingot quantize` would write.
set(params ${CMAKE_CURRENT_BINARY_DIR}/Mlp.params)
add_custom_command(
  OUTPUT ${params}
  COMMAND ingot::ingot random-params ${CMAKE_CURRENT_SOURCE_DIR}/Mlp.graph ${params}
  DEPENDS Mlp.graph
  VERBATIM)

ingot_add_network(mlp_network GRAPH Mlp.graph PLATFORM native PARAMS ${params} LINK_PARAMS NO_THREADS NO_HEAP)

add_executable(mlp mlp.c)
target_link_libraries(mlp PRIVATE mlp_network)
