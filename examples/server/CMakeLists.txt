cmake_minimum_required(VERSION 4.4)
project(server LANGUAGES CXX)

if(NOT COMMAND ingot_add_network)
  find_package(ingot REQUIRED)
endif()

ingot_add_network(scorer GRAPH Scorer.graph)

add_executable(server server.cpp)
target_compile_features(server PRIVATE cxx_std_23)
target_link_libraries(server PRIVATE scorer)
