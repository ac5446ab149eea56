# Sets _enzyme_plugin to the plugin of the project's compiler, if that is enzyme-cc, and _enzyme_others
# to the languages that have another compiler.
#
# The compiler is asked, because it may have another name or stand behind a wrapper. So these files
# hold no path, and serve every installation of their release.

set(_enzyme_plugin "")
set(_enzyme_others "")
foreach(_enzyme_language C CXX)
  if(CMAKE_${_enzyme_language}_COMPILER)
    separate_arguments(_enzyme_command UNIX_COMMAND "${CMAKE_${_enzyme_language}_COMPILER_ARG1}")
    set(_enzyme_command ${CMAKE_${_enzyme_language}_COMPILER} ${_enzyme_command})
  elseif(CMAKE_C_COMPILER OR CMAKE_CXX_COMPILER)
    set(_enzyme_command "")
  elseif(_enzyme_language MATCHES "^C$")
    # The package is asked for before project().
    separate_arguments(_enzyme_command UNIX_COMMAND "$ENV{CC}")
  else()
    separate_arguments(_enzyme_command UNIX_COMMAND "$ENV{CXX}")
  endif()
  if(_enzyme_command)
    execute_process(COMMAND ${_enzyme_command} --enzyme-print-plugin
      OUTPUT_VARIABLE _enzyme_answer OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    if(_enzyme_answer MATCHES "/enzyme-cc-engine$")
      set(_enzyme_plugin "${_enzyme_answer}")
    else()
      list(APPEND _enzyme_others ${_enzyme_language})
    endif()
  endif()
endforeach()
