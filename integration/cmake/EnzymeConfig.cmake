# find_package(Enzyme) for projects that are compiled by enzyme-cc, with the names that Enzyme's own
# package gives. The compiler needs no flags, so most of the targets are empty.

include("${CMAKE_CURRENT_LIST_DIR}/EnzymeCompiler.cmake")
if(NOT _enzyme_plugin)
  set(Enzyme_FOUND FALSE)
  set(Enzyme_NOT_FOUND_MESSAGE "Configure a new build folder with CC=enzyme-cc and CXX=enzyme-c++.")
  return()
endif()
if(_enzyme_others AND NOT Enzyme_FIND_QUIETLY)
  message(STATUS "Enzyme: the ${_enzyme_others} compiler is not enzyme-cc, so no derivative can use its files")
endif()

get_filename_component(_enzyme_folder "${_enzyme_plugin}" DIRECTORY)
set(Enzyme_CLANG_EXE "${_enzyme_folder}/enzyme-cc")
execute_process(COMMAND "${Enzyme_CLANG_EXE}" -dumpversion OUTPUT_VARIABLE _enzyme_answer)
string(REGEX MATCH "^([0-9]+)\\.([0-9]+)\\.([0-9]+)" _enzyme_answer "${_enzyme_answer}")
if(NOT _enzyme_answer)
  set(Enzyme_FOUND FALSE)
  set(Enzyme_NOT_FOUND_MESSAGE "enzyme-cc does not run: see `enzyme-cc --enzyme-doctor`.")
  return()
endif()
set(Enzyme_LLVM_VERSION_MAJOR "${CMAKE_MATCH_1}")
set(Enzyme_LLVM_VERSION_MINOR "${CMAKE_MATCH_2}")
set(Enzyme_LLVM_VERSION_PATCH "${CMAKE_MATCH_3}")
execute_process(COMMAND "${Enzyme_CLANG_EXE}" -print-resource-dir
  OUTPUT_VARIABLE _enzyme_answer OUTPUT_STRIP_TRAILING_WHITESPACE)
get_filename_component(Enzyme_LLVM_BINARY_DIR "${_enzyme_answer}/../../.." ABSOLUTE)
get_filename_component(Enzyme_LLVM_DIR "${_enzyme_answer}/../../cmake/llvm" ABSOLUTE)
set(Enzyme_LIBRARIES ClangEnzymeFlags LLDEnzymeFlags)

# Projects often spell out the LLVM version in a plugin's name. The driver drops the plugin from its
# command line, and LLVM's own tools can load it.
foreach(_enzyme_host LLVM Clang LLD)
  foreach(_enzyme_version RANGE 7 ${Enzyme_LLVM_VERSION_MAJOR})
    set(_enzyme_target ${_enzyme_host}Enzyme-${_enzyme_version})
    if(NOT TARGET ${_enzyme_target})
      add_library(${_enzyme_target} MODULE IMPORTED)
      set_property(TARGET ${_enzyme_target} PROPERTY IMPORTED_LOCATION "${_enzyme_plugin}")
    endif()
  endforeach()
endforeach()

# The other arguments are the options that the target's users are compiled and linked with.
function(_enzyme_add_flags target)
  if(NOT TARGET ${target})
    add_library(${target} INTERFACE IMPORTED)
    set_property(TARGET ${target} PROPERTY INTERFACE_COMPILE_OPTIONS ${ARGN})
    set_property(TARGET ${target} PROPERTY INTERFACE_LINK_OPTIONS ${ARGN})
  endif()
endfunction()

_enzyme_add_flags(ClangEnzymeFlags)
_enzyme_add_flags(LLDEnzymeFlags)
_enzyme_add_flags(LLDEnzymeAssumeUnknownNoFree)
_enzyme_add_flags(LLDEnzymeLooseTypeFlags)
_enzyme_add_flags(LLDEnzymeNoStrictAliasingFlags -fno-strict-aliasing)
_enzyme_add_flags(LLDEnzymePrintFlags --enzyme-print)
_enzyme_add_flags(LLDEnzymePrintTypeFlags --enzyme-print-analysis)
