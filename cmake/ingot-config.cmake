# What find_package(ingot) loads: the program as ingot::ingot, and ingot_add_network().
include("${CMAKE_CURRENT_LIST_DIR}/ingot-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/ingot_add_network.cmake")
