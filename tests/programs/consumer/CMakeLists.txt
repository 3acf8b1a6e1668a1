# A user's project with two networks. The test supplies first.graph and MODEL_FILE.
cmake_minimum_required(VERSION 4.4)
project(consumer LANGUAGES CXX)

if(INGOT_URL)
  include(FetchContent)
  FetchContent_Declare(ingot GIT_REPOSITORY ${INGOT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(ingot)
else()
  find_package(ingot 0.1 REQUIRED)
endif()

ingot_add_network(first GRAPH first.graph PLATFORM portable NO_THREADS)
ingot_add_network(Second MODEL ${MODEL_FILE} PLATFORM portable LINK_PARAMS OPTIONS --max-batch 2)

add_executable(app app.cc)
target_link_libraries(app PRIVATE first Second)
target_compile_definitions(app PRIVATE "SECOND_PARAMS=\"$<TARGET_PROPERTY:Second,INGOT_PARAMS>\"")
