# What `cmake --install` and CPack put in place. The parts find each other by relative paths, so bin
# and lib are always so named.

install(TARGETS gpuopt gpuopt-run RUNTIME DESTINATION bin)
install(TARGETS gpuopt_preload LIBRARY DESTINATION lib)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/gpuopt)
install(DIRECTORY docs DESTINATION share/doc/gpuopt)

function(_gpuopt_describe form program file)
  set(output ${PROJECT_BINARY_DIR}/share/${file})
  cmake_path(GET output PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${output}
    COMMAND gpuopt describe ${form} ${program} > ${output} DEPENDS gpuopt VERBATIM)
  set(descriptions ${descriptions} ${output} PARENT_SCOPE)
endfunction()

# A sanitized program needs its runtime set up, and a foreign one cannot run at all.
if(NOT CMAKE_CROSSCOMPILING AND NOT GPUOPT_SANITIZE)
  foreach(program gpuopt gpuopt-run)
    _gpuopt_describe(man ${program} man/man1/${program}.1)
    _gpuopt_describe(bash ${program} bash-completion/completions/${program})
    _gpuopt_describe(zsh ${program} zsh/site-functions/_${program})
  endforeach()
  add_custom_target(descriptions ALL DEPENDS ${descriptions})
  install(DIRECTORY ${PROJECT_BINARY_DIR}/share/ DESTINATION share)
endif()

set(GPUOPT_BUNDLE_FROM "" CACHE PATH "A conda environment whose libraries are installed with gpuopt")
if(GPUOPT_BUNDLE_FROM)
  install(CODE "set(environment [[${GPUOPT_BUNDLE_FROM}]])")
  install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/BundleLibraries.cmake)
endif()

set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Speeds up and reports on unmodified GPU programs")
set(CPACK_PACKAGE_DESCRIPTION "gpuopt-run runs a CUDA, HIP or OpenCL program, pools its memory and
overlaps its copies with compute. It says what to fix, and what killing the job
would cost.")
set(CPACK_PACKAGE_CONTACT "The gpuopt developers")
set(CPACK_PACKAGE_FILE_NAME gpuopt-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libunwind8)
include(CPack)
