# Runs at install time. Copies what gpuopt needs from the conda environment in `environment`, with
# the licences, and points the installed files at the copies.

set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
find_program(patchelf patchelf REQUIRED)

function(patch file)
  execute_process(COMMAND ${patchelf} ${ARGN} "${prefix}/${file}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(copy_licence library)
  file(GLOB records "${environment}/conda-meta/*.json")
  foreach(record IN LISTS records)
    file(READ "${record}" text)
    string(FIND "${text}" "\"lib/${library}\"" position)
    if(position GREATER -1)
      string(JSON source GET "${text}" link source)
      string(JSON licence GET "${text}" license)
      cmake_path(GET record STEM LAST_ONLY package)
      set(folder "${prefix}/share/doc/gpuopt/licences")
      file(APPEND "${folder}/README" "${library}: ${licence}, from conda-forge's ${package}\n")
      if(EXISTS "${source}/info/licenses")
        file(COPY "${source}/info/licenses/" DESTINATION "${folder}/${package}")
      endif()
    endif()
  endforeach()
endfunction()

function(bundle library folder)
  file(REAL_PATH "${environment}/lib/${library}" real)
  file(MAKE_DIRECTORY "${prefix}/${folder}")
  file(COPY_FILE "${real}" "${prefix}/${folder}/${library}")
  execute_process(COMMAND strip --strip-unneeded "${prefix}/${folder}/${library}")
  patch(${folder}/${library} --remove-rpath)
  copy_licence(${library})
endfunction()

# Unlike RUNPATH, RPATH comes before the job's LD_LIBRARY_PATH, and serves the libraries' own needs.
patch(bin/gpuopt --force-rpath --set-rpath "${environment}/lib")
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${prefix}/bin/gpuopt" RESOLVED_DEPENDENCIES_VAR needed
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread)\\.so")
foreach(path IN LISTS needed)
  cmake_path(GET path FILENAME library)
  bundle(${library} lib/gpuopt)
endforeach()
patch(bin/gpuopt --force-rpath --set-rpath "$ORIGIN/../lib/gpuopt")
patch(bin/gpuopt-run --remove-rpath)

# It lies apart, so that none of the others can be loaded into the user's process.
bundle(libunwind.so.8 lib/gpuopt/unwind)
patch(lib/libgpuopt.so --remove-rpath)
patch(lib/libgpuopt.so --set-rpath "$ORIGIN/gpuopt/unwind")
