# Offers enzyme-cc's package to the projects that use its compiler, whichever version of Enzyme they
# ask for. The others go on searching, and may find Enzyme itself.

set(PACKAGE_VERSION "@VERSION@")
include("${CMAKE_CURRENT_LIST_DIR}/EnzymeCompiler.cmake")

if(_enzyme_plugin)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
  set(PACKAGE_VERSION_EXACT TRUE)
else()
  set(PACKAGE_VERSION "${PACKAGE_VERSION} (for CC=enzyme-cc and CXX=enzyme-c++ only)")
  set(PACKAGE_VERSION_UNSUITABLE TRUE)
endif()
