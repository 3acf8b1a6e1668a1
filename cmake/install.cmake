# Installs the program, its CMake package and the manual, and packs them with CPack.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The package holds no library, so it serves builds for any architecture.
set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/ingot)
write_basic_package_version_file(ingot-config-version.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

install(TARGETS ingot EXPORT ingot-targets)
install(EXPORT ingot-targets NAMESPACE ingot:: DESTINATION ${package_folder})
install(FILES cmake/ingot-config.cmake cmake/ingot_add_network.cmake
              ${PROJECT_BINARY_DIR}/ingot-config-version.cmake DESTINATION ${package_folder})
install(DIRECTORY docs/ TYPE DOC)

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The ingot developers")
set(CPACK_PACKAGE_DESCRIPTION "ingot compiles a neural network to standalone C99.")
set(CPACK_PACKAGE_FILE_NAME ingot-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | c-compiler")
include(CPack)
