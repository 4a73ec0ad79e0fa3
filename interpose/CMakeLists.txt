# libgpuopt.so: all that runs inside the user's process. It needs the C library alone.

add_subdirectory(protocol)

find_path(LIBUNWIND_INCLUDE_DIR libunwind.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# What every process runs at its start comes first, so that it lies on few pages.
set(folders loader api/files)
if(GPUOPT_HAVE_NVTX)
  list(APPEND folders api/nvtx)
endif()
list(APPEND folders record optimize)
if(GPUOPT_HAVE_CUDA OR GPUOPT_HAVE_HIP)
  list(APPEND folders api/gpu)
endif()
if(GPUOPT_HAVE_CUDA)
  list(APPEND folders api/cuda_driver api/cuda_runtime)
endif()
if(GPUOPT_HAVE_CUPTI)
  list(APPEND folders api/cupti)
endif()
if(GPUOPT_HAVE_HIP)
  list(APPEND folders api/hip)
endif()
if(GPUOPT_HAVE_NCCL)
  list(APPEND folders api/collectives)
endif()
if(GPUOPT_HAVE_OPENCL)
  list(APPEND folders api/opencl)
endif()
set(sources "")
foreach(folder IN LISTS folders)
  file(GLOB found CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(APPEND sources ${found})
endforeach()
list(FILTER sources EXCLUDE REGEX "/cupti/left_out\\.cpp$")
if(GPUOPT_HAVE_CUDA AND NOT GPUOPT_HAVE_CUPTI)
  list(APPEND sources api/cupti/left_out.cpp)
endif()

add_library(gpuopt_preload SHARED ${sources})
set_target_properties(gpuopt_preload PROPERTIES
  OUTPUT_NAME gpuopt
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/loader/exports.map)
target_include_directories(gpuopt_preload SYSTEM PRIVATE ${LIBUNWIND_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
# Without exception tables, the program's exceptions and thread cancellation pass through our frames
# and never meet our private copy of the C++ runtime.
target_compile_options(gpuopt_preload PRIVATE
  -fno-exceptions -fno-rtti -fasynchronous-unwind-tables -ftls-model=initial-exec
  -ffunction-sections -fno-plt -U_FORTIFY_SOURCE)
target_link_options(gpuopt_preload PRIVATE
  -static-libstdc++ -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/loader/exports.map
  LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:--as-needed LINKER:-Bsymbolic-functions
  LINKER:-z,defs LINKER:-z,now LINKER:-z,nodelete)
# A hooked call passes through a dozen files, whose functions marked `flatten` are then inlined into
# one. Files that define exports stay out: the optimiser does not see what their assembly names.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT GPUOPT_SANITIZE)
  set(inlined ${sources})
  list(FILTER inlined INCLUDE REGEX "/interpose/(api/gpu|api/opencl|optimize|record)/")
  list(FILTER inlined EXCLUDE REGEX "/(unwinder|unseen_calls|opencl/calls)\\.cpp$")
  set_source_files_properties(${inlined} PROPERTIES COMPILE_OPTIONS -flto)
  target_link_options(gpuopt_preload PRIVATE -flto -flto-partition=one)
endif()
target_link_libraries(gpuopt_preload PRIVATE gpuopt_protocol Threads::Threads ${CMAKE_DL_LIBS}
  $<TARGET_NAME_IF_EXISTS:gpuopt::cuda_headers> $<TARGET_NAME_IF_EXISTS:gpuopt::hip_headers>
  $<TARGET_NAME_IF_EXISTS:gpuopt::cupti_headers> $<TARGET_NAME_IF_EXISTS:gpuopt::nvtx_headers>
  $<TARGET_NAME_IF_EXISTS:gpuopt::nccl_headers> $<TARGET_NAME_IF_EXISTS:gpuopt::opencl_headers>)
